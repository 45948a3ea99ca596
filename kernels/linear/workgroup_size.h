/* Chooses the workgroup size for the matrix-vector products and the tiled copies. */
#ifndef KERNELS_LINEAR_WORKGROUP_SIZE_H
#define KERNELS_LINEAR_WORKGROUP_SIZE_H

#include "kernels/common/call.h"

/* Returns 256, or if the device does not allow that, the 128 that Vulkan guarantees. Both are
 * powers of two, so that teams and tiles divide them evenly. */
static inline uint32_t workgroup_threads(const call *c)
{
    return (uint32_t)smaller(256, c->traits->most_threads);
}

#endif
