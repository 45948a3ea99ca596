/* CUDA's side of every row is in a module, so that the program builds and runs without CUDA. */
#ifndef BENCH_CUDA_MODULE_H
#define BENCH_CUDA_MODULE_H

#include "bench/bench.h"

typedef struct cuda_module cuda_module;

/* Loads the module for good, and selects the adapter's card for this thread.
 * Returns NULL, with the reason in `absent`, if there is no module or no such card. */
cuda_module *cuda_module_open(const millrace_adapter_info *adapter, const char **absent);

/* The same for the module with cuBLAS, cuSPARSE and cuFFT, once the first is open. */
cuda_module *cuda_module_open_libraries(const char **absent);

bench_function *cuda_module_function(cuda_module *module, const char *name);

#endif
