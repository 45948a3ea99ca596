/* The work of the rows on buffers' lifetimes, the same for each contestant. */
#ifndef BENCH_MEMORY_JOB_H
#define BENCH_MEMORY_JOB_H

#include "bench/bench.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef enum memory_job {
    MEMORY_CREATE_AND_DESTROY,
    MEMORY_CROWDED
} memory_job;

typedef union memory_stream {
    millrace_stream millrace;
    void *cuda;
} memory_stream;

typedef union memory_buffer {
    millrace_buffer millrace;
    void *cuda;
} memory_buffer;

typedef struct memory_contestant {
    memory_stream (*create_stream)(const bench_context *context);
    void (*destroy_stream)(memory_stream stream);
    void (*wait)(memory_stream stream);
    memory_buffer (*create_buffer)(const bench_context *context, memory_stream stream, size_t size);
    void (*destroy_buffer)(memory_stream stream, memory_buffer buffer);
    /* Uploads `words`, downloads them into `returned`, and waits. */
    void (*round_trip)(memory_stream stream, memory_buffer buffer, const uint32_t *words,
                       uint32_t *returned, size_t size);
    bench_function *launch; /* takes a launch_job */
} memory_contestant;

/* Measures the memory_job that `parameters` points to, checks it, and returns its figure. */
BENCH_SHARED double memory_measure(const bench_context *context, const void *parameters,
                                   const memory_contestant *contestant);

bench_function memory_on_millrace;
#define MEMORY_ON_CUDA "memory_on_cuda"

#ifdef __cplusplus
}
#endif

#endif
