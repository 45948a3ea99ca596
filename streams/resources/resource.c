/* Finds, locks and frees buffers and images. */
#include "streams/resources/resource.h"

#include "streams/core/device.h"
#include "streams/resources/image.h"
#include "streams/resources/views.h"

#include <inttypes.h>

handle_table buffer_table = {.kind = HANDLE_BUFFER, .entry_size = HANDLE_ENTRY_SIZE(resource)};
handle_table image_table = {.kind = HANDLE_IMAGE, .entry_size = HANDLE_ENTRY_SIZE(image_resource)};

millrace_status resource_take(device *d, resource_kind kind, gpu_memory_kind memory_kind,
                              resource **result)
{
    handle *entry;
    TRY(handle_take(kind == RESOURCE_IMAGE ? &image_table : &buffer_table, &entry));
    resource *r = *result = (resource *)entry;
    r->device = d;
    r->kind = kind;
    r->memory_kind = memory_kind;
    r->memory = (allocation){0};
    r->sharing = (resource_sharing){0};
    tracking_init(&r->tracking);
    if (kind == RESOURCE_IMAGE)
        ((image_resource *)r)->native = (gpu_image){0};
    return MILLRACE_OK;
}

static millrace_status lock_if_live(const handle_table *table, handle *entry, uint64_t id,
                                    resource **result)
{
    *result = (resource *)entry;
    spinlock_take(&(*result)->lock);
    if (handle_is(entry, id))
        return MILLRACE_OK;
    spinlock_release(&(*result)->lock);
    return FAIL_STALE(table);
}

millrace_status resource_lock(const handle_table *table, uint64_t id, resource **result)
{
    handle *entry;
    uint64_t owner;
    TRY(handle_look_up(table, id, &entry, &owner));
    return lock_if_live(table, entry, id, result);
}

millrace_status resource_enter(const handle_table *table, uint64_t id, resource **result)
{
    handle *entry;
    device *d;
    TRY(device_enter_owner(table, id, &entry, &d));
    millrace_status status = lock_if_live(table, entry, id, result);
    if (status != MILLRACE_OK)
        handle_unpin(&d->handle);
    return status;
}

millrace_status resource_leave(resource *r, millrace_status status)
{
    device *d = r->device;
    spinlock_release(&r->lock);
    return device_leave(d, status);
}

millrace_status resource_check_range(const resource *r, uint64_t offset, uint64_t *size)
{
    if (offset > r->size)
        return FAIL(MILLRACE_ERROR_OUT_OF_RANGE,
                    "offset %" PRIu64 " is past the end of buffer \"%s\", which has %" PRIu64
                    " bytes",
                    offset, r->handle.label, r->size);
    if (*size == MILLRACE_WHOLE)
        *size = r->size - offset;
    if (*size > r->size - offset)
        return FAIL(MILLRACE_ERROR_OUT_OF_RANGE,
                    "%" PRIu64 " bytes at offset %" PRIu64
                    " do not fit in buffer \"%s\", which has %" PRIu64 " bytes",
                    *size, offset, r->handle.label, r->size);
    return MILLRACE_OK;
}

millrace_status resource_check_can_export(const device *d)
{
    if (d->adapter->features.has[FEATURE_externalMemoryFd])
        return MILLRACE_OK;
    return FAIL(MILLRACE_ERROR_UNSUPPORTED, "it cannot be exportable: this device lacks "
                                            "externalMemoryFd, which exists only on Linux");
}

millrace_status resource_check_at_hand(const resource *r)
{
    if (!r->sharing.with_application)
        return MILLRACE_OK;
    return FAIL_INVALID("the application has %s \"%s\"; take it with millrace_vulkan_acquire first",
                        handle_kind_name(r->handle.table->kind), r->handle.label);
}

millrace_status resource_check_use(const resource *r, gpu_use use)
{
    if (!(r->sharing.lacking_uses >> use & 1))
        return MILLRACE_OK;
    return FAIL_INVALID("%s \"%s\" was created without %s, which this use of it needs",
                        handle_kind_name(r->handle.table->kind), r->handle.label,
                        gpu_use_name(use, r->kind == RESOURCE_IMAGE));
}

void resource_free(resource *r)
{
    tracking_finish(&r->tracking);
    views_free(r);
    if (r->sharing.done)
        r->sharing.done(r->sharing.context);
    if (r->kind == RESOURCE_IMAGE && !r->sharing.wrapped)
        gpu_image_destroy(r->device->gpu, &((image_resource *)r)->native);
    memory_free(&r->device->memory, &r->memory);
    handle_give_back(&r->handle);
}
