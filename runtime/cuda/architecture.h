/* Knows NVIDIA's architectures, and which CUDA code each can run. */
#ifndef RUNTIME_CUDA_ARCHITECTURE_H
#define RUNTIME_CUDA_ARCHITECTURE_H

#include "runtime/adapter.h"
#include "runtime/cuda/code.h"

/* Sets cuda_architecture and max_cuda_shared_memory for an adapter that has cudaKernels. */
void cuda_describe_adapter(millrace_adapter_info *info);

/* Returns whether the adapter is known to have all that the code needs. Only then does a CUDA twin
 * run in its shader's place. */
bool cuda_suits_adapter(const adapter *on, const cuda_code *code);

/* Returns UNSUPPORTED if the adapter lacks cudaKernels or is of the wrong architecture, and
 * OUT_OF_RANGE if it has too little shared memory. */
millrace_status cuda_check_adapter(const adapter *on, const cuda_code *code);

#endif
