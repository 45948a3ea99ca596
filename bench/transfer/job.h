/* The work of every transfer row: bytes move between six places of one size, on one stream. The
 * places are slow to make, so they last as long as the contestant's device. */
#ifndef BENCH_TRANSFER_JOB_H
#define BENCH_TRANSFER_JOB_H

#include "bench/bench.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef enum transfer_place {
    /* The contestant's buffers. The first two hold the pattern, and the next two receive it. */
    TRANSFER_UPLOAD,
    TRANSFER_DEVICE_SOURCE,
    TRANSFER_DEVICE_TARGET,
    TRANSFER_READBACK,
    /* Ordinary memory, which all contestants share. */
    TRANSFER_HOST_SOURCE,
    TRANSFER_HOST_TARGET,
    TRANSFER_PLACES,
    TRANSFER_BUFFERS = TRANSFER_HOST_SOURCE
} transfer_place;

typedef enum transfer_work {
    TRANSFER_COPY,
    TRANSFER_FILL,
    TRANSFER_SMALL_COPIES,  /* in place of the passes */
    TRANSFER_BESIDE_KERNELS /* a copy */
} transfer_work;

typedef struct transfer_job {
    transfer_work work;
    transfer_place to, from;
    uint32_t passes; /* queued before the wait */
} transfer_job;

typedef struct transfer_contestant {
    /* Creates the stream and the buffers, and fills in `pointers` for the two that map. */
    void (*open)(const bench_context *context, size_t size, void **pointers);
    /* Queues a copy with the same offset on both sides. One to ordinary memory blocks. */
    void (*copy)(transfer_place to, transfer_place from, size_t offset, size_t size);
    /* Queues a fill of the device target. */
    void (*fill)(uint8_t byte, size_t size);
    void (*wait)(void);
    bench_function *launch; /* takes a launch_job */
    void **pointers;        /* one for each place, zero until the contestant is open */
} transfer_contestant;

/* Measures the transfer_job that `parameters` points to, checks it, and returns its figure. */
BENCH_SHARED double transfer_measure(const bench_context *context, const void *parameters,
                                     const transfer_contestant *contestant);

static inline bool transfer_is_on_device(transfer_place place)
{
    return place == TRANSFER_DEVICE_SOURCE || place == TRANSFER_DEVICE_TARGET;
}

/* Plain Vulkan has no ordinary memory. */
bench_function transfer_on_millrace, transfer_on_vulkan;
#define TRANSFER_ON_CUDA "transfer_on_cuda"

#ifdef __cplusplus
}
#endif

#endif
