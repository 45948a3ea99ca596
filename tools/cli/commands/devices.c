/* `millrace devices`. The limits are one list, so the text and the JSON cannot disagree. */
#include "millrace_kernels.h"
#include "tools/cli/base/json_writer.h"
#include "tools/cli/commands/commands.h"
#include "tools/cli/data/dtype.h"

#include <inttypes.h>
#include <stdio.h>

static const char *const kind_names[] = {
    [MILLRACE_ADAPTER_DISCRETE] = "discrete", [MILLRACE_ADAPTER_INTEGRATED] = "integrated",
    [MILLRACE_ADAPTER_VIRTUAL] = "virtual",   [MILLRACE_ADAPTER_OTHER] = "other",
    [MILLRACE_ADAPTER_CPU] = "cpu",
};

/* In both, `json` is NULL for text. */
static void show_dimensions(json_writer *json, const char *name, const uint32_t sizes[3])
{
    if (json)
        json_unsigned_list(json, name, sizes, 3);
    else
        printf("  %-20s %u x %u x %u\n", name, sizes[0], sizes[1], sizes[2]);
}

static void show_limits(json_writer *json, const millrace_adapter_info *adapter)
{
    const struct {
        const char *name;
        uint64_t value;
    } limits[] = {
        {"memory_size", adapter->memory_size},
        {"max_buffer_size", adapter->max_buffer_size},
        {"max_storage_binding", adapter->max_storage_binding},
        {"max_uniform_binding", adapter->max_uniform_binding},
        {"max_shared_memory", adapter->max_shared_memory},
        {"max_push_size", adapter->max_push_size},
        {"binding_alignment", adapter->binding_alignment},
        {"uniform_alignment", adapter->uniform_alignment},
        {"compute_unit_count", adapter->compute_unit_count},
        {"queue_count", adapter->queue_count},
        {"subgroup_size", adapter->subgroup_size},
        {"min_subgroup_size", adapter->min_subgroup_size},
        {"max_subgroup_size", adapter->max_subgroup_size},
        {"max_group_threads", adapter->max_group_threads},
    };
    for (size_t i = 0; i < sizeof limits / sizeof *limits; i++) {
        if (json)
            json_unsigned(json, limits[i].name, limits[i].value);
        else
            printf("  %-20s %" PRIu64 "\n", limits[i].name, limits[i].value);
    }
    show_dimensions(json, "max_group_size", adapter->max_group_size);
    show_dimensions(json, "max_groups", adapter->max_groups);
}

static void show_matrix_shape(json_writer *json, const millrace_matrix_shape *shape)
{
    const char *a = dtype_describe(shape->a_dtype)->name, *b = dtype_describe(shape->b_dtype)->name;
    const char *c = dtype_describe(shape->c_dtype)->name;
    const char *result = dtype_describe(shape->result_dtype)->name;
    bool flexible = shape->flags & MILLRACE_MATRIX_FLEXIBLE;
    bool saturating = shape->flags & MILLRACE_MATRIX_SATURATING;
    if (!json) {
        printf("  %-20s %u x %u x %u%s, %s * %s + %s -> %s%s", "matrix_shape", shape->m, shape->n,
               shape->k, flexible ? " or multiples" : "", a, b, c, result,
               saturating ? ", saturating" : "");
        if (shape->group_threads)
            printf(", for %u threads", shape->group_threads);
        putchar('\n');
        return;
    }
    json_open(json, NULL, '{');
    json_unsigned(json, "m", shape->m);
    json_unsigned(json, "n", shape->n);
    json_unsigned(json, "k", shape->k);
    json_string(json, "a_dtype", a);
    json_string(json, "b_dtype", b);
    json_string(json, "c_dtype", c);
    json_string(json, "result_dtype", result);
    json_bool(json, "flexible", flexible);
    json_bool(json, "saturating", saturating);
    json_unsigned(json, "group_threads", shape->group_threads);
    json_close(json, '}');
}

static void show_matrices(json_writer *json, const millrace_adapter_info *adapter)
{
    const char *path = NULL, *reason = adapter->unusable;
    if (!reason && millrace_matrix_path(adapter->index, &path, &reason) != MILLRACE_OK)
        reason = millrace_last_error();
    if (json) {
        json_string(json, "matrix_path", path);
        json_string(json, "matrix_path_reason", reason);
        json_open(json, "matrix_shapes", '[');
    } else {
        printf("  %-20s %s: %s\n", "matrix_path", path ? path : "none", reason);
    }
    for (size_t i = 0; i < adapter->matrix_shape_count; i++)
        show_matrix_shape(json, adapter->matrix_shapes[i]);
    if (json)
        json_close(json, ']');
}

static void write_adapter(json_writer *json, const millrace_adapter_info *adapter)
{
    char version[24], uuid[2 * sizeof adapter->uuid + 1];
    snprintf(version, sizeof version, "%u.%u", adapter->vulkan_major, adapter->vulkan_minor);
    for (size_t i = 0; i < sizeof adapter->uuid; i++)
        snprintf(uuid + 2 * i, 3, "%02x", adapter->uuid[i]);

    json_open(json, NULL, '{');
    json_unsigned(json, "index", adapter->index);
    json_string(json, "name", adapter->name);
    json_string(json, "kind", kind_names[adapter->kind]);
    json_string(json, "driver", adapter->driver);
    json_string(json, "vulkan", version);
    json_unsigned(json, "vendor_id", adapter->vendor_id);
    json_unsigned(json, "device_id", adapter->device_id);
    json_string(json, "uuid", uuid);
    json_string(json, "unusable", adapter->unusable);
    json_open(json, "limits", '{');
    show_limits(json, adapter);
    json_close(json, '}');
    show_matrices(json, adapter);
    json_string_list(json, "features", adapter->features, adapter->feature_count);
    json_close(json, '}');
}

static void print_adapter(const millrace_adapter_info *adapter)
{
    printf("%s%u: %s (%s; %s; Vulkan %u.%u)\n", adapter->index ? "\n" : "", adapter->index,
           adapter->name, kind_names[adapter->kind], adapter->driver, adapter->vulkan_major,
           adapter->vulkan_minor);
    if (adapter->unusable) {
        printf("  unusable: %s\n", adapter->unusable);
        return;
    }
    show_limits(NULL, adapter);
    show_matrices(NULL, adapter);
    print_name_list("  features:", adapter->features, adapter->feature_count);
}

bool command_devices(options *given)
{
    uint32_t count;
    if (!succeeded(millrace_adapter_count(&count)))
        return false;
    millrace_adapter_info *adapters = arena_array(&given->memory, count, sizeof *adapters);
    if (!adapters)
        return false;
    for (uint32_t i = 0; i < count; i++) {
        adapters[i].struct_size = sizeof *adapters;
        if (!succeeded(millrace_adapter_describe(i, &adapters[i])))
            return false;
    }

    if (!given->given[OPTION_JSON].count) {
        for (uint32_t i = 0; i < count; i++)
            print_adapter(&adapters[i]);
        return true;
    }
    json_writer json = {0};
    json_open(&json, NULL, '{');
    json_open(&json, "devices", '[');
    for (uint32_t i = 0; i < count; i++)
        write_adapter(&json, &adapters[i]);
    json_close(&json, ']');
    json_close(&json, '}');
    return true;
}
