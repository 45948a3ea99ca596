/* Defines the buffer pool. It keeps destroyed buffers and images until their work is complete.
 * Buffers then stay for reuse, until they have been idle for a while. */
#ifndef STREAMS_RESOURCES_BUFFER_POOL_H
#define STREAMS_RESOURCES_BUFFER_POOL_H

#include "streams/resources/resource.h"

enum {
    /* Images, and imported and shared buffers, have bins that no creator takes from. */
    POOL_UNUSABLE_BINS = GPU_MEMORY_KIND_COUNT,
    POOL_KIND_COUNT,
    POOL_CLASS_COUNT = 4 * 48 /* four sizes for each power of two */
};

/* The retired resources of one kind of memory and one size class. Those of one capacity form a run,
 * oldest first, and the runs stand in order of capacity. A creator thus steps over all the buffers
 * of a wrong size at once. */
typedef struct buffer_bin {
    resource *first;
    uint64_t count;
} buffer_bin;

typedef struct buffer_pool {
    /* This lock is held for a whole sweep, so that a sweep which has returned can rely on no other
     * one still freeing memory. It is taken before `lock`, which guards the bins. */
    uv_mutex_t sweep_lock;
    uv_mutex_t lock;
    _Atomic uint64_t retirements;   /* how many there have ever been; written under `lock` */
    _Atomic uint64_t count;         /* how many the bins hold; written under `lock` */
    _Atomic uint64_t wrapped_count; /* how many of those are the application's */
    buffer_bin bins[POOL_KIND_COUNT][POOL_CLASS_COUNT];
} buffer_pool;

typedef struct buffer_request {
    gpu_memory_kind kind;
    uint64_t size;
    uint64_t slack; /* how many bytes larger than `size` the buffer may be */
    bool must_be_idle;
    const stream *first_user; /* NULL if it is not known */
} buffer_request;

millrace_status buffer_pool_start(device *d);

/* Frees the pool and all that it holds. The device must be idle or lost. */
void buffer_pool_finish(device *d);

/* Returns the size to allocate, so that the memory will suit later requests of about this size. */
uint64_t buffer_pool_capacity_for(uint64_t size);

/* Takes over a resource whose handle has been revoked and which has no holds. */
void buffer_pool_retire(device *d, resource *b);

/* Returns a retired buffer that suits the request, or NULL. The buffer may still have claims. No
 * lock may be held. */
resource *buffer_pool_reuse(buffer_pool *pool, const buffer_request *wanted);

/* Frees the idle resources that were retired before a time. Returns when the oldest of those that
 * stay was retired, or UINT64_MAX. */
uint64_t buffer_pool_sweep(device *d, uint64_t retired_before);

/* Frees what is idle in the unusable bins, so that the next image can have that memory. */
void buffer_pool_sweep_images(device *d);

/* Frees the idle resources that the application waits to have back. Returns whether any is left. */
bool buffer_pool_sweep_wrapped(device *d);

/* Makes as much room as possible, after running out of memory. It waits for the work on retired
 * resources, and then gives the driver back all the memory that is not in use. No lock may be
 * held. */
millrace_status buffer_pool_reclaim(device *d);

static inline bool buffer_pool_is_empty(const buffer_pool *pool)
{
    return atomic_load(&pool->count) == 0;
}

#endif
