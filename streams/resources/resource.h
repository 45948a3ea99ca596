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
    RESOURCE_IMPORTED_BUFFER, /* Its memory is the caller's own. */
    RESOURCE_SHARED_BUFFER,   /* It has a VkBuffer apart, for another API or the application. */
    RESOURCE_IMAGE
} resource_kind;

/* How a resource is shared with another API, or with the application, which is a program that uses
 * Vulkan itself. It is all zero for most resources. */
typedef struct resource_sharing {
    gpu_object_options options;  /* For a wrapped buffer, `usage` is all that it has. */
    bool wrapped;                /* Its VkBuffer or VkImage is the application's. */
    bool concurrent;             /* It is wrapped, and queue families share it. */
    unsigned lacking_uses;       /* a bit for each gpu_use that it does not allow */
    void (*done)(void *context); /* called when a wrapped resource is freed, unless it is NULL */
    void *context;
    /* Only these two ever change. */
    bool with_application; /* It has been handed over. */
    ticket acquired_in;    /* the batch that last took it from the application, if any */
} resource_sharing;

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
    resource_sharing sharing;
    struct view_table *views;

    /* The buffer pool's lock guards these, once the resource is retired. */
    struct resource *next_retired;
    struct resource *last_alike; /* for the first of a run in a bin, the last of that run */
    uint64_t retired_at;
} resource;

extern handle_table buffer_table, image_table;

/* Takes an entry of either table for a resource that has no memory and no handle yet. */
millrace_status resource_take(device *d, resource_kind kind, gpu_memory_kind memory_kind,
                              resource **result);

/* Returns whether the resource's memory is the user's, and so does not count as Millrace's. */
static inline bool resource_is_borrowed(const resource *r)
{
    return r->kind == RESOURCE_IMPORTED_BUFFER || r->sharing.wrapped;
}

/* Refuses to make an exportable resource on a device that cannot export memory. */
millrace_status resource_check_can_export(const device *d);

/* Refuses a locked resource that has been handed to the application. */
millrace_status resource_check_at_hand(const resource *r);

/* Refuses a use that a wrapped resource does not allow. */
millrace_status resource_check_use(const resource *r, gpu_use use);

/* Locks a live resource of either table, even on a lost device. The device cannot be freed until
 * the caller releases that lock. */
millrace_status resource_lock(const handle_table *table, uint64_t id, resource **result);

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
