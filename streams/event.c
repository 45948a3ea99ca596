/* Recording an event ends the stream's batch, so that the event does not wait for later work. */
#include "streams/event.h"

#include "runtime/desc.h"
#include "streams/device.h"
#include "streams/launcher.h"

typedef struct event {
    handle handle;
    device *device;
    spinlock lock; /* guards `marked` */
    ticket marked;
} event;

static void release(void *entry)
{
    device_forget(((event *)entry)->device);
}

handle_table event_table = {
    .kind = HANDLE_EVENT, .entry_size = HANDLE_ENTRY_SIZE(event), .release = release};

static millrace_status read_mark(const device *d, millrace_event which, ticket *marked)
{
    handle *entry;
    TRY(device_pin_object(d, &event_table, which.id, &entry));
    event *e = (event *)entry;
    spinlock_take(&e->lock);
    *marked = e->marked;
    spinlock_release(&e->lock);
    handle_unpin(entry);
    return MILLRACE_OK;
}

millrace_status millrace_event_create(millrace_device which, const millrace_event_desc *desc,
                                      millrace_event *result)
{
    millrace_event_desc given;
    device *d;
    handle *entry;
    if (!result)
        return FAIL_NULL(event);
    *result = (millrace_event){0};
    TRY(DESC_READ(millrace_event_desc, desc, &given));
    TRY(device_enter(which.id, &d));
    millrace_status status = handle_take(&event_table, &entry);
    if (status == MILLRACE_OK) {
        event *e = (event *)entry;
        e->device = d;
        e->marked = (ticket){0};
        handle_set_label(entry, given.label);
        result->id = device_adopt(d, entry);
    }
    return device_leave(d, status);
}

millrace_status millrace_event_record(millrace_event which, millrace_stream on)
{
    stream *s;
    handle *entry;
    TRY(stream_enter(on, &s));
    millrace_status status = device_pin_object(s->device, &event_table, which.id, &entry);
    if (status == MILLRACE_OK) {
        event *e = (event *)entry;
        slots_submit(s);
        spinlock_take(&e->lock);
        e->marked = stream_last_ticket(s);
        spinlock_release(&e->lock);
        handle_unpin(entry);
    }
    return stream_leave(s, status);
}

millrace_status millrace_event_wait(millrace_event which, uint64_t timeout_ns)
{
    uint64_t deadline = ticket_deadline(timeout_ns);
    handle *entry;
    device *d;
    ticket marked;
    TRY(device_enter_owner(&event_table, which.id, &entry, &d));
    millrace_status status = read_mark(d, which, &marked);
    if (status == MILLRACE_OK)
        status = ticket_synchronize(marked, deadline);
    return device_leave(d, status);
}

millrace_status millrace_stream_wait_event(millrace_stream on, millrace_event which)
{
    stream *s;
    command wait = {.kind = COMMAND_WAIT};
    TRY(stream_enter(on, &s));
    millrace_status status = read_mark(s->device, which, &wait.earlier);
    bool needed = status == MILLRACE_OK && wait.earlier.stream != s &&
                  ticket_peek(wait.earlier) != TICKET_COMPLETE;
    TRY(stream_leave(s, status));
    return needed ? launcher_queue(on, &wait) : MILLRACE_OK;
}

millrace_status millrace_event_destroy(millrace_event which)
{
    return device_destroy_object(&event_table, which.id);
}
