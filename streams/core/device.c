/* Keeps a device open for the length of a call, and counts the objects that it owns. */
#include "streams/core/device.h"

#include "streams/core/failure.h"

handle_table device_table = {.kind = HANDLE_DEVICE, .entry_size = HANDLE_ENTRY_SIZE(device)};

millrace_status device_pin(uint64_t id, device **result)
{
    handle *entry;
    uint64_t no_owner;
    TRY(handle_look_up(&device_table, id, &entry, &no_owner));
    if (!handle_pin(entry, id))
        return FAIL_STALE(&device_table);
    *result = (device *)entry;
    return MILLRACE_OK;
}

millrace_status device_enter(uint64_t id, device **result)
{
    TRY(device_pin(id, result));
    if (!device_is_lost(*result))
        return MILLRACE_OK;
    device_leave(*result, MILLRACE_ERROR_DEVICE_LOST);
    return MILLRACE_ERROR_DEVICE_LOST;
}

millrace_status device_enter_owner(const handle_table *table, uint64_t id, handle **entry,
                                   device **result)
{
    uint64_t owner;
    TRY(handle_look_up(table, id, entry, &owner));
    return device_enter(owner, result);
}

millrace_status device_enter_object(const handle_table *table, uint64_t id, handle **object,
                                    device **result)
{
    TRY(device_enter_owner(table, id, object, result));
    if (handle_pin(*object, id))
        return MILLRACE_OK;
    handle_unpin(&(*result)->handle);
    return FAIL_STALE(table);
}

millrace_status device_leave(device *d, millrace_status status)
{
    if (status == MILLRACE_ERROR_DEVICE_LOST || device_is_lost(d))
        status = failure_report_loss(d);
    handle_unpin(&d->handle);
    return status;
}

uint64_t device_publish_object(device *d, handle *object)
{
    atomic_fetch_add(&d->pinned_objects, 1);
    return handle_publish(object, d->id);
}

void device_object_freed(device *d)
{
    atomic_fetch_sub(&d->pinned_objects, 1);
}

millrace_status device_pin_any_object(const handle_table *table, uint64_t id, handle **object)
{
    uint64_t owner;
    TRY(handle_look_up(table, id, object, &owner));
    return handle_pin(*object, id) ? MILLRACE_OK : FAIL_STALE(table);
}

millrace_status device_pin_object(const device *d, const handle_table *table, uint64_t id,
                                  handle **object)
{
    TRY(device_pin_any_object(table, id, object));
    if (atomic_load(&(*object)->owner) == d->id)
        return MILLRACE_OK;
    status_set_text("%s \"%s\" belongs to another device", handle_kind_name(table->kind),
                    (*object)->label);
    handle_unpin(*object);
    return MILLRACE_ERROR_INVALID_ARGUMENT;
}

millrace_status device_destroy_object(const handle_table *table, uint64_t id)
{
    handle *object;
    device *d;
    TRY(device_enter_owner(table, id, &object, &d));
    if (!handle_revoke(object, id))
        return device_leave(d, FAIL_STALE(table));
    handle_unpin(object);
    return device_leave(d, MILLRACE_OK);
}

void device_report_leak(const device *d, const handle *object)
{
    if (!(d->flags & MILLRACE_DEVICE_REPORT_LEAKS))
        return;
    char text[2 * HANDLE_LABEL_SIZE] = "";
    text_append(text, sizeof text, "%s \"%s\" was never destroyed",
                handle_kind_name(object->table->kind), object->label);
    log_requested(LOG_WARN, MILLRACE_SOURCE_LEAK, text);
}
