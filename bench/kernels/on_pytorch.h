/* PyTorch runs in one Python process for all rows, since importing it takes seconds. */
#ifndef BENCH_KERNELS_ON_PYTORCH_H
#define BENCH_KERNELS_ON_PYTORCH_H

#include "bench/kernels/job.h"

/* Starts the import, and does not wait for it. */
void pytorch_start(void);

/* Waits for the import, and selects the adapter's card. Returns NULL, or why it cannot run. */
const char *pytorch_open(const millrace_adapter_info *adapter);

/* Ends the process, if there is one. */
void pytorch_stop(void);

#endif
