/* Checks a command's arguments, grid and push values, and words the refusals. */
#include "streams/launcher/checks.h"

#include "streams/core/device.h"

#include <inttypes.h>

enum {
    /* A larger count than this is garbage, and the array must not be read that far. */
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

millrace_status blame_kernel(const command *c, millrace_status status)
{
    if (status == MILLRACE_OK)
        return status;
    return FAIL(status, "kernel \"%s\": %s", c->runs->handle.label, millrace_last_error());
}

millrace_status check_argument_count(const command *c)
{
    size_t wanted = command_program(c)->parameter_count, bound = c->arg_count;
    if (c->arg_count > 0 && !c->args)
        return blame_kernel(c, FAIL_INVALID("`args` is NULL"));
    while (bound > wanted && bound <= MOST_ARGUMENTS &&
           (c->args[bound - 1].flags & MILLRACE_ARG_TRACKED))
        bound--;
    if (bound == wanted)
        return MILLRACE_OK;
    return blame_kernel(c,
                        FAIL_INVALID("it takes %zu argument%s, but %zu %s given", wanted,
                                     wanted == 1 ? "" : "s", bound, bound == 1 ? "was" : "were"));
}

millrace_status check_launch_values(const command *c)
{
    const kernel *k = (const kernel *)c->runs;
    if (c->launch.push_size < k->program.push_size ||
        c->launch.push_size > k->program.padded_push_size)
        return blame_kernel(c, FAIL_INVALID("its push block has %zu bytes, but %zu were given",
                                            k->program.push_size, c->launch.push_size));
    if (c->launch.push_size > 0 && !c->launch.push)
        return blame_kernel(c, FAIL_INVALID("`push` is NULL"));
    if (c->indirect && k->program.code->cuda)
        return blame_kernel(c, FAIL(MILLRACE_ERROR_UNSUPPORTED,
                                    "it has CUDA code, which cannot be launched indirectly"));
    return blame_kernel(c, check_grid(c->launch.groups, k->device->adapter->info.max_groups));
}

millrace_status check_argument_flags(const millrace_arg *arg, const parameter *bound_to,
                                     uint32_t also_known)
{
    if (arg->reserved || (arg->flags & ~(MILLRACE_ARG_TRACKED | also_known)) ||
        (arg->access & ~ANY_ACCESS))
        return FAIL(
            MILLRACE_ERROR_UNSUPPORTED,
            "has an unknown flag, access or reserved bit; start from a zeroed millrace_arg");
    if (bound_to && (arg->flags & MILLRACE_ARG_TRACKED))
        return FAIL_INVALID("is flagged as only tracked, but such arguments follow the bound ones");
    return MILLRACE_OK;
}

millrace_status check_bound_range(const command *c, const parameter *p, uint64_t offset,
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
    if (size == 0 && !command_is_empty(c))
        return FAIL_INVALID("is empty, but the kernel uses it; MILLRACE_WHOLE is the size for all "
                            "of a buffer");
    return MILLRACE_OK;
}

void warn_of_misfit(const command *c, size_t index, const resource *bound, uint64_t size)
{
    parameter *parameters = command_program(c)->parameters;
    const millrace_resource *declared = parameters[index].resource;
    atomic_bool *warned = &parameters[declared->first_arg].warned;
    fit_text why;
    if (atomic_load(warned) || command_is_empty(c) ||
        fit_check(declared, &(millrace_data_desc){.size = size}, &why) ||
        atomic_exchange(warned, true))
        return;
    log_line(LOG_WARN, "kernel \"%s\": buffer \"%s\" does not fit argument %zu (\"%s\"): %s",
             c->runs->handle.label, bound->handle.label, index, declared->name, why.text);
}

millrace_status check_resource(const device *d, const handle_table *table, const resource *r,
                               uint64_t id)
{
    if (!r)
        return FAIL_UNKNOWN(table, id);
    if (!handle_is(&r->handle, id))
        return FAIL_STALE(table);
    if (r->device != d)
        return FAIL_INVALID("%s \"%s\" belongs to another device", handle_kind_name(table->kind),
                            r->handle.label);
    return MILLRACE_OK;
}

millrace_status check_can_be_conditional(const command *c)
{
    if (c->conditional)
        return FAIL_INVALID("it has a conditional section, so it cannot be launched in another");
    if (command_is_download(c))
        return FAIL_INVALID("a conditional section cannot hold a download; copy to a buffer there, "
                            "and download that after the section");
    if (c->kind == COMMAND_COPY || c->kind == COMMAND_FILL || c->kind == COMMAND_UPLOAD)
        return MILLRACE_OK;
    if (c->kind == COMMAND_CALLBACK)
        return FAIL(MILLRACE_ERROR_UNSUPPORTED,
                    "a conditional section cannot hold the commands of millrace_vulkan_record");
    if (c->kind != COMMAND_LAUNCH)
        return FAIL(MILLRACE_ERROR_UNSUPPORTED,
                    "a conditional section cannot hold a transfer of an image; use a kernel");
    if (!command_program(c)->code->words)
        return blame_kernel(c, FAIL(MILLRACE_ERROR_UNSUPPORTED,
                                    "a conditional section cannot hold CUDA code; give the kernel "
                                    "a shader as its twin"));
    return MILLRACE_OK;
}

millrace_status check_twin_ranges(const command *c)
{
    const millrace_adapter_info *limits = &c->bound_on->adapter->info;
    const program *p = c->kind == COMMAND_LAUNCH ? command_program(c) : NULL;
    for (size_t i = 0; p && p->cuda && i < p->parameter_count; i++) {
        const byte_access *range = &c->bindings[i].access;
        uint64_t largest = p->parameters[i].resource->kind == MILLRACE_RESOURCE_UNIFORM_BUFFER
                               ? limits->max_uniform_binding
                               : limits->max_storage_binding;
        if (range->end - range->begin > largest)
            return blame_kernel(c, FAIL(MILLRACE_ERROR_OUT_OF_RANGE,
                                        "it must run its shader here, but argument %zu has %" PRIu64
                                        " bytes; this device's limit on a binding is %" PRIu64,
                                        i, range->end - range->begin, largest));
    }
    return MILLRACE_OK;
}
