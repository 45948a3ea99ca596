/* Begins and ends a public call, and launches its built-in kernels.
 *
 * The pipelines are kept by the device, as shared kernels, so the numeric library has no state of
 * its own to close. */
#include "kernels/common/call.h"

#include <stdio.h>
#include <string.h>

millrace_status call_begin(call *c, millrace_stream stream, const char *name)
{
    millrace_adapter_info info = {.struct_size = sizeof info};
    *c = (call){.name = name, .stream = stream};
    millrace_status status = millrace_stream_device(stream, &c->device);
    if (status == MILLRACE_OK)
        status = millrace_device_describe(c->device, &info);
    if (status == MILLRACE_OK)
        status = traits_of(&info, &c->traits);
    return status == MILLRACE_OK ? status : FAIL(status, "%s: %s", name, millrace_last_error());
}

millrace_status call_end(call *c, millrace_status status)
{
    for (size_t i = 0; i < c->scratch_count; i++) {
        millrace_status destroyed = millrace_buffer_destroy(c->scratch[i]);
        status = destroyed == MILLRACE_OK ? status : destroyed;
    }
    return status == MILLRACE_OK ? status : FAIL(status, "%s: %s", c->name, millrace_last_error());
}

millrace_status call_scratch(call *c, uint32_t dtype, uint64_t count, operand *result)
{
    INVARIANT(c->scratch_count < CALL_MOST_SCRATCH);
    millrace_buffer made;
    TRY(millrace_buffer_create(c->device,
                               MILLRACE_DESC(millrace_buffer_desc, .label = "scratch",
                                             .size = count * dtype_bytes(dtype),
                                             .stream = c->stream),
                               &made));
    c->scratch[c->scratch_count++] = made;
    return operand_init(result, c->traits, "scratch", millrace_vector(made, dtype, count),
                        DTYPE_BIT(dtype));
}

/* Identifies a pipeline among the device's shared kernels. It starts with the address of the
 * SPIR-V, which no other library's key can have. */
typedef struct pipeline_key {
    const uint32_t *words;
    uint64_t subgroup_size;
    uint32_t constants[CALL_MOST_CONSTANTS];
} pipeline_key;

millrace_status call_make_kernel(const call *c, const launch *l, kernel_key key,
                                 millrace_kernel_desc desc, millrace_kernel *kernel)
{
    char label[64];
    millrace_constant constants[CALL_MOST_CONSTANTS];
    snprintf(label, sizeof label, "%s %s", l->shader->name, dtype_name(l->dtype));
    desc.label = label;
    if (!l->shader->variants[l->option][l->dtype].words)
        return FAIL(MILLRACE_ERROR_UNSUPPORTED, "this build has no kernel \"%s\"", label);

    /* The optimiser drops the constants that a variant does not use, so only those that reflection
     * still finds are set. */
    const millrace_reflection *code;
    uint64_t flags = desc.flags; /* reflection takes none of a shared kernel's */
    desc.flags = 0;
    TRY(millrace_reflect(&desc, &code));
    for (size_t i = 0; i < code->constant_count; i++) {
        uint32_t id = code->constants[i]->id;
        if (id < CALL_MOST_CONSTANTS)
            constants[desc.constant_count++] =
                (millrace_constant){.id = id, .use_bits = 1, .bits = l->constants[id]};
    }
    millrace_reflection_free(code);
    desc.constants = constants;
    desc.subgroup_size = l->subgroup_size;
    desc.flags = flags | (l->subgroup_size ? MILLRACE_KERNEL_FULL_SUBGROUPS : 0);
    return millrace_kernel_shared(c->device, key.bytes, key.size, &desc, kernel);
}

millrace_status call_find_kernel(const call *c, const void *key, size_t key_size,
                                 millrace_kernel *kernel, bool *found)
{
    /* Given no description, millrace_kernel_shared answers NOT_READY for a key that it lacks. */
    millrace_status status = millrace_kernel_shared(c->device, key, key_size, NULL, kernel);
    *found = status == MILLRACE_OK;
    return status == MILLRACE_NOT_READY ? MILLRACE_OK : status;
}

millrace_grid call_grid(const call *c, uint64_t workgroups)
{
    uint64_t rows = larger(1, divide_up(workgroups, c->traits->info.max_groups[0]));
    return (millrace_grid){(uint32_t)divide_up(workgroups, rows), (uint32_t)rows, 1};
}

millrace_status call_launch(const call *c, const launch *l)
{
    if (l->workgroups == 0)
        return MILLRACE_OK;
    pipeline_key key = {.words = l->shader->variants[l->option][l->dtype].words,
                        .subgroup_size = l->subgroup_size};
    memcpy(key.constants, l->constants, sizeof key.constants);
    millrace_kernel kernel;
    bool found;
    TRY(call_find_kernel(c, &key, sizeof key, &kernel, &found));
    if (!found) {
        millrace_kernel_desc desc = {sizeof desc, .spirv = key.words,
                                     .spirv_size = l->shader->variants[l->option][l->dtype].size};
        TRY(call_make_kernel(c, l, (kernel_key){&key, sizeof key}, desc, &kernel));
    }
    return millrace_launch(c->stream, kernel, call_grid(c, l->workgroups), l->args, l->arg_count,
                           l->push, l->push_size);
}
