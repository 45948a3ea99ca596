/* Keeps commands to what shared resources allow, and puts handovers into a batch.
 *
 * A release submits its batch at once, so the serial that the other side waits for is one that the
 * driver has accepted, and will signal. The application's acquire only begins a batch, so a round
 * of acquire, work and release takes a single submission. */
#include "streams/launcher/sharing.h"

#include "streams/launcher/checks.h"

#include <inttypes.h>
#include <stdlib.h>

/* ---- Checks --------------------------------------------------------------------------------- */

/* Images and texel buffers are checked when they are bound, in texel_binding.c. */
static millrace_status check_launch_argument(const command *c, size_t index)
{
    const resource *r = c->bindings[index].resource;
    const parameter *p = command_parameter(c, index);
    if (index == command_argument_count(c))
        return resource_check_use(r, GPU_USE_GRID);
    if (p && command_program(c)->cuda)
        TRY(resource_check_use(r, GPU_USE_ADDRESS));
    bool is_uniform = p && p->resource->kind == MILLRACE_RESOURCE_UNIFORM_BUFFER;
    return is_uniform ? resource_check_use(r, GPU_USE_UNIFORM) : MILLRACE_OK;
}

static millrace_status check_whole_words(const binding *bound)
{
    const resource *r = bound->resource;
    if (r->sharing.wrapped && round_up(bound->access.end, sizeof(uint32_t)) > r->size)
        return FAIL_INVALID("a conditional transfer moves whole words, but wrapped buffer \"%s\" "
                            "ends at byte %" PRIu64 "; wrap a multiple of 4 bytes",
                            r->handle.label, r->size);
    return MILLRACE_OK;
}

static millrace_status check_transfer_argument(const command *c, const binding *bound,
                                               bool in_section)
{
    if (in_section && bound->resource->kind != RESOURCE_IMAGE)
        TRY(check_whole_words(bound));
    /* launcher_check does not say whether the argument will be a source or a target. */
    if (c->kind == COMMAND_CHECK)
        return MILLRACE_OK;
    return resource_check_use(bound->resource,
                              bound->access.write ? GPU_USE_TARGET : GPU_USE_SOURCE);
}

millrace_status sharing_check_uses(const command *c, bool in_section)
{
    for (size_t i = 0; i < c->binding_count; i++) {
        const binding *each = &c->bindings[i];
        if (!each->access.on)
            continue;
        if (c->conditional && i == c->binding_count - 1)
            TRY(resource_check_use(each->resource, GPU_USE_CONDITION));
        else if (c->kind == COMMAND_LAUNCH)
            TRY(blame_kernel(c, check_launch_argument(c, i)));
        else if (command_is_transfer(c) || c->kind == COMMAND_CHECK)
            TRY(check_transfer_argument(c, each, in_section));
    }
    return MILLRACE_OK;
}

millrace_status sharing_check_sides(const command *c)
{
    bool takes = c->kind == COMMAND_ACQUIRE && c->handover.with_application;
    for (const binding *each = c->bindings; each < c->bindings + c->binding_count; each++) {
        const resource *r = each->resource;
        if (takes && !r->sharing.with_application)
            return FAIL_INVALID("Millrace has %s \"%s\" already, so it cannot be acquired",
                                handle_kind_name(r->handle.table->kind), r->handle.label);
        if (!takes && (each->access.on || command_is_handover(c)))
            TRY(resource_check_at_hand(r));
    }
    return MILLRACE_OK;
}

/* ---- Handovers ------------------------------------------------------------------------------ */

/* What a stream's latest acquire took. It needs no holds, because a table's entries are never
 * freed, and the handle tells whether one is still the same resource. */
typedef struct acquired {
    batch_undo undo;
    size_t count, capacity;
    binding bindings[];
} acquired;

/* `taken_in` is the batch that takes the resources from the application, or NULL to give them. */
static void set_side(const binding *bindings, size_t count, const ticket *taken_in)
{
    for (const binding *each = bindings; each < bindings + count; each++) {
        resource *r = each->resource;
        spinlock_take(&r->lock);
        if (handle_is(&r->handle, each->id)) {
            r->sharing.with_application = !taken_in;
            r->sharing.acquired_in = taken_in ? *taken_in : (ticket){0};
        }
        spinlock_release(&r->lock);
    }
}

/* The wait and the barriers were lost with the batch, so the acquire has not happened. Until the
 * failure was cleared, its claims made all work on the resources fail too. */
static void give_back(const batch_undo *undo)
{
    const acquired *lost = (const acquired *)undo;
    set_side(lost->bindings, lost->count, NULL);
}

millrace_status sharing_reserve_acquire(stream *s, const command *c, bool *fits)
{
    /* Its semaphore wait would hold up earlier commands. */
    *fits = s->open->command_count == 0;
    acquired *old = (acquired *)s->undo;
    if (!*fits || !c->handover.with_application || (old && old->capacity >= c->arg_count))
        return MILLRACE_OK;
    acquired *made = calloc(1, sizeof *made + c->arg_count * sizeof(binding));
    if (!made)
        return FAIL_HOST_MEMORY("a handover");
    made->capacity = c->arg_count;
    free(old);
    s->undo = &made->undo;
    return MILLRACE_OK;
}

static void take_from_application(stream *s, const command *c, ticket batch)
{
    acquired *taken = (acquired *)s->undo;
    taken->undo = (batch_undo){batch.serial, give_back};
    taken->count = c->binding_count;
    for (size_t i = 0; i < c->binding_count; i++)
        taken->bindings[i] = c->bindings[i];
    set_side(c->bindings, c->binding_count, &batch);
    /* The handover stands first in its batch, and orders all that follows as a barrier does. */
    s->open->command_count++;
    s->last_barrier = stream_epoch(s) + 1;
    wakeup_request(&s->device->wakeup, MAINTENANCE_WATCHING);
}

/* The application may have mapped its own memory, and read it once it has seen the release. */
static bool has_wrapped_buffer(const command *c)
{
    bool found = false;
    for (const binding *each = c->bindings; each < c->bindings + c->binding_count; each++)
        found |= each->resource->kind != RESOURCE_IMAGE && each->resource->sharing.wrapped;
    return found;
}

void sharing_hand_over(stream *s, const command *c)
{
    ticket batch = stream_open_ticket(s);
    gpu_hand_over(s->open->commands, c->handover.barriers);
    if (c->kind == COMMAND_ACQUIRE)
        s->order.external = c->handover.awaited;
    if (c->kind == COMMAND_ACQUIRE && c->handover.with_application) {
        take_from_application(s, c, batch);
        *c->handover.batch = batch;
        return;
    }
    s->open->writes_for_host |= has_wrapped_buffer(c);
    atomic_fetch_or(&s->progress.timeline_users, TIMELINE_IS_KEPT);
    slots_submit(s);
    if (atomic_load(&s->progress.submitted) != batch.serial)
        return;
    if (c->handover.with_application)
        set_side(c->bindings, c->binding_count, NULL);
    *c->handover.batch = batch;
}
