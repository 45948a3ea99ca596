/* The rows that time transfers. */
#include "bench/transfer/job.h"

#define TRANSFER_JOB(...) (&(const transfer_job){__VA_ARGS__})
/* Each run clears and compares 256 MiB, so there are few. */
#define BESIDE_CUDA .millrace = transfer_on_millrace, .cuda = TRANSFER_ON_CUDA, .repeats = 3
#define BESIDE_BOTH BESIDE_CUDA, .vulkan = transfer_on_vulkan
#define TIMES_CUDA(factor) .targets = {{BENCH_AT_LEAST, factor, BENCH_CUDA}}

static const bench_row transfer_rows[] = {
    {.name = "upload",
     .unit = "GB/s",
     .method = "256 MiB from ordinary memory to the device",
     .parameters = TRANSFER_JOB(TRANSFER_COPY, TRANSFER_DEVICE_TARGET, TRANSFER_HOST_SOURCE, 1),
     BESIDE_CUDA,
     TIMES_CUDA(2)},
    {.name = "download",
     .unit = "GB/s",
     .method = "256 MiB from the device to ordinary memory",
     .parameters = TRANSFER_JOB(TRANSFER_COPY, TRANSFER_HOST_TARGET, TRANSFER_DEVICE_SOURCE, 1),
     BESIDE_CUDA,
     TIMES_CUDA(2)},
    {.name = "upload-mapped",
     .unit = "GB/s",
     .method = "4 copies of 256 MiB from mapped memory to the device",
     .parameters = TRANSFER_JOB(TRANSFER_COPY, TRANSFER_DEVICE_TARGET, TRANSFER_UPLOAD, 4),
     BESIDE_BOTH,
     TIMES_CUDA(0.95)},
    {.name = "download-mapped",
     .unit = "GB/s",
     .method = "4 copies of 256 MiB from the device to mapped memory",
     .parameters = TRANSFER_JOB(TRANSFER_COPY, TRANSFER_READBACK, TRANSFER_DEVICE_SOURCE, 4),
     BESIDE_BOTH,
     TIMES_CUDA(0.95)},
    {.name = "device-copy",
     .unit = "GB/s",
     .method = "32 copies of 256 MiB within the device; bytes read plus bytes written",
     .parameters = TRANSFER_JOB(TRANSFER_COPY, TRANSFER_DEVICE_TARGET, TRANSFER_DEVICE_SOURCE, 32),
     BESIDE_BOTH,
     TIMES_CUDA(0.95)},
    {.name = "device-fill",
     .unit = "GB/s",
     .method = "32 fills of 256 MiB of device memory",
     .parameters = TRANSFER_JOB(TRANSFER_FILL, TRANSFER_DEVICE_TARGET, .passes = 32),
     BESIDE_BOTH},
    {.name = "small-read",
     .unit = "us/read",
     .method = "256 blocking reads of 64 bytes each from an idle device buffer",
     .parameters =
         TRANSFER_JOB(TRANSFER_SMALL_COPIES, TRANSFER_HOST_TARGET, TRANSFER_DEVICE_SOURCE, 0),
     BESIDE_CUDA,
     .targets = {{BENCH_AT_MOST, 0.4, BENCH_CUDA}}},
    {.name = "transfer-overlap",
     .unit = "x the sum",
     .method = "a mapped upload and 128 long kernels on two streams, over the sum of each alone",
     .parameters =
         TRANSFER_JOB(TRANSFER_BESIDE_KERNELS, TRANSFER_DEVICE_TARGET, TRANSFER_UPLOAD, 1),
     BESIDE_CUDA},
};

BENCH_ROWS(transfer_rows)
