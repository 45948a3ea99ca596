/* Allocates a device's memory. Allocations are cut from large blocks, each one VkDeviceMemory,
 * because the driver takes milliseconds to allocate. */
#ifndef RUNTIME_MEMORY_POOL_H
#define RUNTIME_MEMORY_POOL_H

#include "runtime/base/arithmetic.h"
#include "runtime/base/free_list.h"
#include "runtime/vulkan/backend.h"

#include <stdatomic.h>
#include <uv.h>

/* From this size on, an allocation gets a dedicated block, which goes back to the driver as soon as
 * the allocation is freed. */
#define MEMORY_DEDICATED_SIZE (32 * MIB)

typedef struct memory_block memory_block;

/* One device's blocks. The members from `gpu` to `largest` never change after memory_init. */
typedef struct memory_pool {
    gpu *gpu;
    bool shares_buffers;    /* allocations use ranges of one VkBuffer for each block */
    bool maps_device;       /* buffers of device memory are cut from mapped blocks */
    uint64_t largest;       /* the device's limit on one allocation */
    _Atomic uint64_t limit; /* on reserved device memory; 0: none */
    _Atomic uint64_t device_used, host_used; /* bytes of live objects, by memory_count_used */
    uv_mutex_t lock; /* guards the members below, and the blocks' links and ranges */
    uint64_t peak_reserved;
    linked_list shared_blocks;                /* those that are not dedicated */
    uint64_t reserved[GPU_MEMORY_KIND_COUNT]; /* bytes held from the driver */
    free_list free[GPU_MEMORY_KIND_COUNT];    /* of the shared blocks */
    free_list mapped_free;                    /* of those that `maps_device` sets apart */
} memory_pool;

/* A range of a block. A zeroed allocation holds nothing, and may be freed. */
typedef struct allocation {
    gpu_buffer buffer;
    uint64_t offset;       /* in `buffer` */
    uint64_t size;         /* at least the size that was asked for */
    unsigned char *mapped; /* NULL if the host cannot address it */
    bool uncached;         /* `mapped` suits only small copies, as gpu_block says */
    memory_block *block;
    block_range *range; /* NULL if the block is dedicated to it */
} allocation;

/* Starts an empty pool. `robust` says whether the device was opened with robust access. */
void memory_init(memory_pool *pool, gpu *device, const adapter *on, bool robust);

/* Frees the pool's blocks. Every allocation must have been freed. */
void memory_finish(memory_pool *pool);

/* Allocates at least `size` bytes of `kind`, with a VkBuffer that covers them.
 * Returns OUT_OF_MEMORY if the driver has no more, or the pool's limit would be passed. */
millrace_status memory_allocate(memory_pool *pool, gpu_memory_kind kind, uint64_t size,
                                allocation *result);

/* Allocates device memory for an image, and binds the image to it. The result is not mapped. */
millrace_status memory_place_image(memory_pool *pool, const gpu_image *image, allocation *result);

/* Wraps the caller's host memory as an allocation, on the terms of gpu_block_import. It counts
 * neither towards the limit nor in memory_describe. */
millrace_status memory_import(memory_pool *pool, void *memory, uint64_t size, allocation *result);

/* Allocates a dedicated block, with a VkBuffer of the result's size that has the `options`. Device
 * memory is not mapped. */
millrace_status memory_allocate_apart(memory_pool *pool, gpu_memory_kind kind, uint64_t size,
                                      gpu_object_options options, allocation *result);

/* Returns the block that an allocation lies in. */
const gpu_block *allocation_block(const allocation *piece);

/* Frees an allocation that the device has finished with, and zeroes `piece`. */
void memory_free(memory_pool *pool, allocation *piece);

/* Gives empty blocks back to the driver, and the memory of a recycled command buffer. */
void memory_trim(memory_pool *pool);

/* Sets the limit on reserved device memory; 0 lifts it. It frees nothing, and returns whether what
 * is reserved now is within the new limit. */
bool memory_set_limit(memory_pool *pool, uint64_t limit);

/* Returns the most bytes that one block or allocation of `kind` may leave unused under the memory
 * limit, or UINT64_MAX if no limit applies. */
uint64_t memory_slack(const memory_pool *pool, gpu_memory_kind kind);

/* Adds `change` to the bytes that are reported as used: an object's size when it is created, and
 * the negative of that when it is destroyed. */
static inline void memory_count_used(memory_pool *pool, gpu_memory_kind kind, int64_t change)
{
    atomic_fetch_add_explicit(kind == GPU_MEMORY_DEVICE ? &pool->device_used : &pool->host_used,
                              (uint64_t)change, memory_order_relaxed);
}

/* Returns the pool's present figures, for millrace_memory_describe. */
millrace_memory_info memory_describe(memory_pool *pool);

/* Makes the device's completed writes to the allocation's first `size` bytes visible to the
 * host. */
millrace_status memory_invalidate(memory_pool *pool, const allocation *piece, uint64_t size);

/* Returns the descriptor of `size` bytes from `offset` of an allocation. */
static inline gpu_descriptor allocation_range(const allocation *piece, uint64_t offset,
                                              uint64_t size)
{
    return (gpu_descriptor){
        .buffer = piece->buffer.native, .offset = piece->offset + offset, .size = size};
}

#endif
