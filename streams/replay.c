/* A replay is one command. Where that could near a driver's watchdog, the stream is itself
 * recording, or a trace or a profile is to see its kernels, its steps are queued one by one
 * instead. */
#include "streams/launcher.h"
#include "streams/mover.h"
#include "streams/recording.h"
#include "streams/trace/trace.h"

/* By way of a variable: Clang 14 cannot take a member of an atomic load's result. */
static float measured_ns(const _Atomic(pace) *shared)
{
    pace loaded = atomic_load_explicit(shared, memory_order_relaxed);
    return loaded.launch_ns;
}

/* A tenth of the 2 seconds after which the strictest drivers reset a device. */
#define LONGEST_REPLAY_NS (4.0f * PACING_BUDGET_NS)

/* Kernels of unknown length get no more room in a replay than in a batch. */
static bool has_many_unmeasured(const recording *r)
{
    size_t count = 0;
    for (size_t i = 0; i < r->bundled_count; i++) {
        const runnable *runs = r->sorted[i]->command.runs;
        count += runs && measured_ns(&runs->pace) == 0;
    }
    return count > PACING_UNMEASURED_CAP;
}

static float step_cost(const command *c)
{
    if (!c->runs)
        return mover_cost(c);
    return pacing_launch_cost(atomic_load_explicit(&c->runs->pace, memory_order_relaxed),
                              command_groups(c));
}

/* A measured time is an upper bound, which a neighbour's work can inflate. So a long one is checked
 * against the kernels' own times, which replays by steps keep fresh. */
static bool is_short(recording *r)
{
    float measured = measured_ns(&r->base.pace);
    if (measured > 0 && measured <= LONGEST_REPLAY_NS)
        return true;
    float estimate = 0;
    for (size_t i = 0; i < r->bundled_count; i++)
        estimate += step_cost(&r->sorted[i]->command);
    bool trusted = measured == 0 && estimate <= LONGEST_REPLAY_NS && !has_many_unmeasured(r);
    pace expected = {trusted ? estimate : 0, 1};
    atomic_store_explicit(&r->base.pace, expected, memory_order_relaxed);
    return trusted;
}

static millrace_status queue_steps(millrace_stream on, step *const *steps, size_t count)
{
    for (size_t i = 0; i < count; i++)
        TRY(launcher_queue(on, &steps[i]->command));
    return MILLRACE_OK;
}

millrace_status recording_replay(recording *r, millrace_stream on)
{
    command whole = {COMMAND_REPLAY,
                     .groups = {1, 1, 1},
                     .bundle = r->bundle,
                     .bound_on = r->device,
                     .runs = &r->base,
                     .bindings = r->accesses,
                     .binding_count = r->access_count};
    millrace_status status = r->bundled_count > 0 && !trace_is_on() && is_short(r)
                                 ? launcher_queue(on, &whole)
                                 : MILLRACE_NOT_READY;
    if (status != MILLRACE_NOT_READY) {
        TRY(status);
        return queue_steps(on, r->sorted + r->bundled_count, r->sorted_count - r->bundled_count);
    }

    bool nested;
    whole.kind = COMMAND_CHECK;
    TRY(launcher_queue(on, &whole));
    TRY(millrace_stream_is_recording(on, &nested));
    /* The other graph counts its launches in the order of the calls. */
    return nested ? queue_steps(on, r->script->steps, r->script->step_count)
                  : queue_steps(on, r->sorted, r->sorted_count);
}
