/* A buffer is checked under its own lock, which then also covers the launcher's look at its claims.
 * So a launch needs no reference count on it. */
#include "streams/command.h"

#include "streams/device.h"

#include <inttypes.h>
#include <stdlib.h>

enum {
    ANY_ACCESS = MILLRACE_ACCESS_READ | MILLRACE_ACCESS_WRITE,
    MOST_ARGUMENTS = 1 << 20
};

static millrace_status check_grid(millrace_grid groups, const uint32_t most[3])
{
    if (groups.x != 0 && groups.y == 0 && groups.z == 0)
        return FAIL_INVALID("the grid is {%u, 0, 0}, which is no work; one dimension is {%u, 1, 1}",
                            groups.x, groups.x);
    const uint32_t sizes[3] = {groups.x, groups.y, groups.z};
    for (int axis = 0; axis < 3; axis++) {
        if (sizes[axis] > most[axis])
            return FAIL(MILLRACE_ERROR_OUT_OF_RANGE,
                        "the grid has %u workgroups in %c; this device's limit is %u", sizes[axis],
                        "xyz"[axis], most[axis]);
    }
    return MILLRACE_OK;
}

static millrace_status check_counts(const command *c, const program *p)
{
    if (c->arg_count > 0 && !c->args)
        return FAIL_INVALID("`args` is NULL");
    size_t bound = c->arg_count;
    while (bound > p->parameter_count && bound <= MOST_ARGUMENTS &&
           (c->args[bound - 1].flags & MILLRACE_ARG_TRACKED))
        bound--;
    if (bound != p->parameter_count)
        return FAIL_INVALID("it takes %zu arguments, but %zu were given", p->parameter_count,
                            bound);
    if (c->data_size < p->push_size || c->data_size > p->padded_push_size)
        return FAIL_INVALID("its push block has %zu bytes, but %zu were given", p->push_size,
                            c->data_size);
    if (c->data_size > 0 && !c->data)
        return FAIL_INVALID("`push` is NULL");
    return MILLRACE_OK;
}

millrace_status command_check_launch(const command *c, const kernel *k)
{
    millrace_status status = check_counts(c, &k->program);
    if (status == MILLRACE_OK)
        status = check_grid(c->groups, k->device->adapter->info.max_groups);
    if (status != MILLRACE_OK)
        return FAIL(status, "kernel \"%s\": %s", k->base.handle.label, millrace_last_error());
    return MILLRACE_OK;
}

static millrace_status make_room(stream *s, size_t count)
{
    size_t capacity = larger(16, 2 * count);
    binding *bindings = realloc(s->bindings, capacity * sizeof *bindings);
    s->bindings = bindings ? bindings : s->bindings;
    gpu_descriptor *descriptors = realloc(s->descriptors, capacity * sizeof *descriptors);
    s->descriptors = descriptors ? descriptors : s->descriptors;
    if (!bindings || !descriptors)
        return FAIL_HOST_MEMORY("a command's arguments");
    s->binding_capacity = capacity;
    return MILLRACE_OK;
}

void command_unlock_buffers(stream *s, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        buffer *b = s->bindings[i].buffer;
        if (b && spinlock_is_held_by(&b->lock, s))
            spinlock_release(&b->lock);
    }
}

/* All or none, so that two launches that name the same buffers in any order cannot deadlock. */
static void lock_buffers(stream *s, const command *c)
{
    for (size_t i = 0; i < c->arg_count;) {
        buffer *b = (buffer *)handle_find(&buffer_table, c->args[i].buffer.id);
        s->bindings[i].buffer = b;
        if (!b || spinlock_try(&b->lock, s)) {
            i++;
            continue;
        }
        command_unlock_buffers(s, i);
        spinlock_await(&b->lock);
        i = 0;
    }
}

static millrace_status check_members(const millrace_arg *arg, const parameter *bound_to)
{
    if (arg->reserved || (arg->flags & ~MILLRACE_ARG_TRACKED) || (arg->access & ~ANY_ACCESS))
        return FAIL(
            MILLRACE_ERROR_UNSUPPORTED,
            "has an unknown flag, access or reserved bit; start from a zeroed millrace_arg");
    if (arg->image.id || arg->sampler.id)
        return FAIL_INVALID("has an image or a sampler where a buffer is expected");
    if (bound_to && (arg->flags & MILLRACE_ARG_TRACKED))
        return FAIL_INVALID("is flagged as only tracked, but such arguments follow the bound ones");
    return MILLRACE_OK;
}

static millrace_status check_binding(const command *c, const parameter *p, uint64_t offset,
                                     uint64_t size)
{
    if (offset & (p->alignment - 1))
        return FAIL_INVALID("starts at byte %" PRIu64 "; this device needs a multiple of %u",
                            offset, p->alignment);
    if (size > p->largest)
        return FAIL(MILLRACE_ERROR_OUT_OF_RANGE,
                    "binds %" PRIu64 " bytes; this device's limit (max_%s_binding) is %" PRIu64,
                    size,
                    p->resource->kind == MILLRACE_RESOURCE_UNIFORM_BUFFER ? "uniform" : "storage",
                    p->largest);
    if (size == 0 && !command_is_empty_launch(c))
        return FAIL_INVALID("is empty, but the kernel uses it; MILLRACE_WHOLE is the size for all "
                            "of a buffer");
    return MILLRACE_OK;
}

static millrace_status check_buffer(const stream *s, const millrace_arg *arg, const buffer *b,
                                    uint64_t *size)
{
    if (!b)
        return FAIL_UNKNOWN(&buffer_table, arg->buffer.id);
    if (!handle_is(&b->handle, arg->buffer.id))
        return FAIL_STALE(&buffer_table);
    if (b->device != s->device)
        return FAIL_INVALID("buffer \"%s\" belongs to another device", b->handle.label);
    return buffer_check_range(b, arg->offset, size);
}

/* `p` is NULL for an argument that is not bound. */
static millrace_status bind_argument(stream *s, const command *c, size_t index, const parameter *p)
{
    const millrace_arg *arg = &c->args[index];
    buffer *b = s->bindings[index].buffer;
    uint32_t access = p ? p->access : ANY_ACCESS;
    uint64_t size = arg->size;
    s->bindings[index].access.on = NULL;
    TRY(check_members(arg, p));
    if (access == 0 && arg->buffer.id == 0)
        return MILLRACE_OK;
    millrace_status status = check_buffer(s, arg, b, &size);
    if (status != MILLRACE_OK)
        return FAIL(status, "%s%s", c->kind == COMMAND_LAUNCH ? "is refused: " : "",
                    millrace_last_error());
    if (access == 0)
        return MILLRACE_OK;
    if (p)
        TRY(check_binding(c, p, arg->offset, size));

    bool write = (arg->access ? arg->access : access) & MILLRACE_ACCESS_WRITE;
    s->descriptors[index] = allocation_range(&b->memory, arg->offset, size);
    if (size > 0)
        s->bindings[index].access =
            (byte_access){&b->tracking, arg->offset, arg->offset + size, write};
    return tracking_reserve(&b->tracking);
}

millrace_status command_bind(stream *s, const command *c, const kernel *k)
{
    if (c->arg_count > s->binding_capacity)
        TRY(make_room(s, c->arg_count));
    lock_buffers(s, c);
    size_t bound = k ? k->program.parameter_count : 0;
    for (size_t i = 0; i < c->arg_count; i++) {
        const parameter *p = i < bound ? &k->program.parameters[i] : NULL;
        millrace_status status = bind_argument(s, c, i, p);
        if (status == MILLRACE_OK)
            continue;
        command_unlock_buffers(s, c->arg_count);
        if (!k)
            return status;
        return FAIL(status, "kernel \"%s\": argument %zu (\"%s\") %s", k->base.handle.label, i,
                    p ? p->resource->name : "tracked", millrace_last_error());
    }
    return MILLRACE_OK;
}
