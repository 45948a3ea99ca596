/* Applies an update to a graph's commands. It adds the old commands to a new list, and makes the
 * changes on the way. So the commands pass the same checks as the first time, and a refused update
 * has changed nothing. */
#include "streams/graph/update.h"

#include "streams/launcher/checks.h"
#include "streams/launcher/texel_binding.h"
#include "streams/resources/image.h"
#include "streams/resources/lifetime.h"
#include "streams/resources/region.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

typedef struct replacement {
    uint64_t recorded;         /* the key for sorting and searching, so it must come first */
    const handle_table *table; /* says whether it replaces a buffer or an image */
    size_t index;              /* in the caller's list */
    binding with;              /* Its resource is held from when it is found. */
    bool used;
} replacement;

typedef struct edit {
    const command_list *old;
    replacement *replacements; /* sorted by `recorded` */
    size_t replacement_count;
    const millrace_push_update **pushes; /* for each launch, its new push values or NULL */
    binding_storage storage;
    command_list *made;
} edit;

static int compare_keys(const void *left, const void *right)
{
    uint64_t one = *(const uint64_t *)left, other = *(const uint64_t *)right;
    return (one > other) - (one < other);
}

static const char *noun_of(const replacement *r)
{
    return handle_kind_name(r->table->kind);
}

static millrace_status blame(const replacement *r, millrace_status status)
{
    if (status == MILLRACE_OK)
        return status;
    return FAIL(status, "%ss[%zu].replacement: %s", noun_of(r), r->index, millrace_last_error());
}

static millrace_status add_replacement(edit *e, const handle_table *table, size_t index,
                                       uint64_t recorded, uint64_t id)
{
    replacement *r = &e->replacements[e->replacement_count++];
    *r = (replacement){.recorded = recorded, .table = table, .index = index};
    if (recorded == 0)
        return FAIL_INVALID("%ss[%zu].recorded is zero", noun_of(r), index);
    resource *with = (resource *)handle_find(table, id);
    if (with)
        spinlock_take(&with->lock);
    millrace_status status = check_resource(e->old->device, table, with, id);
    if (with && status == MILLRACE_OK) {
        resource_hold(with);
        r->with = (binding){.resource = with, .id = id};
    }
    if (with)
        spinlock_release(&with->lock);
    return blame(r, status);
}

static millrace_status read_replacements(edit *e, const millrace_graph_update_desc *update)
{
    for (size_t i = 0; i < update->buffer_count; i++)
        TRY(add_replacement(e, &buffer_table, i, update->buffers[i].recorded.id,
                            update->buffers[i].replacement.id));
    for (size_t i = 0; i < update->image_count; i++)
        TRY(add_replacement(e, &image_table, i, update->images[i].recorded.id,
                            update->images[i].replacement.id));
    qsort(e->replacements, e->replacement_count, sizeof *e->replacements, compare_keys);
    for (const replacement *r = e->replacements + 1; r < e->replacements + e->replacement_count;
         r++) {
        if (r->recorded == r[-1].recorded)
            return FAIL_INVALID("%ss[%zu] and %ss[%zu] replace the same %s", noun_of(r - 1),
                                r[-1].index, noun_of(r), r->index, noun_of(r));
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

/* Points one binding and its descriptor at the replacement. `p` is NULL unless the binding is a
 * kernel's parameter, and `shape` is NULL unless its command has an image. */
static millrace_status replace(const replacement *r, const parameter *p,
                               const millrace_image_info *shape, binding *bound,
                               gpu_descriptor *descriptor)
{
    resource *with = r->with.resource;
    bound->resource = with;
    bound->id = r->with.id;
    bound->held = false;
    if (r->table == &image_table && shape &&
        memcmp(&image_of(with)->shape, shape, sizeof *shape) != 0)
        return FAIL_INVALID("image \"%s\" is %s, but the recorded one is %s", with->handle.label,
                            image_shape_text(&image_of(with)->shape).text,
                            image_shape_text(shape).text);
    if (!bound->access.on)
        return MILLRACE_OK;
    uint64_t size = bound->access.end - bound->access.begin;
    TRY(resource_check_range(with, bound->access.begin, &size));
    bound->access.on = &with->tracking;
    *descriptor = allocation_range(&with->memory, bound->access.begin, size);
    if (!p || !p->has_texels)
        return MILLRACE_OK;
    spinlock_take(&with->lock);
    millrace_status status = texel_binding_describe(with->device, p, bound, true, descriptor);
    spinlock_release(&with->lock);
    return status;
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

static millrace_status add_command(edit *e, const stored_command *old)
{
    command c = old->command;
    TRY(binding_storage_take(&e->storage, &c));
    for (size_t i = 0; i < c.binding_count; i++) {
        replacement *r = bsearch(&old->recorded_ids[i], e->replacements, e->replacement_count,
                                 sizeof *r, compare_keys);
        if (!r || !handle_find(r->table, r->recorded))
            continue;
        r->used = true;
        TRY(blame(r, replace(r, command_parameter(&c, i), old->shapes ? &old->shapes[i] : NULL,
                             &e->storage.bindings[i], &e->storage.descriptors[i])));
    }
    if (c.kind == COMMAND_COPY_IMAGE && c.bindings[0].id == c.bindings[1].id)
        TRY(region_check_apart(c.image_copy.from, c.image_copy.to));
    if (c.kind == COMMAND_COPY)
        TRY(check_copy(&c));
    if (c.kind == COMMAND_LAUNCH && e->pushes[e->made->launch_count]) {
        c.launch.push = e->pushes[e->made->launch_count]->push;
        c.launch.push_size = e->pushes[e->made->launch_count]->push_size;
        TRY(check_launch_values(&c));
    }
    TRY(command_list_add(e->made, &e->storage, &c));
    memcpy(e->made->commands[old->index]->recorded_ids, old->recorded_ids,
           c.binding_count * sizeof *old->recorded_ids);
    return MILLRACE_OK;
}

static millrace_status apply(edit *e, const millrace_graph_update_desc *update)
{
    if (!e->replacements || !e->pushes)
        return FAIL_HOST_MEMORY("a graph's update");
    TRY(read_replacements(e, update));
    TRY(read_pushes(e, update));
    TRY(command_list_create(e->old->device, &e->made));
    for (size_t i = 0; i < e->old->count; i++)
        TRY(add_command(e, e->old->commands[i]));
    for (size_t i = 0; i < e->replacement_count; i++) {
        if (!e->replacements[i].used)
            return FAIL_INVALID("%ss[%zu].recorded is not %s that the recorded calls named",
                                noun_of(&e->replacements[i]), e->replacements[i].index,
                                e->replacements[i].table == &image_table ? "an image" : "a buffer");
    }
    return MILLRACE_OK;
}

millrace_status command_list_update(const command_list *old,
                                    const millrace_graph_update_desc *update, command_list **result)
{
    if (update->buffer_count > 0 && !update->buffers)
        return FAIL_INVALID("`buffers` is NULL");
    if (update->image_count > 0 && !update->images)
        return FAIL_INVALID("`images` is NULL");
    if (update->push_count > 0 && !update->pushes)
        return FAIL_INVALID("`pushes` is NULL");
    edit e = {
        .old = old,
        .replacements =
            calloc(larger(update->buffer_count + update->image_count, 1), sizeof(replacement)),
        .pushes = calloc(old->launch_count + 1, sizeof(const millrace_push_update *)),
    };
    millrace_status status = apply(&e, update);
    for (size_t i = 0; i < e.replacement_count; i++) {
        if (e.replacements[i].with.resource)
            resource_drop_hold(e.replacements[i].with.resource);
    }
    binding_storage_finish(&e.storage);
    free(e.pushes);
    free(e.replacements);
    if (status == MILLRACE_OK)
        *result = e.made;
    else
        command_list_free(e.made);
    return status;
}
