/* Defines a resource: a buffer or an image. Both are locked, ordered, held and retired in the same
 * way, and an image adds a shape to that (image.h).
 *
 * A resource's table entry contains its memory and its claims. A destroyed buffer can therefore be
 * handed whole to the next creator, together with the work that is still running on it. */
#ifndef STREAMS_RESOURCES_RESOURCE_H
#define STREAMS_RESOURCES_RESOURCE_H

#include "runtime/handle.h"
#include "runtime/memory_pool.h"
#include "streams/core/tracking.h"

typedef struct device device;

/* Only a RESOURCE_BUFFER is ever reused by a later creator. */
typedef enum resource_kind {
    RESOURCE_BUFFER,
    RESOURCE_IMPORTED_BUFFER,   /* Its memory is the caller's own. */
    RESOURCE_EXPORTABLE_BUFFER, /* Another API may use its memory. */
    RESOURCE_IMAGE
} resource_kind;

typedef struct resource {
    handle handle;
    spinlock lock; /* guards the members down to `views`, and revoking the handle */
    device *device;
    uint64_t size; /* for an image, the bytes of its texels with no gaps between them */
    allocation memory;
    tracking tracking;
    resource_kind kind;
    gpu_memory_kind memory_kind;
    uint32_t holds;                 /* A destroyed resource is not retired while it has any. */
    uint32_t host_accesses;         /* Each one that is in progress also counts as a hold. */
    struct host_claim *host_claims; /* the host's copies that are in progress, newest first */
    /* The recording for which the buffer was created, until anything else uses it; or NULL. */
    const struct command_list *private_to;
    struct view_table *views;

    /* The buffer pool's lock guards these, once the resource is retired. */
    struct resource *next_retired;
    struct resource *last_alike; /* for the first of a run in a bin, the last of that run */
    uint64_t retired_at;
} resource;

extern handle_table buffer_table, image_table;

/* Locks a live resource of either table, and pins its device. */
millrace_status resource_enter(const handle_table *table, uint64_t id, resource **result);

static inline millrace_status buffer_enter(millrace_buffer which, resource **result)
{
    return resource_enter(&buffer_table, which.id, result);
}

static inline millrace_status image_enter(millrace_image which, resource **result)
{
    return resource_enter(&image_table, which.id, result);
}

/* Unlocks the resource, unpins its device, and returns what device_leave makes of `status`. */
millrace_status resource_leave(resource *r, millrace_status status);

/* Checks a range of a locked resource, and turns a size of MILLRACE_WHOLE into a number. */
millrace_status resource_check_range(const resource *r, uint64_t offset, uint64_t *size);

/* Frees the memory and the table entry of a destroyed resource that the device is done with. */
void resource_free(resource *r);

#endif
