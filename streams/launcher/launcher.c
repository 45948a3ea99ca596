/* Takes a command from a call to a stream's open batch. Read it from launcher_try_queue upwards.
 *
 * An attempt either queues the command whole, or changes nothing and names an obstacle. The
 * launcher then clears the obstacle and tries again. It clears obstacles with no resource locked,
 * and those that involve another stream or a wait with no lock at all. */
#include "streams/launcher/launcher.h"

#include "streams/core/device.h"
#include "streams/core/failure.h"
#include "streams/core/hooks.h"
#include "streams/launcher/checks.h"
#include "streams/launcher/command_list.h"
#include "streams/launcher/counting.h"
#include "streams/launcher/device_copy.h"
#include "streams/launcher/encode.h"
#include "streams/launcher/gating.h"
#include "streams/launcher/sharing.h"
#include "streams/resources/buffer_pool.h"
#include "streams/resources/host_claims.h"

#include <stdlib.h>

/* One try at queueing a command, under the stream's lock. */
typedef struct attempt {
    stream *stream;
    command command;
    runnable_use *use; /* the open batch's entry for what the command runs, if it has one yet */
    bool owns_pin;     /* The attempt has pinned the kernel, and no batch has taken that over. */
    bool declined;     /* The stream's recording or section cannot take the command as it is. */
    bool lacks_twin;   /* The command must run its kernel's shader, which is not loaded yet. */
    bool meets_host;   /* The host is copying to or from one of the command's resources. */
    bool barrier_before_gate;
    unsigned barrier_flags;
    const tracking *barrier_cause; /* why the command needs a barrier; NULL if it needs none */
    obstacle obstacle;
} attempt;

/* ---- Checking ------------------------------------------------------------------------------- */

/* Refuses a command that was bound on another device, and gives the stream its binding storage. */
static inline millrace_status prepare_to_bind(stream *s, const command *c)
{
    if (c->bound_on && c->bound_on != s->device)
        return FAIL_INVALID("it belongs to another device than stream \"%s\"", s->handle.label);
    if (!s->bindings)
        s->bindings = calloc(1, sizeof *s->bindings);
    return s->bindings ? MILLRACE_OK : FAIL_HOST_MEMORY("a command's arguments");
}

/* Finds the kernel or the compiled graph that the command runs. If the open batch already uses it,
 * the batch's pin is enough, and the launch writes to no memory that other threads share. */
static millrace_status find_runnable(attempt *a)
{
    command *c = &a->command;
    slot *open = a->stream->open;
    uint64_t id = c->runs ? 0 : c->launch.kernel.id;
    for (uint32_t i = open ? open->use_count : 0; i-- > 0;) {
        runnable *what = open->uses[i].what;
        if (c->runs ? what == c->runs : id && handle_is(&what->handle, id)) {
            a->use = &open->uses[i];
            c->runs = what;
            return MILLRACE_OK;
        }
    }
    if (c->runs)
        return MILLRACE_OK;
    handle *entry;
    TRY(device_pin_object(a->stream->device, &kernel_table, id, &entry));
    c->runs = (runnable *)entry;
    a->owns_pin = true;
    return MILLRACE_OK;
}

static millrace_status join_section(attempt *a)
{
    command *c = &a->command;
    a->declined = c->kind == COMMAND_GRAPH_LAUNCH;
    if (a->declined || command_only_orders(c))
        return MILLRACE_OK;
    TRY(check_can_be_conditional(c));
    c->condition = &a->stream->condition;
    a->lacks_twin = c->kind == COMMAND_LAUNCH && !program_shader_pipeline(command_program(c));
    return MILLRACE_OK;
}

/* Checks all that needs no resource's lock. Binding checks the rest. */
static millrace_status check(attempt *a)
{
    command *c = &a->command;
    TRY(prepare_to_bind(a->stream, c));
    if (c->kind == COMMAND_LAUNCH || c->kind == COMMAND_GRAPH_LAUNCH)
        TRY(find_runnable(a));
    if (c->kind != COMMAND_LAUNCH)
        return MILLRACE_OK;
    if (!c->bound_on)
        TRY(check_argument_count(c));
    return check_launch_values(c);
}

/* Opens a batch if none is open, and names an obstacle if that batch cannot take the command. */
static millrace_status make_room(attempt *a)
{
    stream *s = a->stream;
    const command *c = &a->command;
    if (!s->open) {
        TRY(slots_open(s, &a->obstacle.ticket));
        if (!s->open) {
            a->obstacle.kind = OBSTACLE_BUSY_SLOT;
            return MILLRACE_OK;
        }
    }
    if (c->condition || c->conditional)
        TRY(gating_reserve(s->device, &s->open->gates, c));
    bool fits = true;
    if (c->runs)
        fits = a->use || s->open->use_count < SLOT_MOST_RUNNABLES;
    else if (c->kind == COMMAND_ACQUIRE)
        TRY(sharing_reserve_acquire(s, c, &fits));
    else if (command_is_staged(c))
        TRY(staging_reserve(s->device, &s->open->staging, command_is_download(c),
                            pitched_size(&c->staged.layout), &fits));
    if (!fits)
        a->obstacle.kind = OBSTACLE_OWN_BATCH;
    return MILLRACE_OK;
}

/* ---- Ordering. The command's resources are locked. ------------------------------------------ */

/* Returns whether one of the command's bindings needs a claim. One that repeats the bytes that the
 * first writes does not, and numeric kernels often have several. */
static inline bool needs_claim(const command *c, const binding *each)
{
    const byte_access *first = &c->bindings[0].access, *own = &each->access;
    bool repeats = own->on == first->on && own != first && first->write &&
                   own->begin == first->begin && own->end == first->end;
    return own->on && !repeats;
}

/* Turns the bindings of a conditional command into its claims, in the stream's own storage. If that
 * fails, nothing stays locked. It is not inlined, so that its caller can be. */
__attribute__((noinline)) static millrace_status widen_claims(stream *s, command *c)
{
    millrace_status status = binding_storage_take(s->bindings, c);
    if (status != MILLRACE_OK)
        command_unlock_resources(s->bindings, c);
    for (size_t i = 0; i < c->binding_count && status == MILLRACE_OK; i++)
        s->bindings->bindings[i].access = gating_claim(c, i);
    return status;
}

/* Binds the command, and makes room for its claims. If that fails, nothing stays locked. */
static inline millrace_status bind_and_reserve(stream *s, command *c)
{
    TRY(command_bind(s->bindings, s->device, c));
    if (c->conditional)
        TRY(widen_claims(s, c));
    millrace_status status = sharing_needs_checks(s->device) ? sharing_check_sides(c) : MILLRACE_OK;
    for (size_t i = 0; i < c->binding_count && status == MILLRACE_OK; i++) {
        if (needs_claim(c, &c->bindings[i]))
            status = tracking_reserve(c->bindings[i].access.on, s);
    }
    if (status != MILLRACE_OK)
        command_unlock_resources(s->bindings, c);
    return status;
}

/* Puts the open batch after another stream's batch, or names the obstacle to that. */
static void follow(attempt *a, ticket earlier, const tracking *cause)
{
    a->obstacle = order_after(a->stream, earlier);
    if (!a->obstacle.kind)
        hook_ordered(a->stream, earlier, cause);
}

/* A conflict with another stream puts this batch after that stream's, as order_after describes. A
 * conflict with this stream needs a barrier, unless there has been one since. */
static void order_access(attempt *a, const byte_access *access)
{
    stream *s = a->stream;
    const tracking *t = access->on;
    for (const claim_set *set = t->sets; set < t->sets + t->count && !a->obstacle.kind; set++) {
        if (set->stream != s) {
            ticket earlier = claims_conflict(set, access);
            if (earlier.stream)
                follow(a, earlier, t);
        } else if (!a->barrier_cause && claims_conflict_since(set, access, stream_epoch(s))) {
            a->barrier_cause = t;
        }
    }
}

/* Makes writes to an indirect launch's grid visible to it. Ordinary barriers leave out the stage
 * that reads grids, which would double their cost. A semaphore wait covers every stage, so only a
 * writer on the same queue needs this. */
static void order_grid(attempt *a, const byte_access *grid)
{
    stream *s = a->stream;
    const tracking *t = grid->on;
    INVARIANT(t);
    for (const claim_set *set = t->sets; set < t->sets + t->count; set++) {
        bool visible = set->stream == s
                           ? claims_conflict_since(set, grid, 1) < s->last_indirect_barrier
                           : atomic_load(&set->stream->queue) != atomic_load(&s->queue);
        if (!visible && claims_conflict(set, grid).stream) {
            a->barrier_flags = GPU_BARRIER_INDIRECT;
            a->barrier_cause = t;
        }
    }
}

/* Decides which waits and which barrier the command needs. */
static void order_command(attempt *a)
{
    const command *c = &a->command;
    if (c->kind == COMMAND_WAIT)
        follow(a, c->earlier, NULL);
    for (size_t i = 0; i < c->binding_count && !a->obstacle.kind; i++) {
        if (needs_claim(c, &c->bindings[i])) {
            order_access(a, &c->bindings[i].access);
            a->meets_host |= c->bindings[i].resource->host_claims != NULL;
        }
    }
    if (c->indirect)
        order_grid(a, &c->bindings[command_argument_count(c)].access);
    else if (command_is_isolated(c))
        a->barrier_cause = NULL;
}

/* A conditional command whose gate is not open needs a barrier after that gate. A gate that is a
 * kernel also needs the barrier that the command would have had, before it. */
static void order_gate(attempt *a)
{
    const command *c = &a->command;
    unsigned flags = gating_barrier(a->stream->open->gates, c);
    a->barrier_before_gate = a->barrier_cause && gating_runs_kernel(flags);
    a->barrier_flags |= flags;
    if (flags && !a->barrier_cause)
        a->barrier_cause = c->bindings[c->binding_count - 1].access.on;
}

/* Adds the command's claims to its resources, where later work will find them. Returns whether the
 * command writes to memory that the host can see. */
static inline bool publish_claims(const attempt *a)
{
    stream *s = a->stream;
    const command *c = &a->command;
    bool for_host = command_is_download(c) || (c->runs && c->runs->writes_by_address);
    if (a->barrier_cause)
        s->last_barrier = stream_epoch(s) + 1;
    if (a->barrier_flags & GPU_BARRIER_INDIRECT)
        s->last_indirect_barrier = s->last_barrier;
    for (const binding *each = c->bindings; each < c->bindings + c->binding_count; each++) {
        if (needs_claim(c, each)) {
            tracking_publish(&each->access, s);
            each->resource->private_to = NULL;
            for_host |= each->access.write && each->resource->memory.mapped;
        }
    }
    return for_host;
}

/* ---- Encoding. Only the stream is locked. --------------------------------------------------- */

/* Waits for the host's copies that began before the command and conflict with it. The batch cannot
 * be submitted meanwhile, because that takes the stream's lock. */
static void await_host_copies(const command *c)
{
    for (const binding *each = c->bindings; each < c->bindings + c->binding_count; each++) {
        if (each->access.on)
            host_claims_await(each->resource, &each->access);
    }
}

/* Counts a launch in the batch's entry for what it runs, and returns its expected time. The first
 * launch makes that entry, which keeps a pin until the batch is complete. */
static float add_use(attempt *a, slot *open)
{
    runnable *what = a->command.runs;
    if (!a->use) {
        if (!a->owns_pin)
            handle_retain(&what->handle);
        a->owns_pin = false;
        a->use = &open->uses[open->use_count++];
        *a->use = (runnable_use){what, atomic_load_explicit(&what->pace, memory_order_relaxed),
                                 .may_skip = what->has_sections};
    }
    float groups = command_groups(&a->command);
    a->use->launches++;
    a->use->groups += groups;
    a->use->may_skip |= a->command.conditional;
    return pacing_launch_cost(a->use->pace, groups);
}

/* Copies an upload into the slot's staging memory, or takes the place for a download there. */
static gpu_descriptor stage(stream *s, const command *c)
{
    staging *st = &s->open->staging;
    if (command_is_upload(c))
        return staging_add_upload(st, c->staged.host, &c->staged.layout);
    if (st->delivery_count == 0) {
        atomic_fetch_add(&s->slots_with_downloads, 1);
        atomic_fetch_add(&s->device->slots_with_downloads, 1);
    }
    return staging_add_download(st, c->staged.host, &c->staged.layout);
}

/* Records what a conditional command's gate needs, and returns what gating_pass does. */
static gpu_descriptor pass_gate(const attempt *a, slot *open)
{
    if (a->barrier_before_gate) {
        gpu_barrier(open->commands, 0);
        a->stream->counters.barriers++;
    }
    return gating_pass(open->gates, open->commands, &a->command);
}

/* Records the command into the open batch's command buffer, behind a barrier if it needs one. */
static void encode_into_batch(attempt *a)
{
    stream *s = a->stream;
    const command *c = &a->command;
    slot *open = s->open;
    gpu_descriptor grid = c->conditional ? pass_gate(a, open) : (gpu_descriptor){0};
    if (a->barrier_cause && !command_is_handover(c)) /* A handover has its own, or needs none. */
        gpu_barrier(open->commands, a->barrier_flags);
    if (open->gates && open->gates->open_count > 0)
        gating_note_writes(open->gates, c);
    if (!command_only_orders(c)) {
        if (c->conditional)
            gating_encode(open->commands, c, grid,
                          command_is_staged(c) ? stage(s, c) : (gpu_descriptor){0});
        else if (command_is_staged(c))
            command_encode_staged(s->device, open->commands, c, stage(s, c));
        else
            command_encode(s->device, open->commands, c);
        open->cost_ns += c->runs ? add_use(a, open) : device_copy_cost(c);
        open->command_count++;
        count_command(&s->counters, c);
        s->counters.barriers += a->barrier_cause != NULL;
        if (command_is_isolated(c))
            s->last_barrier = stream_epoch(s) + 1;
    }
    /* The lock excludes other writers, so this needs no costly atomic addition. */
    atomic_store_explicit(&s->activity,
                          atomic_load_explicit(&s->activity, memory_order_relaxed) + 1,
                          memory_order_relaxed);
    slots_mark_work(s);
}

/* ---- Submitting ----------------------------------------------------------------------------- */

/* Returns whether the device has finished the batch before the open one, or is about to. The first
 * batch after a wait is too small to be worth a slot while the device has other work. */
static bool device_needs_work(stream *s, const slot *open, uint32_t early)
{
    if (open->command_count < early)
        return false;
    const slot *last = slots_get(s, open->serial - 1);
    if (early > 1 && last->state == SLOT_IN_FLIGHT &&
        pacing_ends_soon(last->cost_ns, last->use_count))
        return true;
    return pacing_should_look(open->command_count, early) &&
           ticket_poll((ticket){s, open->serial - 1}) == TICKET_COMPLETE;
}

/* A batch goes when it is full, or early if the device needs work. */
static bool should_submit(stream *s, const slot *open)
{
    if (pacing_is_full(open->command_count, open->cost_ns, s->batch_cap) ||
        staging_is_full(&open->staging) ||
        atomic_load_explicit(&s->submit_requested, memory_order_relaxed))
        return true;
    /* A batch that begins with an acquire is likely to end with a release very soon. */
    if (s->order.external.timeline.native)
        return false;
    uint32_t early = atomic_load_explicit(&s->early_submit_count, memory_order_relaxed);
    if (!device_needs_work(s, open, early))
        return false;
    atomic_store_explicit(&s->early_submit_count, pacing_next_early_count(early, s->batch_cap),
                          memory_order_relaxed);
    return true;
}

/* A batch that stays open is watched by the maintenance thread, in case no further call comes. */
static void submit_if_due(stream *s, const command *c)
{
    if (command_is_handover(c))
        sharing_hand_over(s, c);
    else if (should_submit(s, s->open))
        slots_submit(s);
    else
        wakeup_request(&s->device->wakeup, MAINTENANCE_WATCHING);
}

/* ---- One attempt, and the loop around it ---------------------------------------------------- */

/* Checks a command that will not run, because its grid is empty or its stream has failed. A failed
 * stream's command still publishes its claims, so that the work which depends on it learns of the
 * failure. A handover to or from the application is refused instead, and leaves no trace. */
static millrace_status skip(attempt *a)
{
    stream *s = a->stream;
    bool is_refused = command_is_handover(&a->command) && a->command.handover.with_application;
    TRY(bind_and_reserve(s, &a->command));
    if (!command_is_empty(&a->command) && !is_refused)
        publish_claims(a);
    command_unlock_resources(s->bindings, &a->command);
    return MILLRACE_OK;
}

static millrace_status try_to_queue(attempt *a)
{
    stream *s = a->stream;
    command *c = &a->command;
    TRY(check(a));
    if (stream_is_conditional(s)) {
        TRY(join_section(a));
        if (a->declined || a->lacks_twin)
            return MILLRACE_OK;
    }
    if (s->recording) {
        a->declined = !command_list_can_store(c);
        return a->declined ? MILLRACE_OK : command_list_add(s->recording, s->bindings, c);
    }
    if (command_is_empty(c) || stream_has_failed(s))
        return skip(a);
    TRY(make_room(a));

    /* Binding comes even if there is an obstacle, so that bad input is refused without a wait. */
    TRY(bind_and_reserve(s, c));
    if (!a->obstacle.kind)
        order_command(a);
    if (a->obstacle.kind) {
        command_unlock_resources(s->bindings, c);
        return MILLRACE_OK;
    }
    if (c->conditional)
        order_gate(a);
    s->open->writes_for_host |= publish_claims(a);
    hook_command(s, c, a->barrier_cause);
    command_unlock_resources(s->bindings, c);

    if (a->meets_host)
        await_host_copies(c);
    encode_into_batch(a);
    submit_if_due(s, c);
    return MILLRACE_OK;
}

/* Does what the obstacle calls for, and unlocks the stream. */
static millrace_status clear_obstacle(stream *s, obstacle in_the_way)
{
    if (in_the_way.kind == OBSTACLE_OWN_BATCH) {
        slots_mark_work(s); /* The batch may hold only waits, and have no room for another. */
        slots_submit(s);
        return stream_leave(s, MILLRACE_OK);
    }
    if (in_the_way.kind == OBSTACLE_FAILURE) {
        failure_inherit(s, in_the_way.ticket);
        return stream_leave(s, MILLRACE_OK);
    }
    s->counters.stalls += in_the_way.kind == OBSTACLE_BUSY_SLOT;
    device *d = stream_leave_for_device(s);
    if (in_the_way.kind == OBSTACLE_BUSY_SLOT)
        return device_leave(d, ticket_wait(in_the_way.ticket, MILLRACE_FOREVER));
    ticket_flush(in_the_way.ticket);
    return device_leave(d, MILLRACE_OK);
}

/* Loads the shader of the command's kernel with no lock held. It unlocks the stream, and drops the
 * attempt's pin. */
static millrace_status load_twin(const attempt *a)
{
    kernel *k = (kernel *)a->command.runs;
    if (!a->owns_pin)
        handle_retain(&k->base.handle);
    device *d = stream_leave_for_device(a->stream);
    millrace_status status = kernel_load_twin(k);
    handle_unpin(&k->base.handle);
    return device_leave(d, status);
}

millrace_status launcher_try_queue(millrace_stream which, const command *c, bool *declined)
{
    /* A capture writes the command down, and then calls this function again to queue it. */
    if (hooks_intercept_commands())
        return hook_queue(which, c, declined);
    for (bool reclaimed = false;;) {
        attempt a = {.command = *c};
        TRY(stream_enter(which, &a.stream));
        millrace_status status = try_to_queue(&a);
        if (a.lacks_twin) {
            TRY(load_twin(&a));
            continue;
        }
        if (a.owns_pin)
            handle_unpin(&a.command.runs->handle);

        if (status == MILLRACE_ERROR_OUT_OF_MEMORY && !reclaimed) {
            /* Destroyed buffers and idle staging memory may be in the way: free them, once. */
            device *d = stream_leave_for_device(a.stream);
            TRY(device_leave(d, buffer_pool_reclaim(d)));
            reclaimed = true;
        } else if (status == MILLRACE_OK && a.obstacle.kind) {
            TRY(clear_obstacle(a.stream, a.obstacle));
        } else {
            *declined = a.declined;
            return stream_leave(a.stream, status);
        }
    }
}

millrace_status launcher_check(millrace_stream which, const command *c, const char *verb,
                               uint64_t *first_size)
{
    stream *s;
    command bound = *c;
    TRY(stream_enter(which, &s));
    millrace_status status = prepare_to_bind(s, c);
    if (status == MILLRACE_OK)
        status = command_bind(s->bindings, s->device, &bound);
    if (status == MILLRACE_OK) {
        if (first_size)
            *first_size = bound.descriptors[0].size;
        if (!s->recording && sharing_needs_checks(s->device))
            status = sharing_check_sides(&bound);
        if (status == MILLRACE_OK && stream_is_conditional(s) && sharing_needs_checks(s->device))
            status = sharing_check_uses(&bound, true);
        command_unlock_resources(s->bindings, &bound);
    }
    if (status != MILLRACE_OK && verb)
        status_set_text("%s: %s", verb, millrace_last_error());
    return stream_leave(s, status);
}

void launcher_finish_stream(stream *s)
{
    command_list_free(s->recording);
    s->recording = NULL;
    s->condition = (millrace_arg){0};
    if (s->bindings)
        binding_storage_finish(s->bindings);
    free(s->bindings);
    s->bindings = NULL;
}
