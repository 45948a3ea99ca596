/* Creating takes from the ledger if it can, and destroying only gives to it, so in a steady loop
 * neither reaches the driver. */
#include "streams/buffer.h"

#include "runtime/desc.h"
#include "streams/capture/capture.h"
#include "streams/device.h"
#include "streams/host_access.h"
#include "streams/views.h"

#include <inttypes.h>
#include <stdlib.h>

/* Bounds the time that a hopeless request takes while other threads keep destroying buffers. */
#define MOST_RECLAIMS 256

handle_table buffer_table = {.kind = HANDLE_BUFFER, .entry_size = HANDLE_ENTRY_SIZE(buffer)};

millrace_status buffer_enter(millrace_buffer which, buffer **result)
{
    return buffer_enter_in(&buffer_table, which.id, result);
}

millrace_status buffer_enter_in(const handle_table *table, uint64_t id, buffer **result)
{
    handle *entry;
    device *d;
    TRY(device_enter_owner(table, id, &entry, &d));
    *result = (buffer *)entry;
    spinlock_take(&(*result)->lock);
    if (handle_is(entry, id))
        return MILLRACE_OK;
    spinlock_release(&(*result)->lock);
    handle_unpin(&d->handle);
    return FAIL_STALE(table);
}

millrace_status buffer_leave(buffer *b, millrace_status status)
{
    device *d = b->device;
    spinlock_release(&b->lock);
    return device_leave(d, status);
}

millrace_status buffer_check_range(const buffer *b, uint64_t offset, uint64_t *size)
{
    if (offset > b->size)
        return FAIL(MILLRACE_ERROR_OUT_OF_RANGE,
                    "offset %" PRIu64 " is past the end of buffer \"%s\", which has %" PRIu64
                    " bytes",
                    offset, b->handle.label, b->size);
    if (*size == MILLRACE_WHOLE)
        *size = b->size - offset;
    if (*size > b->size - offset)
        return FAIL(MILLRACE_ERROR_OUT_OF_RANGE,
                    "%" PRIu64 " bytes at offset %" PRIu64
                    " do not fit in buffer \"%s\", which has %" PRIu64 " bytes",
                    *size, offset, b->handle.label, b->size);
    return MILLRACE_OK;
}

static millrace_status find_memory(device *d, gpu_memory_kind kind, uint64_t capacity,
                                   const millrace_buffer_desc *desc, allocation *result)
{
    if (desc->host_memory)
        return memory_import(&d->memory, desc->host_memory, capacity, result);
    if (desc->flags & MILLRACE_BUFFER_EXPORTABLE)
        return memory_allocate_exportable(&d->memory, capacity, result);
    return memory_allocate(&d->memory, kind, capacity, result);
}

static millrace_status allocate(device *d, gpu_memory_kind kind, uint64_t capacity,
                                const millrace_buffer_desc *desc, buffer **result)
{
    handle *entry;
    TRY(handle_take(&buffer_table, &entry));
    buffer *b = (buffer *)entry;
    millrace_status status = find_memory(d, kind, capacity, desc, &b->memory);
    if (status != MILLRACE_OK) {
        handle_give_back(entry);
        return status;
    }
    b->device = d;
    b->kind = kind;
    b->imported = desc->host_memory != NULL;
    b->exportable = desc->flags & MILLRACE_BUFFER_EXPORTABLE;
    tracking_init(&b->tracking);
    *result = b;
    return MILLRACE_OK;
}

void buffer_free(buffer *b)
{
    tracking_finish(&b->tracking);
    views_free(b);
    gpu_image_destroy(b->device->gpu, b->image);
    free(b->image);
    memory_free(&b->device->memory, &b->memory);
    handle_give_back(&b->handle);
}

static void unlock_and_retire_if_unused(buffer *b)
{
    bool unused = b->keepers == 0 && handle_is(&b->handle, 0);
    spinlock_release(&b->lock);
    if (!unused)
        return;
    if (b->imported)
        tracking_prune(&b->tracking);
    else
        memory_count_used(&b->device->memory, b->kind, -(int64_t)b->size);
    if (b->imported && b->tracking.count == 0)
        buffer_free(b);
    else
        ledger_retire(b->device, b);
}

void buffer_revoke(buffer *b, uint64_t id)
{
    handle_revoke(&b->handle, id);
    unlock_and_retire_if_unused(b);
}

void buffer_let_go(buffer *b)
{
    spinlock_take(&b->lock);
    b->keepers--;
    unlock_and_retire_if_unused(b);
}

void buffer_end_host_access(buffer *b)
{
    spinlock_take(&b->lock);
    b->host_accesses--;
    b->keepers--;
    unlock_and_retire_if_unused(b);
}

static millrace_status import(device *d, const millrace_buffer_desc *desc, buffer **result)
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
    return allocate(d, GPU_MEMORY_READBACK, desc->size, desc, result);
}

/* The stream is only ever compared with others, so it need not stay alive. */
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

/* Other threads may take the room that was made, and destroy those buffers in turn. */
static millrace_status allocate_after_reclaiming(device *d, gpu_memory_kind kind,
                                                 const millrace_buffer_desc *desc, buffer **result)
{
    for (int reclaims = 1;; reclaims++) {
        uint64_t retirements = atomic_load(&d->ledger.retirements);
        TRY(ledger_reclaim(d));
        millrace_status status = allocate(d, kind, desc->size, desc, result);
        if (status != MILLRACE_ERROR_OUT_OF_MEMORY || reclaims == MOST_RECLAIMS ||
            retirements == atomic_load(&d->ledger.retirements))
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
    if (!d->adapter->features.has[FEATURE_externalMemoryFd])
        return FAIL(MILLRACE_ERROR_UNSUPPORTED,
                    "it cannot be exportable: this device lacks externalMemoryFd");
    return MILLRACE_OK;
}

static millrace_status obtain(device *d, const millrace_buffer_desc *desc, buffer **result)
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
    /* First contents would have to wait for inherited work, and a mapped pointer could not. */
    ledger_request wanted = {kind, desc->size, memory_slack(&d->memory, kind),
                             .must_be_idle = desc->data || kind != GPU_MEMORY_DEVICE};
    TRY(find_first_user(d, desc->stream, &wanted.first_user));
    TRY(check_flags(d, desc));
    if (desc->host_memory)
        return import(d, desc, result);
    bool exportable = desc->flags & MILLRACE_BUFFER_EXPORTABLE;
    *result = exportable ? NULL : ledger_reuse(&d->ledger, &wanted);
    if (*result)
        return MILLRACE_OK;

    /* Room to spare makes it suit more later requests, but is not worth a limit's bytes. */
    uint64_t capacity =
        wanted.slack == UINT64_MAX && !exportable ? ledger_capacity_for(desc->size) : desc->size;
    millrace_status status = allocate(d, kind, smaller(capacity, largest), desc, result);
    if (status != MILLRACE_ERROR_OUT_OF_MEMORY)
        return status;
    return allocate_after_reclaiming(d, kind, desc, result);
}

static millrace_status create(device *d, const millrace_buffer_desc *desc, millrace_buffer *result)
{
    buffer *b;
    millrace_status status = obtain(d, desc, &b);
    if (status != MILLRACE_OK)
        return FAIL(status, "buffer \"%s\": %s", desc->label ? desc->label : "",
                    millrace_last_error());
    /* A reused buffer's views stay valid, but would pile up from one owner to the next. */
    if (b->views && b->tracking.count == 0)
        views_free(b);
    b->size = desc->size;
    if (!b->imported)
        memory_count_used(&d->memory, b->kind, (int64_t)b->size);
    handle_set_label(&b->handle, desc->label);
    if (!d->memory.shares_buffers)
        gpu_name_buffer(d->gpu, &b->memory.buffer, b->handle.label);
    millrace_buffer made = {handle_publish(&b->handle, d->id)};
    if (capture_is_on())
        capture_new_buffer(b);
    if (desc->data)
        status = millrace_buffer_write(made, 0, desc->data, desc->size);
    if (status == MILLRACE_OK) {
        *result = made;
        return status;
    }
    spinlock_take(&b->lock);
    buffer_revoke(b, made.id);
    return status;
}

millrace_status millrace_buffer_create(millrace_device which, const millrace_buffer_desc *desc,
                                       millrace_buffer *result)
{
    TRACE_CALL();
    millrace_buffer_desc given;
    device *d;
    if (!result)
        return FAIL_NULL(buffer);
    *result = (millrace_buffer){0};
    if (!desc)
        return FAIL_NULL(desc);
    TRY(DESC_READ(millrace_buffer_desc, desc, &given));
    TRY(device_enter(which.id, &d));
    return device_leave(d, create(d, &given, result));
}

millrace_status millrace_buffer_size(millrace_buffer which, uint64_t *size)
{
    buffer *b;
    if (!size)
        return FAIL_NULL(size);
    TRY(buffer_enter(which, &b));
    *size = b->size;
    return buffer_leave(b, MILLRACE_OK);
}

millrace_status millrace_buffer_address(millrace_buffer which, uint64_t *address)
{
    buffer *b;
    if (!address)
        return FAIL_NULL(address);
    TRY(buffer_enter(which, &b));
    if (!b->device->adapter->features.has[FEATURE_bufferDeviceAddress])
        return buffer_leave(b, FAIL(MILLRACE_ERROR_UNSUPPORTED,
                                    "buffer \"%s\" has no address: this device lacks "
                                    "bufferDeviceAddress",
                                    b->handle.label));
    *address = b->memory.buffer.address + b->memory.offset;
    return buffer_leave(b, MILLRACE_OK);
}

millrace_status millrace_buffer_map(millrace_buffer which, void **pointer)
{
    TRACE_CALL();
    buffer *b;
    if (!pointer)
        return FAIL_NULL(pointer);
    *pointer = NULL;
    TRY(buffer_enter(which, &b));
    /* Also where it could be, so that a program which works here works on a discrete GPU. */
    if (b->kind == GPU_MEMORY_DEVICE)
        return buffer_leave(
            b, FAIL_INVALID("buffer \"%s\" is in device memory, which does not map; create it "
                            "with MILLRACE_MEMORY_UPLOAD or MILLRACE_MEMORY_READBACK",
                            b->handle.label));
    *pointer = b->memory.mapped;
    return buffer_leave(b, MILLRACE_OK);
}

static millrace_status await_all_work(buffer *b)
{
    byte_access all = {&b->tracking, 0, b->size, true};
    millrace_status status = host_access_wait(b, &all, MILLRACE_FOREVER);
    /* A failure is its stream's to report; the work that it skipped will never touch the memory. */
    return status == MILLRACE_ERROR_SUBMIT ? MILLRACE_OK : status;
}

/* Vulkan wants imported memory valid until it is freed, and the caller may free it when this
 * succeeds. If the wait fails, the handle stays, so that the call can be repeated. The buffer is
 * locked. */
static millrace_status destroy_import(buffer *b, uint64_t id)
{
    buffer_begin_host_access(b);
    spinlock_release(&b->lock);
    millrace_status status = await_all_work(b);
    spinlock_take(&b->lock);
    if (status == MILLRACE_OK && !handle_revoke(&b->handle, id))
        status = FAIL_STALE(&buffer_table);
    if (status != MILLRACE_OK) {
        spinlock_release(&b->lock);
        buffer_end_host_access(b);
        return status;
    }
    b->host_accesses--;
    spinlock_release(&b->lock);

    /* Other threads may have queued more meanwhile, and now there is no way back. */
    status = await_all_work(b);
    if (status == MILLRACE_ERROR_OUT_OF_MEMORY) {
        gpu_drain(b->device->gpu);
        status = MILLRACE_OK;
    }
    for (spinlock_take(&b->lock); b->host_accesses > 0; spinlock_take(&b->lock)) {
        spinlock_release(&b->lock);
        uv_sleep(1);
    }
    if (--b->keepers == 0 && status == MILLRACE_OK)
        b->tracking.count = 0;
    unlock_and_retire_if_unused(b);
    return status;
}

millrace_status millrace_buffer_destroy(millrace_buffer which)
{
    TRACE_CALL();
    buffer *b;
    TRY(buffer_enter(which, &b));
    device *d = b->device;
    if (b->imported)
        return device_leave(d, destroy_import(b, which.id));
    buffer_revoke(b, which.id);
    return device_leave(d, MILLRACE_OK);
}

void buffer_destroy_all(device *d, const handle_table *table)
{
    for (handle *entry = NULL; (entry = handle_next(table, d->id, entry));) {
        buffer *b = (buffer *)entry;
        device_report_leak(d, entry);
        spinlock_take(&b->lock); /* another device's launch may be looking at it */
        handle_revoke(entry, atomic_load(&entry->id));
        spinlock_release(&b->lock);
        buffer_free(b);
    }
}
