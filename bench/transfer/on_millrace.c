/* Transfers as a user of Millrace writes them: host reads and writes for ordinary memory, and
 * copies on a stream for buffers. Closing the device destroys all this. */
#include "bench/launch/job.h"
#include "bench/transfer/job.h"

static millrace_device device;
static millrace_stream stream;
static millrace_buffer buffers[TRANSFER_BUFFERS];
static void *host[TRANSFER_PLACES];

static void open_buffers(const bench_context *context, size_t size, void **pointers)
{
    static const millrace_memory_kind kinds[TRANSFER_BUFFERS] = {
        [TRANSFER_UPLOAD] = MILLRACE_MEMORY_UPLOAD, [TRANSFER_READBACK] = MILLRACE_MEMORY_READBACK};
    device = context->device;
    bench_require(millrace_stream_create(device, NULL, &stream));
    for (transfer_place place = 0; place < TRANSFER_BUFFERS; place++) {
        bench_require(millrace_buffer_create(
            device, MILLRACE_DESC(millrace_buffer_desc, .size = size, .memory = kinds[place]),
            &buffers[place]));
        if (!transfer_is_on_device(place))
            bench_require(millrace_buffer_map(buffers[place], &pointers[place]));
    }
}

static void copy(transfer_place to, transfer_place from, size_t offset, size_t size)
{
    if (from == TRANSFER_HOST_SOURCE)
        bench_require(
            millrace_buffer_write(buffers[to], offset, (char *)host[from] + offset, size));
    else if (to == TRANSFER_HOST_TARGET)
        bench_require(millrace_buffer_read(buffers[from], offset, (char *)host[to] + offset, size));
    else
        bench_require(millrace_copy(stream, buffers[to], offset, buffers[from], offset, size));
}

static void fill(uint8_t byte, size_t size)
{
    bench_require(millrace_fill(stream, buffers[TRANSFER_DEVICE_TARGET], 0, size, &byte, 1));
}

/* A host write may return before its bytes have arrived, and is on no stream of ours. */
static void wait_for_device(void)
{
    bench_require(millrace_device_synchronize(device));
}

double transfer_on_millrace(const bench_context *context, const void *parameters)
{
    static const transfer_contestant contestant = {open_buffers,       copy, fill, wait_for_device,
                                                   launch_on_millrace, host};
    return transfer_measure(context, parameters, &contestant);
}
