/* Stores bound commands for a graph. Each binding has its own hold on its resource, so a list needs
 * no separate table of resources. */
#include "streams/launcher/command_list.h"

#include "streams/resources/image.h"
#include "streams/resources/lifetime.h"

#include <stdlib.h>
#include <string.h>

millrace_status command_list_create(device *d, command_list **result)
{
    *result = calloc(1, sizeof **result);
    if (!*result)
        return FAIL_HOST_MEMORY("a graph");
    (*result)->device = d;
    return MILLRACE_OK;
}

static void forget_buffers(command_list *list)
{
    for (size_t i = 0; i < list->buffer_count; i++) {
        resource *r = list->buffers[i].resource;
        if (!r)
            continue;
        spinlock_take(&r->lock);
        r->private_to = NULL;
        spinlock_release(&r->lock);
        resource_drop_hold(r);
    }
    free(list->buffers);
    list->buffers = NULL;
    list->buffer_count = 0;
}

void command_list_free(command_list *list)
{
    if (!list)
        return;
    forget_buffers(list);
    for (size_t i = 0; i < list->count; i++) {
        const command *c = &list->commands[i]->command;
        for (const binding *each = c->bindings; each < c->bindings + c->binding_count; each++) {
            if (each->resource && (!list->closed || each->held))
                resource_drop_hold(each->resource);
        }
        if (c->runs)
            handle_unpin(&c->runs->handle);
        free(list->commands[i]);
    }
    free(list->commands);
    free(list);
}

static millrace_status make_room(command_list *list)
{
    if (list->count < list->capacity)
        return MILLRACE_OK;
    stored_command **commands =
        realloc(list->commands, (2 * list->capacity + 16) * sizeof(stored_command *));
    if (!commands)
        return FAIL_HOST_MEMORY("a graph's commands");
    list->commands = commands;
    list->capacity = 2 * list->capacity + 16;
    return MILLRACE_OK;
}

static bool binds_image(const binding *bound)
{
    return bound->resource && bound->resource->kind == RESOURCE_IMAGE;
}

/* A command with any image stores a shape for each of its bindings, and others store none. */
static size_t count_shapes(const command *c)
{
    for (size_t i = 0; i < c->binding_count; i++) {
        if (binds_image(&c->bindings[i]))
            return c->binding_count;
    }
    return 0;
}

static size_t push_size_of(const command *c)
{
    return c->kind == COMMAND_LAUNCH ? c->launch.push_size : 0;
}

/* Copies a command, whose resources are locked, into `added` and the bytes that follow it. */
static void copy_command(const command_list *list, stored_command *added, const command *c)
{
    size_t count = c->binding_count;
    added->bindings = (binding *)(added + 1);
    added->descriptors = (gpu_descriptor *)(added->bindings + count);
    added->recorded_ids = (uint64_t *)(added->descriptors + count);
    millrace_image_info *shapes = (millrace_image_info *)(added->recorded_ids + count);
    added->shapes = count_shapes(c) ? shapes : NULL;
    for (size_t i = 0; i < count; i++) {
        added->bindings[i] = c->bindings[i];
        added->descriptors[i] = c->descriptors[i];
        added->recorded_ids[i] = c->bindings[i].id;
        resource *r = c->bindings[i].resource;
        if (!r)
            continue;
        resource_hold(r);
        /* A view of texels could not be moved to other memory, as scratch may have to be. */
        const parameter *p = command_parameter(c, i);
        if (r->private_to != list || (p && p->has_texels))
            r->private_to = NULL;
        if (binds_image(&c->bindings[i]))
            shapes[i] = image_of(r)->shape;
    }
    if (c->runs)
        handle_retain(&c->runs->handle);
    added->command = *c;
    added->command.args = NULL;
    added->command.bindings = added->bindings;
    added->command.descriptors = added->descriptors;
    if (push_size_of(c) > 0)
        added->command.launch.push =
            memcpy(shapes + count_shapes(c), c->launch.push, push_size_of(c));
}

millrace_status command_list_add(command_list *list, binding_storage *storage, command *c)
{
    if (command_only_orders(c))
        return FAIL_INVALID("the stream is recording a graph, which cannot hold a wait");
    TRY(make_room(list));
    c->stored = true;
    TRY(command_bind(storage, list->device, c));
    size_t binding_size = sizeof(binding) + sizeof(gpu_descriptor) + sizeof(uint64_t);
    stored_command *added =
        calloc(1, sizeof *added + c->binding_count * binding_size +
                      count_shapes(c) * sizeof *added->shapes + push_size_of(c));
    if (added)
        copy_command(list, added, c);
    command_unlock_resources(storage, c);
    if (!added)
        return FAIL_HOST_MEMORY("a graph's commands");
    added->index = list->count;
    list->commands[list->count++] = added;
    list->launch_count += c->kind == COMMAND_LAUNCH;
    return MILLRACE_OK;
}

void command_list_close(command_list *list)
{
    forget_buffers(list);
    for (size_t i = 0; i < list->count; i++) {
        for (size_t j = 0; j < list->commands[i]->command.binding_count; j++) {
            binding *each = &list->commands[i]->bindings[j];
            if (!each->resource)
                continue;
            each->held = !handle_is(&each->resource->handle, each->id);
            if (!each->held)
                resource_drop_hold(each->resource);
        }
    }
    list->closed = true;
}
