/* A matrix product with CUDA kernels disabled. A process reads $MILLRACE_DISABLE once, so the
 * benchmark runs itself as a child that does Millrace's part. */
#ifndef BENCH_KERNELS_PORTABLE_H
#define BENCH_KERNELS_PORTABLE_H

#include "bench/kernels/job.h"

#define PORTABLE_OPTION "--serve-portable" /* the child's only argument */

extern const kernels_job portable_job;

/* Starts the child on that adapter. Returns NULL, or why it cannot run. */
const char *portable_open(const millrace_adapter_info *adapter);

bench_function portable_on_millrace;

/* The child's main. */
int portable_run_child(void);

#endif
