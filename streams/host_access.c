/* A host read or write waits for the conflicting work on the host, and only then goes to the
 * device: a semaphore wait would hold up every other access that shares its queue. */
#include "streams/device.h"
#include "streams/transfer.h"

typedef struct host_access {
    millrace_buffer buffer;
    uint64_t offset, size;
    const void *source; /* or: */
    void *target;
} host_access;

enum {
    FEW_CONFLICTS = 16
};

/* Waits for the conflicts that the buffer has now, not for those that other threads keep adding.
 * More than a few are left to the host's stream, which orders itself like any other. Unlocks `b`.
 */
static millrace_status wait_for_conflicts(buffer *b, const host_access *a)
{
    ticket conflicts[FEW_CONFLICTS];
    size_t count = 0;
    byte_access range = {&b->tracking, a->offset, a->offset + a->size, a->source != NULL};
    for (uint32_t i = 0; i < b->tracking.count && count < FEW_CONFLICTS; i++) {
        if (claim_conflicts(&b->tracking.claims[i], &range))
            conflicts[count++] = b->tracking.claims[i].ticket;
    }
    spinlock_release(&b->lock);

    for (size_t i = 0; i < count; i++)
        ticket_flush(conflicts[i]);
    for (size_t i = 0; i < count; i++)
        TRY(ticket_synchronize(conflicts[i], MILLRACE_FOREVER));
    return MILLRACE_OK;
}

static millrace_status move_bytes(device *d, const host_access *a)
{
    millrace_stream host;
    TRY(registry_borrow_host(d, &host));
    millrace_status queued =
        a->source ? millrace_upload(host, a->buffer, a->offset, a->source, a->size)
                  : millrace_download(host, a->buffer, a->offset, a->target, a->size);
    /* By its entry, not its handle, which a close may have revoked. Whatever the outcome, no
     * download may be left that would write to the caller's memory after this call. */
    stream *s = (stream *)handle_find(&stream_table, host.id);
    millrace_status waited = stream_wait_and_clear(stream_flush_all(s), MILLRACE_FOREVER);
    uv_mutex_lock(&s->lock);
    if (waited != MILLRACE_OK)
        slots_cancel_downloads(s);
    slots_open_ahead(s);
    uv_mutex_unlock(&s->lock);
    registry_return_host(d, host);
    return waited != MILLRACE_OK ? waited : queued;
}

static millrace_status access_buffer(const char *verb, host_access a)
{
    buffer *b;
    TRY(transfer_check_host_memory(verb, a.source ? a.source : a.target, a.size));
    TRY(buffer_enter(a.buffer, &b));
    millrace_status status = buffer_check_range(b, a.offset, &a.size);
    if (status != MILLRACE_OK)
        return buffer_leave(b, FAIL(status, "%s: %s", verb, millrace_last_error()));
    if (a.size == 0)
        return buffer_leave(b, MILLRACE_OK);

    device *d = b->device;
    status = wait_for_conflicts(b, &a);
    return device_leave(d, status == MILLRACE_OK ? move_bytes(d, &a) : status);
}

millrace_status millrace_buffer_write(millrace_buffer which, uint64_t offset, const void *data,
                                      uint64_t size)
{
    return access_buffer("write", (host_access){which, offset, size, .source = data});
}

millrace_status millrace_buffer_read(millrace_buffer which, uint64_t offset, void *data,
                                     uint64_t size)
{
    return access_buffer("read", (host_access){which, offset, size, .target = data});
}
