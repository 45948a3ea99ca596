/* A CUDA kernel that runs on every device: as PTX on NVIDIA's, and elsewhere through the spy. One
 * workgroup of it sets to[i] = to[i] * 9 + a[i] * 5 + amount + i, for WORDS words. */
#ifndef TESTS_SUPPORT_CUDA_MIX_H
#define TESTS_SUPPORT_CUDA_MIX_H

#include "tests/support/fixture.h"

/* Its arguments are `to` and `a`, and its push value is `amount`. */
extern const millrace_cuda_desc cuda_mix;

/* Call this before the library first touches Vulkan. */
void cuda_mix_prepare(void);

millrace_kernel cuda_mix_create(const fixture *f);

#endif
