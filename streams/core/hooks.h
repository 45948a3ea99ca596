/* Declares the one seam through which traces, profiles and captures observe the runtime.
 *
 * A hook_... function reports something that is happening, and a reader who is following a launch
 * can skip it. Only hook_queue does more: it passes a command through the capture, which then
 * queues it in the usual way. The functions hooks_intercept_commands and hooks_need_each_command
 * ask whether an observer needs such a detour.
 *
 * While nothing observes, a hook only tests a word that no thread writes. The observers live in
 * streams/debug/, a higher layer, so the hooks reach them through a table. */
#ifndef STREAMS_CORE_HOOKS_H
#define STREAMS_CORE_HOOKS_H

#include "runtime/base/exit_guard.h"
#include "streams/core/slots.h"
#include "streams/trace/calls.h"
#include "streams/trace/clock.h"
#include "streams/trace/file.h"
#include "streams/trace/listeners.h"

struct command;
struct resource;
struct tracking;

/* Each member is described at the hook_... function of the same name. */
typedef struct observers {
    void (*ordered)(stream *s, ticket earlier, const struct tracking *cause);
    void (*command)(stream *s, const struct command *c, const struct tracking *barrier_cause);
    void (*submitting)(stream *s);
    void (*completed)(stream *s, slot *done);
    millrace_status (*queue)(millrace_stream on, const struct command *c, bool *declined);
    void (*created)(struct resource *r);
    void (*event_recorded)(millrace_event which, millrace_stream on);
    void (*event_awaited)(millrace_event which, millrace_stream on);
    void (*written_elsewhere)(void);
    void (*work_lost)(void);
} observers;

/* This is set once, before the first device opens. */
extern const observers *hooks_observers;

/* ---- Public calls and host waits ------------------------------------------------------------ */

void hooks_open_wait(trace_span *span, ticket awaited);

static inline void hooks_close_span(trace_span *span)
{
    if (__builtin_expect(span->start != 0, 0))
        trace_close_span(span);
}

#define HOOK_SPAN(open, what)                                                \
    __attribute__((cleanup(hooks_close_span), unused)) trace_span hook_span; \
    hook_span.start = 0;                                                     \
    if (trace_is_on())                                                       \
    open(&hook_span, what)

/* Reports the rest of the enclosing function as a public call, and guards it against exit. A public
 * function that can reach the driver begins with this or, if traces leave it out, EXIT_GUARD. */
#define HOOK_CALL() \
    EXIT_GUARD();   \
    HOOK_SPAN(trace_open_call, __func__)

/* Reports the rest of the enclosing function as a wait for a batch. No lock may be held. */
#define HOOK_WAIT(awaited) HOOK_SPAN(hooks_open_wait, awaited)

/* The current call is about to wait for the work on this buffer or image. */
static inline void hook_waiting_on(const handle *resource)
{
    if (trace_is_on())
        trace_name_awaited_buffer(resource->label);
}

/* ---- Batches, for traces and profiles. The stream is locked. -------------------------------- */

/* The open batch now follows another stream's batch, because of an access to the resource that
 * `cause` tracks, or because of an event if that is NULL. The command's resources are locked. */
static inline void hook_ordered(stream *s, ticket earlier, const struct tracking *cause)
{
    if (trace_is_on())
        hooks_observers->ordered(s, earlier, cause);
}

/* A command is about to be recorded, behind a barrier unless `barrier_cause` is NULL. The command's
 * resources are locked. */
static inline void hook_command(stream *s, const struct command *c,
                                const struct tracking *barrier_cause)
{
    if (trace_is_on())
        hooks_observers->command(s, c, barrier_cause);
}

/* The open batch is about to be submitted. */
static inline void hook_submitting(stream *s, const slot *open)
{
    if (open->note_count > 0)
        hooks_observers->submitting(s);
}

/* A batch is complete, and its slot is about to be reused. */
static inline void hook_completed(stream *s, slot *done)
{
    if (done->note_count > 0)
        hooks_observers->completed(s, done);
}

/* ---- Commands and objects, for captures. No lock is held. ----------------------------------- */

extern atomic_bool hooks_capture_is_running;

/* A capture sets this while it queues work itself, so that it does not capture that work again. */
extern _Thread_local bool hooks_inside_capture;

/* Returns whether commands must be queued through hook_queue. The host must then also read and
 * write buffers by commands, and not through a mapping. */
static inline bool hooks_intercept_commands(void)
{
    return __builtin_expect(atomic_load_explicit(&hooks_capture_is_running, memory_order_relaxed),
                            0) &&
           !hooks_inside_capture;
}

/* Returns whether an observer needs to see a graph's commands one by one. */
static inline bool hooks_need_each_command(void)
{
    return trace_is_on() || hooks_intercept_commands();
}

/* Takes the place of launcher_try_queue, which the observer calls in its turn. */
static inline millrace_status hook_queue(millrace_stream on, const struct command *c,
                                         bool *declined)
{
    return hooks_observers->queue(on, c, declined);
}

/* A buffer or an image has been given its handle, and nothing has written to it yet. */
static inline void hook_created(struct resource *r)
{
    if (hooks_intercept_commands())
        hooks_observers->created(r);
}

/* A stream has recorded an event. */
static inline void hook_event_recorded(millrace_event which, millrace_stream on)
{
    if (hooks_intercept_commands())
        hooks_observers->event_recorded(which, on);
}

/* A stream has been told to wait for an event. */
static inline void hook_event_awaited(millrace_event which, millrace_stream on)
{
    if (hooks_intercept_commands())
        hooks_observers->event_awaited(which, on);
}

/* Another API or the application may have written to buffers or images. */
static inline void hook_written_elsewhere(void)
{
    if (hooks_intercept_commands())
        hooks_observers->written_elsewhere();
}

/* Work that was queued will not run. Unlike its neighbours, this may be called under any lock. */
static inline void hook_work_lost(void)
{
    hooks_observers->work_lost();
}

#endif
