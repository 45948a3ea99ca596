/* Defines staging memory: the host-visible memory that uploads and downloads pass through. Each
 * slot has its own, which is free again when the slot is. The slots thus form a ring, in which the
 * host copies one chunk while the device moves another. */
#ifndef STREAMS_CORE_STAGING_H
#define STREAMS_CORE_STAGING_H

#include "runtime/memory_pool.h"

typedef struct device device;

/* The most bytes that one command stages. Larger transfers are cut into chunks. */
#define STAGING_CHUNK (8 * MIB)

typedef struct staging_area {
    allocation memory;
    uint64_t used;
    uint64_t wanted; /* the size to grow to, once the area is empty again */
} staging_area;

/* A download that is waiting to be copied to the caller's memory when its batch is complete. */
typedef struct delivery {
    void *to;
    const void *from;
    pitched_layout layout; /* of the memory at `to` */
} delivery;

/* The stream's lock guards this struct. */
typedef struct staging {
    staging_area up, down;
    delivery *deliveries;
    size_t delivery_count, delivery_capacity;
} staging;

/* Makes room for one upload or download. If the area is too full, it sets `fits` to false, and the
 * batch must be submitted first. */
millrace_status staging_reserve(device *d, staging *st, bool down, uint64_t size, bool *fits);

/* Copies an upload into the reserved room, and returns the range that the device is to copy
 * from. */
gpu_descriptor staging_add_upload(staging *st, const void *data, const pitched_layout *layout);

/* Notes a download's target, and returns the reserved range that the device is to copy to. */
gpu_descriptor staging_add_download(staging *st, void *data, const pitched_layout *layout);

/* A batch with a whole chunk is submitted at once, so that the device moves that chunk while the
 * host copies the next. */
static inline bool staging_is_full(const staging *st)
{
    return st->up.used >= STAGING_CHUNK || st->down.used >= STAGING_CHUNK;
}

/* Copies the downloads of a complete batch to their targets. */
millrace_status staging_deliver(device *d, const staging *st);

/* Delivers the complete downloads of all the device's streams. No lock may be held. */
millrace_status staging_deliver_all(device *d);

/* Empties the staging memory for the next batch. */
void staging_reset(staging *st);
void staging_free(device *d, staging *st);

#endif
