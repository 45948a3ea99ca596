/* Launches a compiled graph on a stream. Normally that is a single command, which executes the
 * graph's secondary command buffer. A graph that has been split (split.h) is two such commands, of
 * which one runs on another queue.
 *
 * The graph's commands are queued one by one instead in three cases: the graph might run long
 * enough to trip a driver's watchdog, the stream is itself recording a graph, or a trace, a profile
 * or a capture needs to see each kernel. */
#include "streams/core/device.h"
#include "streams/core/failure.h"
#include "streams/core/hooks.h"
#include "streams/graph/split.h"
#include "streams/launcher/device_copy.h"
#include "streams/launcher/launcher.h"

/* The load goes through a variable, because Clang 14 cannot take a member of an atomic load's
 * result. */
static float measured_ns(const _Atomic(pace) *shared)
{
    pace loaded = atomic_load_explicit(shared, memory_order_relaxed);
    return loaded.launch_ns;
}

/* The longest that a graph may run as one command. It is a tenth of the 2 seconds after which the
 * strictest drivers reset a device. */
#define LONGEST_SECONDARY_NS (4.0f * PACING_BUDGET_NS)

/* Returns whether the graph has more launches of unknown length than one batch would be allowed. */
static bool has_many_unmeasured(const compiled_graph *g)
{
    size_t count = 0;
    for (size_t i = 0; i < g->secondary_count; i++) {
        const runnable *runs = g->sorted[i]->command.runs;
        count += runs && measured_ns(&runs->pace) == 0;
    }
    return count > PACING_UNMEASURED_CAP;
}

static float command_cost(const command *c)
{
    if (!c->runs)
        return device_copy_cost(c);
    return pacing_launch_cost(atomic_load_explicit(&c->runs->pace, memory_order_relaxed),
                              command_groups(c));
}

/* Returns whether the graph is short enough to run as one command, and updates its expected time. A
 * measured time is an upper bound, which other work on the device can inflate. So a long one is
 * discarded, and the next launch estimates again from the kernels' own times, which this launch
 * will have measured. */
static bool is_short(compiled_graph *g)
{
    float measured = measured_ns(&g->base.pace);
    if (measured > 0 && measured <= LONGEST_SECONDARY_NS)
        return true;
    float estimate = 0;
    for (size_t i = 0; i < g->secondary_count; i++)
        estimate += command_cost(&g->sorted[i]->command);
    bool trusted = measured == 0 && estimate <= LONGEST_SECONDARY_NS && !has_many_unmeasured(g);
    pace expected = {trusted ? estimate : 0, 1};
    atomic_store_explicit(&g->base.pace, expected, memory_order_relaxed);
    return trusted;
}

/* Handles running out of memory part of the way through a graph. The launch cannot be refused any
 * more, because a caller who repeated it would run its start twice. So the stream fails, and takes
 * this command and the rest as work that it skips. */
static millrace_status skip_from(millrace_stream on, const command *c)
{
    stream *s;
    TRY(stream_enter(on, &s));
    if (s->recording)
        return stream_leave(s, MILLRACE_ERROR_OUT_OF_MEMORY);
    failure_interrupt(s);
    TRY(stream_leave(s, MILLRACE_OK));
    bool declined;
    return launcher_try_queue(on, c, &declined);
}

static millrace_status queue_one_by_one(millrace_stream on, stored_command *const *commands,
                                        size_t first, size_t end)
{
    for (size_t i = first; i < end; i++) {
        const command *c = &commands[i]->command;
        millrace_status status = launcher_queue(on, c);
        TRY(status == MILLRACE_ERROR_OUT_OF_MEMORY && i > 0 ? skip_from(on, c) : status);
    }
    return MILLRACE_OK;
}

/* Queues the graph's commands singly, after checking that all its resources are still alive. */
static millrace_status launch_one_by_one(const compiled_graph *g, millrace_stream on,
                                         const command *whole)
{
    bool nested;
    TRY(launcher_check(on, whole, NULL, NULL));
    TRY(millrace_stream_is_recording(on, &nested));
    /* An outer graph gets them in the order of their calls, by which its updates count launches. */
    return nested ? queue_one_by_one(on, g->list->commands, 0, g->list->count)
                  : queue_one_by_one(on, g->sorted, 0, g->sorted_count);
}

static command as_one_command(compiled_graph *g)
{
    return (command){COMMAND_GRAPH_LAUNCH,    .graph = {g->secondary, &g->counters},
                     .bound_on = g->device,   .runs = &g->base,
                     .bindings = g->accesses, .binding_count = g->access_count};
}

/* Submits the second half on a side stream, behind all the work that `s` has so far. Returns its
 * ticket, or one for no work if that could not be done. */
static ticket fork_half(compiled_graph *half, stream *s)
{
    side_stream *side = side_stream_borrow(s);
    if (!side)
        return (ticket){0};
    command fork = {COMMAND_WAIT, .earlier = stream_flush(s)}, work = as_one_command(half);
    bool queued = launcher_queue(side->handle, &fork) == MILLRACE_OK &&
                  launcher_queue(side->handle, &work) == MILLRACE_OK;
    ticket done = side_stream_return(side);
    return queued ? done : (ticket){0};
}

/* Starts the graph's second half on another queue, if it has halves and the stream can use them.
 * Otherwise `forked` stays a ticket for no work, and nothing has been queued. */
static millrace_status try_to_fork(compiled_graph *g, millrace_stream on, const command *whole,
                                   ticket *forked)
{
    if (!split_is_possible(g))
        return MILLRACE_OK;
    stream *s;
    TRY(launcher_check(on, whole, NULL, NULL));
    TRY(stream_enter(on, &s));
    bool suits = !s->recording && !stream_has_failed(s);
    device *d = stream_leave_for_device(s);
    if (suits && split_if_due(g) && is_short(g->halves[0]) && is_short(g->halves[1]))
        *forked = fork_half(g->halves[1], s);
    return device_leave(d, MILLRACE_OK);
}

/* Queues the first half, and has the stream's later work and its waits follow the second. */
static millrace_status finish_fork(compiled_graph *half, millrace_stream on, ticket forked)
{
    command work = as_one_command(half), join = {COMMAND_WAIT, .earlier = forked};
    bool declined = false;
    millrace_status status = launcher_try_queue(on, &work, &declined);
    TRY(status == MILLRACE_ERROR_OUT_OF_MEMORY ? skip_from(on, &work) : status);
    if (declined)
        return FAIL_INVALID("another thread began to record on the stream during the launch");
    status = launcher_queue(on, &join);
    return status == MILLRACE_ERROR_OUT_OF_MEMORY ? skip_from(on, &join) : status;
}

millrace_status compiled_graph_launch(compiled_graph *g, millrace_stream on)
{
    command whole = as_one_command(g);
    if (g->secondary_count == 0 || hooks_need_each_command() || !is_short(g))
        return launch_one_by_one(g, on, &whole);
    ticket forked = {0};
    bool declined = false;
    TRY(try_to_fork(g, on, &whole, &forked));
    TRY(forked.stream ? finish_fork(g->halves[0], on, forked)
                      : launcher_try_queue(on, &whole, &declined));
    if (declined)
        return launch_one_by_one(g, on, &whole);
    /* Only the trailing downloads are left. */
    return queue_one_by_one(on, g->sorted, g->secondary_count, g->sorted_count);
}
