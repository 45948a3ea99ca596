/* Begins and ends traces and profiles, each of which covers the whole process. Ending one first
 * waits for the work that it has seen queued, because that work has no times until it has run. */
#include "streams/debug/trace_session.h"

#include "runtime/base/environment.h"
#include "runtime/base/monitor.h"
#include "streams/debug/trace_batches.h"
#include "streams/trace/file.h"
#include "streams/trace/profile.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>

void trace_collect(device *d)
{
    for (stream *s = registry_first(d); s && !device_is_lost(d); s = s->next) {
        uv_mutex_lock(&s->lock);
        uint64_t completed = atomic_load(&s->progress.completed);
        for (uint64_t serial = s->reaped + 1; serial <= completed; serial++) {
            slot *done = slots_get(s, serial);
            if (done->state == SLOT_IN_FLIGHT && done->serial == serial && done->note_count > 0)
                trace_report_batch(s, done);
        }
        uv_mutex_unlock(&s->lock);
    }
}

/* Waits for every device's work, and reports it to the listener. With a deadline of 0 this submits
 * nothing, and reports only what is complete. */
static void finish_work(unsigned listener, uint64_t deadline)
{
    if (!(atomic_load(&trace_listeners) & listener))
        return;
    for (handle *entry = NULL; (entry = handle_next(&device_table, 0, entry));) {
        if (!handle_pin(entry, atomic_load(&entry->id)))
            continue;
        /* A stream's failure is left for its owner's wait. Work that never ran has no time to
         * report. */
        for (stream *s = registry_first((device *)entry); s; s = s->next) {
            ticket submitted = stream_submitted_ticket(s);
            millrace_status status = ticket_wait(deadline ? stream_flush(s) : submitted, deadline);
            if (status == MILLRACE_ERROR_OUT_OF_MEMORY)
                (listener == TRACE_TO_FILE ? trace_file_note_loss : profile_note_loss)(
                    status, "the driver had no memory to wait with");
        }
        trace_collect((device *)entry);
        handle_unpin(entry);
    }
}

void trace_finish_work(uint64_t deadline)
{
    finish_work(TRACE_TO_FILE, deadline);
}

void trace_end_at_exit(void)
{
    if (process_has_lost_threads() || !(atomic_load(&trace_listeners) & TRACE_TO_FILE))
        return;
    finish_work(TRACE_TO_FILE, 0);
    if (trace_file_close() != MILLRACE_OK)
        /* No call is left that could return the failure. */
        fprintf(stderr, "millrace: %s\n", millrace_last_error());
}

/* This handler ends the trace of a program that opens no device. Otherwise the device's handler
 * does that, before the driver's handlers run. */
static void register_exit_handler(void)
{
    process_watch_forks();
    if (!system_at_exit(trace_end_at_exit))
        log_line(LOG_WARN, "no exit handler could be registered: end the trace before exit");
}

millrace_status millrace_trace_begin(const char *path)
{
    static uv_once_t once = UV_ONCE_INIT;
    TRY(process_check());
    if (!path)
        return FAIL_NULL(path);
    uv_once(&once, register_exit_handler);
    return trace_file_open(path);
}

millrace_status millrace_trace_end(void)
{
    EXIT_GUARD();
    TRY(process_check());
    finish_work(TRACE_TO_FILE, MILLRACE_FOREVER);
    return trace_file_close();
}

static millrace_status begin_at_pattern(const char *pattern)
{
    char path[PATH_SIZE];
    if (!process_expand_path(pattern, path, sizeof path))
        return FAIL(MILLRACE_ERROR_IO, "the path has over %d bytes", PATH_SIZE - 1);
    return millrace_trace_begin(path);
}

millrace_status trace_begin_from_environment(void)
{
    static monitor lock; /* guards `settled` */
    static bool settled;
    TRY(process_check());
    monitor_enter(&lock);
    const environment_value path = environment_get_path("MILLRACE_TRACE");
    bool wanted = !settled && *path.text && !(atomic_load(&trace_listeners) & TRACE_TO_FILE);
    millrace_status status = wanted ? begin_at_pattern(path.text) : MILLRACE_OK;
    settled = status == MILLRACE_OK;
    monitor_leave(&lock);
    return status == MILLRACE_OK ? status
                                 : FAIL(status, "MILLRACE_TRACE: %s", millrace_last_error());
}

millrace_status millrace_profile_begin(void)
{
    TRY(process_check());
    return profile_open();
}

millrace_status millrace_profile_end(const millrace_profile **profile)
{
    EXIT_GUARD();
    if (profile)
        *profile = NULL;
    TRY(process_check());
    finish_work(TRACE_TO_PROFILE, MILLRACE_FOREVER);
    return profile_close(profile);
}
