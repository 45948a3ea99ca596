/* An attempt either queues the command whole or changes nothing and names an obstacle. Obstacles
 * are cleared with no buffer locked, and those of other streams with no lock at all. */
#include "streams/launcher.h"

#include "streams/device.h"
#include "streams/failure.h"

#include <string.h>

typedef struct attempt {
    stream *stream;
    const command *command;
    kernel *kernel;
    slot_use *use; /* the kernel's in the open batch, if it has one */
    bool owns_pin; /* on the kernel */
    bool barrier;  /* it conflicts with the stream's window */
    obstacle obstacle;
} attempt;

static millrace_status find_kernel(attempt *a)
{
    slot *open = a->stream->open;
    uint64_t id = a->command->kernel.id;
    for (uint32_t i = open && id ? open->use_count : 0; i-- > 0;) {
        if (handle_is(&open->uses[i].what->handle, id)) {
            a->use = &open->uses[i];
            a->kernel = (kernel *)a->use->what;
            return MILLRACE_OK;
        }
    }
    handle *entry;
    TRY(device_pin_object(a->stream->device, &kernel_table, id, &entry));
    a->kernel = (kernel *)entry;
    a->owns_pin = true;
    return MILLRACE_OK;
}

/* Sees to it that the open batch can take the command, or notes what is in the way. */
static millrace_status make_room(attempt *a)
{
    stream *s = a->stream;
    const command *c = a->command;
    if (!s->open) {
        TRY(slots_open(s, &a->obstacle.ticket));
        if (!s->open) {
            a->obstacle.kind = OBSTACLE_BUSY_SLOT;
            return MILLRACE_OK;
        }
    }
    millrace_status status = MILLRACE_OK;
    if (a->owns_pin && s->open->use_count == SLOT_MOST_USES)
        status = MILLRACE_NOT_READY;
    else if (c->kind == COMMAND_UPLOAD || c->kind == COMMAND_DOWNLOAD)
        status = staging_reserve(s->device, &s->open->staging, c->kind == COMMAND_DOWNLOAD,
                                 c->args[0].size);
    if (status != MILLRACE_NOT_READY)
        return status;
    a->obstacle.kind = OBSTACLE_OWN_BATCH;
    return MILLRACE_OK;
}

static void order_access(attempt *a, const byte_access *access)
{
    stream *s = a->stream;
    const tracking *t = access->on;
    for (const claim *c = t->claims; c < t->claims + t->count && !a->obstacle.kind; c++) {
        if (!claim_conflicts(c, access))
            continue;
        if (c->ticket.stream != s)
            a->obstacle = order_after(s, c->ticket);
        else if (!a->barrier && c->window == s->window->number)
            a->barrier = window_conflicts(s->window, access);
    }
}

static void order_command(attempt *a)
{
    if (a->command->kind == COMMAND_WAIT)
        a->obstacle = order_after(a->stream, a->command->earlier);
    for (size_t i = 0; i < a->command->arg_count && !a->obstacle.kind; i++) {
        if (a->stream->bindings[i].access.on)
            order_access(a, &a->stream->bindings[i].access);
    }
}

static void publish(const attempt *a)
{
    stream *s = a->stream;
    ticket open = stream_open_ticket(s);
    if (a->barrier)
        window_restart(s->window);
    for (size_t i = 0; i < a->command->arg_count; i++) {
        const byte_access *access = &s->bindings[i].access;
        if (access->on) {
            tracking_publish(access, open, s->window->number);
            window_add(s->window, access);
        }
    }
}

static float record_launch(attempt *a, slot *open)
{
    const command *c = a->command;
    if (a->owns_pin) {
        a->use = &open->uses[open->use_count++];
        *a->use =
            (slot_use){&a->kernel->base,
                       atomic_load_explicit(&a->kernel->base.pace, memory_order_relaxed), 0, 0};
        a->owns_pin = false;
    }
    float groups = (float)c->groups.x * (float)c->groups.y * (float)c->groups.z;
    a->use->launches++;
    a->use->groups += groups;
    gpu_dispatch(open->commands, a->kernel->program.pipeline, a->stream->descriptors, c->data,
                 c->groups);
    return pacing_launch_cost(a->use->pace, groups);
}

static float record_transfer(stream *s, const command *c, slot *open)
{
    gpu_descriptor range = s->descriptors[0];
    if (c->kind == COMMAND_COPY) {
        gpu_copy(open->commands, range, s->descriptors[1]);
    } else if (c->kind == COMMAND_FILL) {
        uint32_t word;
        memcpy(&word, c->data, sizeof word);
        gpu_fill(open->commands, range, word);
    } else if (c->kind == COMMAND_UPLOAD) {
        gpu_copy(open->commands, range, staging_add_upload(&open->staging, c->data, range.size));
    } else {
        if (open->staging.delivery_count == 0) {
            atomic_fetch_add(&s->slots_with_downloads, 1);
            atomic_fetch_add(&s->device->slots_with_downloads, 1);
        }
        gpu_copy(open->commands, staging_add_download(&open->staging, c->target, range.size),
                 range);
    }
    return pacing_transfer_cost(range.size);
}

static bool should_submit(stream *s, const slot *open)
{
    if (pacing_is_full(open->command_count, open->cost_ns, s->batch_cap) ||
        staging_is_full(&open->staging) || atomic_load_explicit(&s->overdue, memory_order_relaxed))
        return true;
    uint32_t early_count = atomic_load_explicit(&s->early_count, memory_order_relaxed);
    if (!pacing_should_look(open->command_count, early_count) ||
        ticket_poll((ticket){s, open->serial - 1}) != TICKET_COMPLETE)
        return false;
    atomic_store_explicit(&s->early_count, pacing_next_early_count(early_count, s->batch_cap),
                          memory_order_relaxed);
    return true;
}

static void record(attempt *a)
{
    stream *s = a->stream;
    const command *c = a->command;
    slot *open = s->open;
    if (a->barrier)
        gpu_barrier(open->commands, 0);
    if (c->kind != COMMAND_WAIT) {
        open->cost_ns +=
            c->kind == COMMAND_LAUNCH ? record_launch(a, open) : record_transfer(s, c, open);
        open->command_count++;
    }
    atomic_store_explicit(&s->activity,
                          atomic_load_explicit(&s->activity, memory_order_relaxed) + 1,
                          memory_order_relaxed);
    slots_mark_work(s);
    if (should_submit(s, open))
        slots_submit(s);
    else
        custodian_request(&s->device->custodian, CUSTODIAN_WATCHING);
}

static millrace_status try_to_queue(attempt *a)
{
    stream *s = a->stream;
    const command *c = a->command;
    if (c->kind == COMMAND_LAUNCH) {
        TRY(find_kernel(a));
        TRY(command_check_launch(c, a->kernel));
    }
    bool empty = command_is_empty_launch(c);
    bool runs = !empty && !stream_has_failed(s);
    if (runs)
        TRY(make_room(a));

    /* Even with an obstacle in the way, so that bad input is refused without a wait. */
    TRY(command_bind(s, c, a->kernel));
    if (runs && !a->obstacle.kind)
        order_command(a);
    if (!empty && !a->obstacle.kind)
        publish(a);
    command_unlock_buffers(s, c->arg_count);

    if (runs && !a->obstacle.kind)
        record(a);
    return MILLRACE_OK;
}

/* Unlocks the stream. */
static millrace_status clear_obstacle(stream *s, obstacle in_the_way)
{
    if (in_the_way.kind == OBSTACLE_OWN_BATCH) {
        slots_mark_work(s); /* it may have nothing but waits, too many to take another */
        slots_submit(s);
        return stream_leave(s, MILLRACE_OK);
    }
    if (in_the_way.kind == OBSTACLE_FAILURE) {
        failure_inherit(s, in_the_way.ticket);
        return stream_leave(s, MILLRACE_OK);
    }
    device *d = stream_leave_for_device(s);
    if (in_the_way.kind == OBSTACLE_BUSY_SLOT)
        return device_leave(d, ticket_wait(in_the_way.ticket, MILLRACE_FOREVER));
    ticket_flush(in_the_way.ticket);
    return device_leave(d, MILLRACE_OK);
}

millrace_status launcher_queue(millrace_stream which, const command *c)
{
    for (bool reclaimed = false;;) {
        attempt a = {.command = c};
        TRY(stream_enter(which, &a.stream));
        millrace_status status = try_to_queue(&a);
        if (a.owns_pin)
            handle_unpin(&a.kernel->base.handle);

        if (status == MILLRACE_ERROR_OUT_OF_MEMORY && !reclaimed) {
            device *d = stream_leave_for_device(a.stream);
            TRY(device_leave(d, ledger_reclaim(d)));
            reclaimed = true;
        } else if (status == MILLRACE_OK && a.obstacle.kind) {
            TRY(clear_obstacle(a.stream, a.obstacle));
        } else {
            return stream_leave(a.stream, status);
        }
    }
}

millrace_status millrace_launch(millrace_stream which, millrace_kernel kernel, millrace_grid groups,
                                const millrace_arg *args, size_t arg_count, const void *push,
                                size_t push_size)
{
    command launch = {COMMAND_LAUNCH,        groups, kernel, args, arg_count, push,
                      .data_size = push_size};
    return launcher_queue(which, &launch);
}

millrace_arg millrace_whole(millrace_buffer which)
{
    return (millrace_arg){.buffer = which, .size = MILLRACE_WHOLE};
}

millrace_arg millrace_slice(millrace_buffer which, uint64_t offset, uint64_t size)
{
    return (millrace_arg){.buffer = which, .offset = offset, .size = size};
}
