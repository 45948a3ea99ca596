/* PyTorch runs in one Python process for all rows, since importing it takes seconds. */
#ifndef BENCH_KERNELS_ON_PYTORCH_H
#define BENCH_KERNELS_ON_PYTORCH_H

#include "bench/kernels/job.h"
#include "bench/script.h"

extern script pytorch_script;

/* Waits for the import, and selects the adapter's card. Returns NULL, or why it cannot run. */
const char *pytorch_open(const millrace_adapter_info *adapter);

#endif
