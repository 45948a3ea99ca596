/* Finds the memory for a new buffer. It reuses a destroyed buffer from the pool where it can, so a
 * steady loop of creating and destroying never reaches the driver. */
#include "streams/resources/buffer_allocation.h"

#include "streams/core/device.h"
#include "streams/resources/buffer_pool.h"
#include "streams/resources/views.h"

#include <inttypes.h>

/* Bounds the time that a hopeless request takes while other threads keep destroying buffers. */
#define MOST_RECLAIMS 256

/* A description, and what it comes to for the back end. */
typedef struct buffer_wishes {
    const millrace_buffer_desc *desc;
    gpu_object_options options;
} buffer_wishes;

static millrace_status find_memory(resource *b, uint64_t capacity, void *host_memory)
{
    memory_pool *pool = &b->device->memory;
    if (b->kind == RESOURCE_IMPORTED_BUFFER)
        return memory_import(pool, host_memory, capacity, &b->memory);
    if (b->kind == RESOURCE_SHARED_BUFFER)
        return memory_allocate_apart(pool, b->memory_kind, capacity, b->sharing.options,
                                     &b->memory);
    return memory_allocate(pool, b->memory_kind, capacity, &b->memory);
}

static resource_kind kind_of(const buffer_wishes *wishes)
{
    if (wishes->desc->host_memory)
        return RESOURCE_IMPORTED_BUFFER;
    return wishes->options.exportable || wishes->options.usage ? RESOURCE_SHARED_BUFFER
                                                               : RESOURCE_BUFFER;
}

static millrace_status allocate(device *d, gpu_memory_kind kind, uint64_t capacity,
                                const buffer_wishes *wishes, resource **result)
{
    resource *b;
    TRY(resource_take(d, kind_of(wishes), kind, &b));
    b->sharing.options = wishes->options;
    millrace_status status = find_memory(b, capacity, wishes->desc->host_memory);
    if (status == MILLRACE_OK)
        *result = b;
    else
        resource_free(b);
    return status;
}

static millrace_status import(device *d, const millrace_buffer_desc *desc, resource **result)
{
    uint64_t alignment = d->adapter->info.import_alignment;
    if (desc->data || desc->memory != MILLRACE_MEMORY_DEVICE)
        return FAIL_INVALID("`host_memory` goes with neither `data` nor `memory`");
    if (alignment == 0)
        return FAIL(MILLRACE_ERROR_UNSUPPORTED,
                    "this device lacks externalMemoryHost; use an upload or readback buffer");
    if ((uintptr_t)desc->host_memory % alignment || desc->size % alignment || desc->size == 0)
        return FAIL_INVALID("`host_memory` is %" PRIu64 " bytes at %p; both must be non-zero "
                            "multiples of this device's import_alignment, %" PRIu64,
                            desc->size, desc->host_memory, alignment);
    return allocate(d, GPU_MEMORY_READBACK, desc->size, &(buffer_wishes){.desc = desc}, result);
}

/* Finds the stream that the description names as the buffer's first user. The pointer is only ever
 * compared with others, so the stream need not stay alive. */
static millrace_status find_first_user(const device *d, millrace_stream hint, const stream **result)
{
    handle *entry;
    uint64_t owner;
    if (hint.id == 0)
        return MILLRACE_OK;
    TRY(handle_look_up(&stream_table, hint.id, &entry, &owner));
    *result = (const stream *)entry;
    return owner == d->id ? MILLRACE_OK : FAIL_INVALID("its stream belongs to another device");
}

/* Frees destroyed buffers and allocates again. That can take several tries, because other threads
 * may take the room that was made, and then destroy those buffers in turn. */
static millrace_status allocate_after_reclaiming(device *d, gpu_memory_kind kind,
                                                 const buffer_wishes *wishes, resource **result)
{
    for (int reclaims = 1;; reclaims++) {
        uint64_t retirements = atomic_load(&d->buffer_pool->retirements);
        TRY(buffer_pool_reclaim(d));
        millrace_status status = allocate(d, kind, wishes->desc->size, wishes, result);
        if (status != MILLRACE_ERROR_OUT_OF_MEMORY || reclaims == MOST_RECLAIMS ||
            retirements == atomic_load(&d->buffer_pool->retirements))
            return status;
    }
}

static millrace_status check_flags(const device *d, const millrace_buffer_desc *desc)
{
    uint64_t unknown = desc->flags & ~(uint64_t)MILLRACE_BUFFER_EXPORTABLE;
    if (unknown)
        return FAIL(MILLRACE_ERROR_UNSUPPORTED, "flags 0x%" PRIx64 " are unknown", unknown);
    if (!desc->flags)
        return MILLRACE_OK;
    if (desc->host_memory || desc->memory != MILLRACE_MEMORY_DEVICE || desc->size == 0)
        return FAIL_INVALID("an exportable buffer is in device memory, and is not empty");
    return resource_check_can_export(d);
}

/* Checks the description, and then imports, reuses or allocates a buffer. */
static millrace_status obtain(device *d, const millrace_buffer_desc *desc, uint32_t usage,
                              resource **result)
{
    static const gpu_memory_kind kinds[] = {[MILLRACE_MEMORY_DEVICE] = GPU_MEMORY_DEVICE,
                                            [MILLRACE_MEMORY_UPLOAD] = GPU_MEMORY_UPLOAD,
                                            [MILLRACE_MEMORY_READBACK] = GPU_MEMORY_READBACK};
    uint64_t largest = d->adapter->info.max_buffer_size;
    if (desc->size > largest)
        return FAIL(MILLRACE_ERROR_OUT_OF_RANGE,
                    "%" PRIu64 " bytes are more than this device's max_buffer_size, %" PRIu64,
                    desc->size, largest);
    if (desc->memory >= COUNT_OF(kinds))
        return FAIL_INVALID("`memory` is %" PRIu64 ", which is no millrace_memory_kind",
                            desc->memory);
    gpu_memory_kind kind = kinds[desc->memory];
    /* A busy buffer will not do for first contents, which would have to wait for its old work, nor
     * for mapped memory, whose pointer could not wait. */
    buffer_request wanted = {kind, desc->size, memory_slack(&d->memory, kind),
                             .must_be_idle = desc->data || kind != GPU_MEMORY_DEVICE};
    TRY(find_first_user(d, desc->stream, &wanted.first_user));
    TRY(check_flags(d, desc));
    if (usage && (desc->host_memory || desc->size == 0))
        return FAIL_INVALID("a buffer with more usages has no `host_memory`, and is not empty");
    if (desc->host_memory)
        return import(d, desc, result);
    buffer_wishes wishes = {desc, {usage, desc->flags & MILLRACE_BUFFER_EXPORTABLE}};
    bool apart = kind_of(&wishes) == RESOURCE_SHARED_BUFFER;
    *result = apart ? NULL : buffer_pool_reuse(d->buffer_pool, &wanted);
    if (*result)
        return MILLRACE_OK;

    /* Rounding the size up lets the memory suit more later requests, but not under a memory limit,
     * where every byte counts. */
    uint64_t capacity =
        wanted.slack == UINT64_MAX && !apart ? buffer_pool_capacity_for(desc->size) : desc->size;
    millrace_status status = allocate(d, kind, smaller(capacity, largest), &wishes, result);
    if (status != MILLRACE_ERROR_OUT_OF_MEMORY)
        return status;
    return allocate_after_reclaiming(d, kind, &wishes, result);
}

millrace_buffer buffer_publish(resource *b, const millrace_buffer_desc *desc)
{
    device *d = b->device;
    b->size = desc->size;
    if (!resource_is_borrowed(b))
        memory_count_used(&d->memory, b->memory_kind, (int64_t)b->size);
    handle_set_label(&b->handle, desc->label);
    if (!d->memory.shares_buffers && !b->sharing.wrapped)
        gpu_name_buffer(d->gpu, &b->memory.buffer, b->handle.label);
    return (millrace_buffer){handle_publish(&b->handle, d->id)};
}

millrace_status buffer_allocate(device *d, const millrace_buffer_desc *desc, uint32_t usage,
                                resource **result, millrace_buffer *made)
{
    millrace_status status = obtain(d, desc, usage, result);
    if (status != MILLRACE_OK)
        return FAIL(status, "buffer \"%s\": %s", desc->label ? desc->label : "",
                    millrace_last_error());
    resource *b = *result;
    /* A reused buffer's views stay valid, but they would pile up from one owner to the next. */
    if (b->views && b->tracking.count == 0)
        views_free(b);
    *made = buffer_publish(b, desc);
    return MILLRACE_OK;
}
