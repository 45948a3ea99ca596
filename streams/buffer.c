/* Creating takes from the ledger if it can, and destroying only gives to it, so in a steady loop
 * neither reaches the driver. */
#include "streams/buffer.h"

#include "runtime/desc.h"
#include "streams/device.h"

#include <inttypes.h>

handle_table buffer_table = {.kind = HANDLE_BUFFER, .entry_size = HANDLE_ENTRY_SIZE(buffer)};

millrace_status buffer_enter(millrace_buffer which, buffer **result)
{
    handle *entry;
    device *d;
    TRY(device_enter_owner(&buffer_table, which.id, &entry, &d));
    *result = (buffer *)entry;
    spinlock_take(&(*result)->lock);
    if (handle_is(entry, which.id))
        return MILLRACE_OK;
    spinlock_release(&(*result)->lock);
    handle_unpin(&d->handle);
    return FAIL_STALE(&buffer_table);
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

static millrace_status allocate(device *d, gpu_memory_kind kind, uint64_t size, buffer **result)
{
    handle *entry;
    TRY(handle_take(&buffer_table, &entry));
    buffer *b = (buffer *)entry;
    uint64_t capacity = smaller(ledger_capacity_for(size), d->adapter->info.max_buffer_size);
    millrace_status status = memory_allocate(&d->memory, kind, capacity, &b->memory);
    if (status != MILLRACE_OK) {
        handle_give_back(entry);
        return status;
    }
    b->device = d;
    b->kind = kind;
    tracking_init(&b->tracking);
    *result = b;
    return MILLRACE_OK;
}

void buffer_free(buffer *b)
{
    tracking_finish(&b->tracking);
    memory_free(&b->device->memory, &b->memory);
    handle_give_back(&b->handle);
}

static void unlock_and_retire_if_unused(buffer *b)
{
    bool unused = b->keepers == 0 && handle_is(&b->handle, 0);
    spinlock_release(&b->lock);
    if (unused)
        ledger_retire(b->device, b);
}

void buffer_let_go(buffer *b)
{
    spinlock_take(&b->lock);
    b->keepers--;
    unlock_and_retire_if_unused(b);
}

static millrace_status obtain(device *d, const millrace_buffer_desc *desc, buffer **result)
{
    uint64_t limit = d->adapter->info.max_buffer_size;
    if (desc->size > limit)
        return FAIL(MILLRACE_ERROR_OUT_OF_RANGE,
                    "%" PRIu64 " bytes are more than this device's max_buffer_size, %" PRIu64,
                    desc->size, limit);
    /* The first contents are a host write, which would have to wait for inherited work. */
    ledger_request wanted = {GPU_MEMORY_DEVICE, desc->size, .must_be_idle = desc->data != NULL};
    *result = ledger_reuse(&d->ledger, &wanted);
    if (*result)
        return MILLRACE_OK;
    millrace_status status = allocate(d, wanted.kind, desc->size, result);
    if (status != MILLRACE_ERROR_OUT_OF_MEMORY)
        return status;
    TRY(ledger_reclaim(d));
    return allocate(d, wanted.kind, desc->size, result);
}

static millrace_status create(device *d, const millrace_buffer_desc *desc, millrace_buffer *result)
{
    buffer *b;
    millrace_status status = obtain(d, desc, &b);
    if (status != MILLRACE_OK)
        return FAIL(status, "buffer \"%s\": %s", desc->label ? desc->label : "",
                    millrace_last_error());
    b->size = desc->size;
    handle_set_label(&b->handle, desc->label);
    millrace_buffer made = {handle_publish(&b->handle, d->id)};
    if (desc->data)
        status = millrace_buffer_write(made, 0, desc->data, desc->size);
    if (status == MILLRACE_OK) {
        *result = made;
        return status;
    }
    spinlock_take(&b->lock);
    handle_revoke(&b->handle, made.id);
    unlock_and_retire_if_unused(b);
    return status;
}

millrace_status millrace_buffer_create(millrace_device which, const millrace_buffer_desc *desc,
                                       millrace_buffer *result)
{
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

millrace_status millrace_buffer_destroy(millrace_buffer which)
{
    buffer *b;
    TRY(buffer_enter(which, &b));
    device *d = b->device;
    handle_revoke(&b->handle, which.id);
    unlock_and_retire_if_unused(b);
    return device_leave(d, MILLRACE_OK);
}

void buffer_destroy_all(device *d)
{
    for (handle *entry = NULL; (entry = handle_next(&buffer_table, d->id, entry));) {
        buffer *b = (buffer *)entry;
        device_report_leak(d, entry);
        spinlock_take(&b->lock); /* another device's launch may be looking at it */
        handle_revoke(entry, atomic_load(&entry->id));
        spinlock_release(&b->lock);
        buffer_free(b);
    }
}
