/* Brings the devices that are still open to rest when the program exits. Nothing is freed. */
#include "streams/device_exit.h"

#include "streams/debug/trace_session.h"
#include "streams/maintenance.h"
#include "streams/sync/callback_thread.h"

/* Waits for the work that has been submitted, which a driver may be compiling on a thread of its
 * own. Open batches are left out, unless a trace needs their times. */
static bool await_work(uint64_t deadline)
{
    bool ended = true;
    trace_finish_work(deadline);
    for (handle *entry = NULL; (entry = handle_next(&device_table, 0, entry));) {
        if (!handle_pin(entry, atomic_load(&entry->id)))
            continue;
        for (stream *s = registry_first((device *)entry); s; s = s->next) {
            ticket last = stream_submitted_ticket(s);
            ended &= ticket_peek(last) == TICKET_COMPLETE ||
                     ticket_sleep(last, deadline) != MILLRACE_NOT_READY;
        }
        handle_unpin(entry);
    }
    return ended;
}

/* The exit guard only holds threads back for a while, since the program's own exit handlers may
 * still need them. This handler takes the library out of the driver for good. It runs before the
 * driver's handlers, because it is registered after them. */
static void park_threads(void)
{
    if (process_has_lost_threads())
        return;
    exit_guard_set_work_waiter(NULL);
    callback_thread_park_all();
    maintenance_park_all();
    trace_end_at_exit();
}

void device_exit_register(void)
{
    exit_guard_set_work_waiter(await_work);
    if (!system_at_exit(park_threads))
        log_line(LOG_WARN, "no exit handler could be registered: close devices before exit");
}
