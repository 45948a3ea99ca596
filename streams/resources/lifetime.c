/* Destroys buffers and images. Destroying makes the handle stale at once. The resource is retired
 * to the buffer pool when its last hold is dropped, and the pool frees it when its work is done. */
#include "streams/resources/lifetime.h"

#include "streams/core/device.h"
#include "streams/resources/buffer_pool.h"
#include "streams/resources/host_wait.h"

static void unlock_and_retire_if_unused(resource *r)
{
    bool unused = r->holds == 0 && handle_is(&r->handle, 0);
    spinlock_release(&r->lock);
    if (!unused)
        return;
    bool borrowed = resource_is_borrowed(r);
    if (borrowed)
        tracking_prune(&r->tracking);
    else
        memory_count_used(&r->device->memory, r->memory_kind, -(int64_t)r->size);
    if (borrowed && r->tracking.count == 0)
        resource_free(r);
    else
        buffer_pool_retire(r->device, r);
}

void resource_revoke(resource *r, uint64_t id)
{
    handle_revoke(&r->handle, id);
    unlock_and_retire_if_unused(r);
}

void resource_drop_hold(resource *r)
{
    spinlock_take(&r->lock);
    r->holds--;
    unlock_and_retire_if_unused(r);
}

void resource_end_host_access(resource *r)
{
    spinlock_take(&r->lock);
    r->host_accesses--;
    r->holds--;
    unlock_and_retire_if_unused(r);
}

void resource_destroy_all(device *d, const handle_table *table)
{
    for (handle *entry = NULL; (entry = handle_next(table, d->id, entry));) {
        resource *r = (resource *)entry;
        device_report_leak(d, entry);
        spinlock_take(&r->lock); /* A launch on another device may be checking this handle. */
        handle_revoke(entry, atomic_load(&entry->id));
        spinlock_release(&r->lock);
        resource_free(r);
    }
}

static millrace_status await_all_work(resource *b)
{
    byte_access all = {&b->tracking, 0, b->size, true};
    millrace_status status = host_wait(b, &all, MILLRACE_FOREVER);
    /* A failure is for its stream's wait to report. The work that was skipped will never touch the
     * memory. */
    return status == MILLRACE_ERROR_SUBMIT ? MILLRACE_OK : status;
}

/* Destroys a locked imported buffer, and waits for its work. Vulkan needs imported memory to stay
 * valid until it is freed, and the caller may free it as soon as this succeeds. If the first wait
 * fails, the handle stays live, so that the call can be repeated. */
static millrace_status destroy_import(resource *b, uint64_t id)
{
    resource_begin_host_access(b);
    spinlock_release(&b->lock);
    millrace_status status = await_all_work(b);
    spinlock_take(&b->lock);
    if (status == MILLRACE_OK && !handle_revoke(&b->handle, id))
        status = FAIL_STALE(&buffer_table);
    if (status != MILLRACE_OK) {
        spinlock_release(&b->lock);
        resource_end_host_access(b);
        return status;
    }
    b->host_accesses--;
    spinlock_release(&b->lock);

    /* Other threads may have queued more work before the handle went stale. The call cannot be
     * repeated now, so a wait that has no memory falls back on draining the device. */
    status = await_all_work(b);
    if (status == MILLRACE_ERROR_OUT_OF_MEMORY) {
        gpu_drain(b->device->gpu);
        status = MILLRACE_OK;
    }
    for (spinlock_take(&b->lock); b->host_accesses > 0; spinlock_take(&b->lock)) {
        spinlock_release(&b->lock);
        uv_sleep(1);
    }
    if (--b->holds == 0 && status == MILLRACE_OK)
        b->tracking.count = 0;
    unlock_and_retire_if_unused(b);
    return status;
}

/* Refuses a locked resource of Millrace's whose memory would pass to a later object while the
 * application still uses it. Only an acquire that the driver has accepted waits for that use. */
static millrace_status check_taken_back(const resource *r)
{
    if (ticket_peek(r->sharing.acquired_in) != TICKET_FAILED)
        return resource_check_at_hand(r);
    return FAIL_INVALID("the acquire of %s \"%s\" has failed; synchronize its stream, and repeat "
                        "millrace_vulkan_acquire first",
                        handle_kind_name(r->handle.table->kind), r->handle.label);
}

/* Destroys a resource of either table. An acquire that might yet fail is submitted first. */
static millrace_status destroy(const handle_table *table, uint64_t id)
{
    resource *r;
    TRY(resource_enter(table, id, &r));
    device *d = r->device;
    while (!r->sharing.wrapped && ticket_peek(r->sharing.acquired_in) == TICKET_OPEN) {
        ticket acquire = r->sharing.acquired_in;
        spinlock_release(&r->lock);
        ticket_flush(acquire);
        TRY(device_leave(d, MILLRACE_OK));
        TRY(resource_enter(table, id, &r));
    }
    millrace_status status = r->sharing.wrapped ? MILLRACE_OK : check_taken_back(r);
    if (status != MILLRACE_OK)
        return resource_leave(r, status);
    if (r->kind == RESOURCE_IMPORTED_BUFFER)
        return device_leave(d, destroy_import(r, id));
    resource_revoke(r, id);
    return device_leave(d, MILLRACE_OK);
}

millrace_status millrace_buffer_destroy(millrace_buffer which)
{
    HOOK_CALL();
    return destroy(&buffer_table, which.id);
}

millrace_status millrace_image_destroy(millrace_image which)
{
    EXIT_GUARD();
    return destroy(&image_table, which.id);
}
