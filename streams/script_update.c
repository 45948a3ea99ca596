/* An update adds the old steps to a new script, with its changes made on the way. So they pass the
 * same checks as the first time, and a refusal has touched nothing. */
#include "streams/script.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

typedef struct replacement {
    uint64_t recorded; /* first: it is the key */
    size_t index;      /* in the caller's list */
    binding with;      /* its buffer is kept, once it is found */
    bool used;
} replacement;

typedef struct edit {
    const script *old;
    replacement *replacements; /* by `recorded` */
    size_t replacement_count;
    const millrace_push_update **pushes; /* by launch */
    binder room;
    script *made;
} edit;

static int compare_keys(const void *left, const void *right)
{
    uint64_t one = *(const uint64_t *)left, other = *(const uint64_t *)right;
    return (one > other) - (one < other);
}

static millrace_status find_replacement(const device *d, uint64_t id, replacement *r)
{
    buffer *b = (buffer *)handle_find(&buffer_table, id);
    if (b)
        spinlock_take(&b->lock);
    millrace_status status = command_check_buffer(d, b, id);
    if (b && status == MILLRACE_OK) {
        buffer_keep(b);
        r->with = (binding){.buffer = b, .id = id};
    }
    if (b)
        spinlock_release(&b->lock);
    if (status != MILLRACE_OK)
        return FAIL(status, "buffers[%zu].replacement: %s", r->index, millrace_last_error());
    return MILLRACE_OK;
}

static millrace_status read_buffers(edit *e, const millrace_graph_update_desc *update)
{
    for (size_t i = 0; i < update->buffer_count; i++) {
        replacement *r = &e->replacements[e->replacement_count++];
        *r = (replacement){.recorded = update->buffers[i].recorded.id, .index = i};
        if (r->recorded == 0)
            return FAIL_INVALID("buffers[%zu].recorded is zero", i);
        TRY(find_replacement(e->old->device, update->buffers[i].replacement.id, r));
    }
    qsort(e->replacements, e->replacement_count, sizeof *e->replacements, compare_keys);
    for (size_t i = 1; i < e->replacement_count; i++) {
        if (e->replacements[i].recorded == e->replacements[i - 1].recorded)
            return FAIL_INVALID("buffers[%zu] and buffers[%zu] replace the same buffer",
                                e->replacements[i - 1].index, e->replacements[i].index);
    }
    return MILLRACE_OK;
}

static millrace_status read_pushes(edit *e, const millrace_graph_update_desc *update)
{
    for (size_t i = 0; i < update->push_count; i++) {
        size_t launch = update->pushes[i].launch;
        if (launch >= e->old->launch_count)
            return FAIL(MILLRACE_ERROR_OUT_OF_RANGE,
                        "pushes[%zu] is for launch %zu, but the graph has %zu, counted from 0", i,
                        launch, e->old->launch_count);
        if (e->pushes[launch])
            return FAIL_INVALID("pushes[%zu] is the second for launch %zu", i, launch);
        e->pushes[launch] = &update->pushes[i];
    }
    return MILLRACE_OK;
}

static millrace_status replace(replacement *r, binding *bound, gpu_descriptor *descriptor)
{
    buffer *b = r->with.buffer;
    byte_access access = bound->access;
    r->used = true;
    *bound = r->with;
    if (!access.on)
        return MILLRACE_OK;
    uint64_t size = access.end - access.begin;
    millrace_status status = buffer_check_range(b, access.begin, &size);
    if (status != MILLRACE_OK)
        return FAIL(status, "buffers[%zu].replacement: %s", r->index, millrace_last_error());
    bound->access = (byte_access){&b->tracking, access.begin, access.end, access.write};
    *descriptor = allocation_range(&b->memory, access.begin, size);
    return MILLRACE_OK;
}

static millrace_status check_copy(const command *c)
{
    const byte_access *to = &c->bindings[0].access, *from = &c->bindings[1].access;
    if (to->on == from->on && to->begin < from->end && from->begin < to->end)
        return FAIL_INVALID("a copy's %" PRIu64 " bytes at offsets %" PRIu64 " and %" PRIu64
                            " would overlap in one buffer",
                            to->end - to->begin, from->begin, to->begin);
    return MILLRACE_OK;
}

static millrace_status add_step(edit *e, const step *old)
{
    command c = old->command;
    TRY(binder_reserve(&e->room, c.binding_count));
    c.bindings = memcpy(e->room.bindings, c.bindings, c.binding_count * sizeof *c.bindings);
    c.descriptors =
        memcpy(e->room.descriptors, c.descriptors, c.binding_count * sizeof *c.descriptors);
    for (size_t i = 0; i < c.binding_count; i++) {
        replacement *r = bsearch(&old->recorded_ids[i], e->replacements, e->replacement_count,
                                 sizeof *r, compare_keys);
        if (r)
            TRY(replace(r, &e->room.bindings[i], &e->room.descriptors[i]));
    }
    if (c.kind == COMMAND_COPY)
        TRY(check_copy(&c));
    if (c.kind == COMMAND_LAUNCH && e->pushes[e->made->launch_count]) {
        c.data = e->pushes[e->made->launch_count]->push;
        c.data_size = e->pushes[e->made->launch_count]->push_size;
        TRY(command_check_values(&c));
    }
    TRY(script_add(e->made, &e->room, &c));
    memcpy(e->made->steps[old->index]->recorded_ids, old->recorded_ids,
           c.binding_count * sizeof *old->recorded_ids);
    return MILLRACE_OK;
}

static millrace_status apply(edit *e, const millrace_graph_update_desc *update)
{
    if (!e->replacements || !e->pushes)
        return FAIL_HOST_MEMORY("a graph's update");
    TRY(read_buffers(e, update));
    TRY(read_pushes(e, update));
    TRY(script_create(e->old->device, &e->made));
    for (size_t i = 0; i < e->old->step_count; i++)
        TRY(add_step(e, e->old->steps[i]));
    for (size_t i = 0; i < e->replacement_count; i++) {
        if (!e->replacements[i].used)
            return FAIL_INVALID(
                "buffers[%zu].recorded is not a buffer that the recorded calls named",
                e->replacements[i].index);
    }
    return MILLRACE_OK;
}

millrace_status script_update(const script *old, const millrace_graph_update_desc *update,
                              script **result)
{
    if (update->buffer_count > 0 && !update->buffers)
        return FAIL_INVALID("`buffers` is NULL");
    if (update->push_count > 0 && !update->pushes)
        return FAIL_INVALID("`pushes` is NULL");
    edit e = {
        .old = old,
        .replacements = calloc(larger(update->buffer_count, 1), sizeof(replacement)),
        .pushes = calloc(old->launch_count + 1, sizeof(const millrace_push_update *)),
    };
    millrace_status status = apply(&e, update);
    for (size_t i = 0; i < e.replacement_count; i++) {
        if (e.replacements[i].with.buffer)
            buffer_let_go(e.replacements[i].with.buffer);
    }
    binder_finish(&e.room);
    free(e.pushes);
    free(e.replacements);
    if (status == MILLRACE_OK)
        *result = e.made;
    else
        script_free(e.made);
    return status;
}
