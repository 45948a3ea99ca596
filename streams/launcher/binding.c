/* Finds, locks and checks the resources that a command's arguments name, and makes their
 * descriptors.
 *
 * A resource is checked under its own lock, which stays held while the launcher reads and adds
 * claims. From then on the claims keep its memory alive, so a launch needs no reference count on
 * it. */
#include "streams/launcher/binding.h"

#include "streams/launcher/checks.h"
#include "streams/launcher/sharing.h"
#include "streams/launcher/texel_binding.h"

#include <stdlib.h>
#include <string.h>

/* Makes room for `count` bindings and the word of a conditional section. */
static millrace_status reserve(binding_storage *storage, size_t count)
{
    if (count < storage->capacity)
        return MILLRACE_OK;
    size_t capacity = storage->capacity + count + 1;
    binding *bindings = realloc(storage->bindings, capacity * sizeof *bindings);
    storage->bindings = bindings ? bindings : storage->bindings;
    gpu_descriptor *descriptors = realloc(storage->descriptors, capacity * sizeof *descriptors);
    storage->descriptors = descriptors ? descriptors : storage->descriptors;
    if (!bindings || !descriptors)
        return FAIL_HOST_MEMORY("a command's arguments");
    storage->capacity = capacity;
    return MILLRACE_OK;
}

millrace_status binding_storage_take(binding_storage *storage, command *c)
{
    size_t count = c->binding_count;
    if (c->bindings == storage->bindings)
        return MILLRACE_OK;
    TRY(reserve(storage, count));
    c->bindings = memcpy(storage->bindings, c->bindings, count * sizeof *c->bindings);
    c->descriptors = memcpy(storage->descriptors, c->descriptors, count * sizeof *c->descriptors);
    return MILLRACE_OK;
}

void binding_storage_finish(binding_storage *storage)
{
    free(storage->descriptors);
    free(storage->bindings);
}

static void unlock_first(binding_storage *storage, const binding *bindings, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        resource *r = bindings[i].resource;
        if (r && spinlock_is_held_by(&r->lock, storage))
            spinlock_release(&r->lock);
    }
}

void command_unlock_resources(binding_storage *storage, const command *c)
{
    unlock_first(storage, c->bindings, c->binding_count);
}

/* Takes all the locks or none, so that two launches which name the same resources in different
 * orders cannot deadlock. */
static void lock_resources(binding_storage *storage, const command *c)
{
    for (size_t i = 0; i < c->binding_count;) {
        resource *r = c->bindings[i].resource;
        if (!r || spinlock_try(&r->lock, storage)) {
            i++;
            continue;
        }
        unlock_first(storage, c->bindings, i);
        spinlock_await(&r->lock);
        i = 0;
    }
}

static const millrace_arg *argument_of(const command *c, size_t index)
{
    return index < c->arg_count ? &c->args[index] : c->launch.grid;
}

static const handle_table *table_of(const millrace_arg *arg)
{
    return arg->image.id ? &image_table : &buffer_table;
}

static bool writes(const millrace_arg *arg, uint32_t access_by_default)
{
    return (arg->access ? arg->access : access_by_default) & MILLRACE_ACCESS_WRITE;
}

/* Returns whether the caller listed the arguments, so that a message can give one's index. */
static bool names_its_arguments(const command *c)
{
    return c->kind == COMMAND_LAUNCH || c->kind == COMMAND_CALLBACK;
}

/* Binds an argument that is a plain range of bytes. `p` is NULL unless the argument is a kernel's
 * parameter. */
static millrace_status bind_argument(binding_storage *storage, const command *c, size_t index,
                                     const parameter *p)
{
    const millrace_arg *arg = argument_of(c, index);
    resource *r = storage->bindings[index].resource;
    uint32_t access = p ? p->access : ANY_ACCESS;
    uint64_t size = arg->size;
    TRY(check_argument_flags(arg, p, 0));
    if ((arg->image.id || arg->sampler.id) && c->kind == COMMAND_LAUNCH)
        return FAIL_INVALID("has an image or a sampler where a buffer is expected");
    if (access == 0 && arg->buffer.id == 0)
        return MILLRACE_OK;
    millrace_status status =
        check_resource(c->bound_on, table_of(arg), r, storage->bindings[index].id);
    if (status == MILLRACE_OK)
        status = resource_check_range(r, arg->offset, &size);
    if (status != MILLRACE_OK)
        return FAIL(status, "%s%s", names_its_arguments(c) ? "is refused: " : "",
                    millrace_last_error());
    if (access == 0)
        return MILLRACE_OK;
    if (p) {
        TRY(check_bound_range(c, p, arg->offset, size));
        if (!fit_sizes_have(&p->fitting, size))
            warn_of_misfit(c, index, r, size);
    }

    storage->descriptors[index] = allocation_range(&r->memory, arg->offset, size);
    if (size > 0)
        storage->bindings[index].access =
            (byte_access){&r->tracking, arg->offset, arg->offset + size, writes(arg, access)};
    return MILLRACE_OK;
}

/* Binds an argument as the first was bound, if it is the same and would pass the same checks. A
 * numeric kernel's output stands in for each of the inputs that a call leaves out. */
static bool bind_as_first(binding_storage *storage, const command *c, size_t index,
                          const parameter *p)
{
    const millrace_arg *arg = &c->args[index];
    const parameter *first = p - index;
    if (arg->buffer.id != c->args[0].buffer.id || memcmp(arg, c->args, sizeof *arg) != 0 ||
        !p->access || !storage->bindings[0].access.on || p->has_texels || first->has_texels ||
        p->alignment != first->alignment || p->largest != first->largest ||
        !fit_sizes_have(&p->fitting, storage->descriptors[0].size))
        return false;
    storage->descriptors[index] = storage->descriptors[0];
    storage->bindings[index].access = storage->bindings[0].access;
    storage->bindings[index].access.write = writes(arg, p->access);
    return true;
}

static millrace_status bind_arguments(binding_storage *storage, const command *c)
{
    size_t count = c->arg_count + c->indirect;
    for (size_t i = 0; i < count; i++) {
        const parameter *p = command_parameter(c, i);
        if (p && i > 0 && bind_as_first(storage, c, i, p))
            continue;
        millrace_status status = p && p->has_texels ? texel_binding_make(storage, c, i, p)
                                                    : bind_argument(storage, c, i, p);
        if (status == MILLRACE_OK)
            continue;
        if (!names_its_arguments(c))
            return status;
        if (c->kind == COMMAND_CALLBACK)
            return FAIL(status, "argument %zu %s", i, millrace_last_error());
        if (i == c->arg_count)
            return blame_kernel(c, FAIL(status, "its grid %s", millrace_last_error()));
        return blame_kernel(c, FAIL(status, "argument %zu (\"%s\") %s", i,
                                    p ? p->resource->name : "tracked", millrace_last_error()));
    }
    return MILLRACE_OK;
}

/* Checks a command that was bound earlier: its resources must still be alive. */
static millrace_status check_again(const command *c)
{
    for (const binding *each = c->bindings; each < c->bindings + c->binding_count; each++) {
        if (each->resource && !each->held && !handle_is(&each->resource->handle, each->id))
            return FAIL(MILLRACE_ERROR_DESTROYED, "one of its %ss has been destroyed",
                        handle_kind_name(each->resource->handle.table->kind));
    }
    return MILLRACE_OK;
}

/* Finds each argument's table entry, which may be stale. That is checked later, under its lock. */
static millrace_status find_resources(binding_storage *storage, const device *d, command *c)
{
    size_t count = c->arg_count + c->indirect;
    TRY(reserve(storage, count));
    for (size_t i = 0; i < count; i++) {
        const millrace_arg *arg = argument_of(c, i);
        uint64_t id = arg->image.id ? arg->image.id : arg->buffer.id;
        storage->bindings[i] =
            (binding){.resource = (resource *)handle_find(table_of(arg), id), .id = id};
    }
    c->bound_on = d;
    c->bindings = storage->bindings;
    c->descriptors = storage->descriptors;
    c->binding_count = count;
    return MILLRACE_OK;
}

/* Gives a command its section's word as one more binding, in `storage`. */
static millrace_status add_word(binding_storage *storage, command *c)
{
    size_t count = c->binding_count;
    TRY(binding_storage_take(storage, c));
    uint64_t id = c->condition->buffer.id;
    storage->bindings[count] =
        (binding){.resource = (resource *)handle_find(&buffer_table, id), .id = id};
    c->binding_count++;
    c->conditional = true;
    return MILLRACE_OK;
}

/* The word's range was checked when its section began. */
static millrace_status bind_word(binding_storage *storage, command *c)
{
    binding *word = &storage->bindings[c->binding_count - 1];
    uint64_t offset = c->condition->offset, size = c->condition->size;
    c->condition = NULL;
    if (!handle_is(&word->resource->handle, word->id))
        return FAIL(MILLRACE_ERROR_DESTROYED,
                    "the buffer with the conditional section's word has been destroyed");
    word->access = (byte_access){&word->resource->tracking, offset, offset + size, false};
    storage->descriptors[c->binding_count - 1] =
        allocation_range(&word->resource->memory, offset, size);
    return MILLRACE_OK;
}

millrace_status command_bind(binding_storage *storage, const device *d, command *c)
{
    bool bound = c->bound_on;
    if (!bound)
        TRY(find_resources(storage, d, c));
    if (c->condition)
        TRY(add_word(storage, c));
    lock_resources(storage, c);
    millrace_status status = c->condition ? bind_word(storage, c) : MILLRACE_OK;
    if (status == MILLRACE_OK)
        status = bound ? check_again(c) : bind_arguments(storage, c);
    if (status == MILLRACE_OK && c->conditional)
        status = check_twin_ranges(c);
    if (status == MILLRACE_OK && sharing_needs_checks(d))
        status = sharing_check_uses(c, c->conditional);
    if (status != MILLRACE_OK)
        command_unlock_resources(storage, c);
    return status;
}
