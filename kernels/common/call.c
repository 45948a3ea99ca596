/* Begins and ends a public call, and launches its built-in kernels.
 *
 * The pipelines are kept by the device, as shared kernels, so the numeric library has no state of
 * its own to close. */
#include "kernels/common/call.h"

#include <stdio.h>
#include <string.h>

/* Identifies a pipeline among the device's shared kernels. It starts with the address of the
 * SPIR-V, which no other library's key can have. */
typedef struct pipeline_key {
    const uint32_t *words;
    uintptr_t subgroup_size; /* as wide as the pointer, so that the key has no padding */
    uint32_t constants[CALL_MOST_CONSTANTS];
} pipeline_key;

enum {
    RECENT_KERNELS = 32
};

/* What this thread's last calls looked up, which saves its next ones the locks of doing so again.
 * None of it changes while the device is open, and no later device has the same id. */
static _Thread_local struct {
    millrace_device device;
    const adapter_traits *traits;
    struct recent_kernel {
        millrace_device device;
        pipeline_key key;
        millrace_kernel kernel;
    } kernels[RECENT_KERNELS];
} recent;

static millrace_status find_device(call *c)
{
    TRY(millrace_stream_device(c->stream, &c->device));
    if (c->device.id != recent.device.id) {
        millrace_adapter_info info = {.struct_size = sizeof info};
        TRY(millrace_device_describe(c->device, &info));
        TRY(traits_of(&info, &recent.traits));
        recent.device = c->device;
    }
    c->traits = recent.traits;
    return MILLRACE_OK;
}

millrace_status call_begin(call *c, millrace_stream stream, const char *name)
{
    c->name = name;
    c->stream = stream;
    c->scratch_count = 0;
    millrace_status status = find_device(c);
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

millrace_status call_scratch_buffer(call *c, uint64_t size, const void *data, millrace_buffer *made)
{
    INVARIANT(c->scratch_count < CALL_MOST_SCRATCH);
    /* A graph gets the data once, and not in every launch. */
    bool is_recording = false;
    if (data)
        TRY(millrace_stream_is_recording(c->stream, &is_recording));
    TRY(millrace_buffer_create(c->device,
                               MILLRACE_DESC(millrace_buffer_desc, .label = "scratch", .size = size,
                                             .data = is_recording ? data : NULL,
                                             .stream = c->stream),
                               made));
    c->scratch[c->scratch_count++] = *made;
    return data && !is_recording ? millrace_upload(c->stream, *made, 0, data, size) : MILLRACE_OK;
}

millrace_status call_scratch(call *c, uint32_t dtype, uint64_t count, operand *result)
{
    millrace_buffer made;
    TRY(call_scratch_buffer(c, count * dtype_bytes(dtype), NULL, &made));
    return operand_init(result, c->traits, "scratch", millrace_vector(made, dtype, count),
                        DTYPE_BIT(dtype));
}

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
    desc.flags = flags | MILLRACE_KERNEL_PRESERVE_INF_NAN |
                 (l->subgroup_size ? MILLRACE_KERNEL_FULL_SUBGROUPS : 0);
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
    if (workgroups <= c->traits->info.max_groups[0])
        return (millrace_grid){(uint32_t)workgroups, 1, 1};
    uint64_t rows = divide_up(workgroups, c->traits->info.max_groups[0]);
    return (millrace_grid){(uint32_t)divide_up(workgroups, rows), (uint32_t)rows, 1};
}

/* Returns the one place among the thread's recent kernels where this key can be. */
static struct recent_kernel *place_of(const pipeline_key *key)
{
    uint64_t sum = (uintptr_t)key->words;
    for (uint64_t id = 0; id < CALL_MOST_CONSTANTS; id++)
        sum += key->constants[id] * (2 * id + 1);
    return &recent.kernels[(sum * UINT64_C(0x9e3779b97f4a7c15) >> 32) % RECENT_KERNELS];
}

static millrace_status find_or_make_kernel(const call *c, const launch *l, millrace_kernel *kernel)
{
    const struct shader_variant *variant = &l->shader->variants[l->option][l->dtype];
    pipeline_key key;
    key.words = variant->words;
    key.subgroup_size = l->subgroup_size;
    memcpy(key.constants, l->constants, sizeof key.constants);
    struct recent_kernel *place = place_of(&key);
    if (place->device.id == c->device.id && memcmp(&place->key, &key, sizeof key) == 0) {
        *kernel = place->kernel;
        return MILLRACE_OK;
    }
    bool found;
    TRY(call_find_kernel(c, &key, sizeof key, kernel, &found));
    if (!found) {
        millrace_kernel_desc desc = {sizeof desc, .spirv = key.words, .spirv_size = variant->size};
        TRY(call_make_kernel(c, l, (kernel_key){&key, sizeof key}, desc, kernel));
    }
    *place = (struct recent_kernel){c->device, key, *kernel};
    return MILLRACE_OK;
}

millrace_status call_launch(const call *c, const launch *l)
{
    if (l->workgroups == 0)
        return MILLRACE_OK;
    millrace_kernel kernel;
    TRY(find_or_make_kernel(c, l, &kernel));
    return millrace_launch(c->stream, kernel, call_grid(c, l->workgroups), l->args, l->arg_count,
                           l->push, l->push_size);
}
