/* Buffers that name the stream which will use them, as CUDA's asynchronous allocations do. */
#include "bench/launch/job.h"
#include "bench/memory/job.h"

static memory_stream create_stream(const bench_context *context)
{
    memory_stream stream;
    bench_require(millrace_stream_create(context->device, NULL, &stream.millrace));
    return stream;
}

static void destroy_stream(memory_stream stream)
{
    bench_require(millrace_stream_destroy(stream.millrace));
}

static void wait_for(memory_stream stream)
{
    bench_require(millrace_stream_synchronize(stream.millrace));
}

static memory_buffer create_buffer(const bench_context *context, memory_stream stream, size_t size)
{
    memory_buffer buffer;
    bench_require(millrace_buffer_create(
        context->device,
        MILLRACE_DESC(millrace_buffer_desc, .size = size, .stream = stream.millrace),
        &buffer.millrace));
    return buffer;
}

static void destroy_buffer(memory_stream stream, memory_buffer buffer)
{
    (void)stream;
    bench_require(millrace_buffer_destroy(buffer.millrace));
}

static void round_trip(memory_stream stream, memory_buffer buffer, const uint32_t *words,
                       uint32_t *returned, size_t size)
{
    bench_require(millrace_upload(stream.millrace, buffer.millrace, 0, words, size));
    bench_require(millrace_download(stream.millrace, buffer.millrace, 0, returned, size));
    wait_for(stream);
}

double memory_on_millrace(const bench_context *context, const void *parameters)
{
    static const memory_contestant contestant = {create_stream,     destroy_stream, wait_for,
                                                 create_buffer,     destroy_buffer, round_trip,
                                                 launch_on_millrace};
    return memory_measure(context, parameters, &contestant);
}
