/* Implements `millrace devices`, which lists the adapters as text or as JSON. */
#include "millrace_kernels.h"
#include "tools/cli/base/json.h"
#include "tools/cli/commands/commands.h"
#include "tools/cli/data/dtype.h"

#include <inttypes.h>
#include <stdio.h>

static const char *const kind_names[] = {
    [MILLRACE_ADAPTER_DISCRETE] = "discrete", [MILLRACE_ADAPTER_INTEGRATED] = "integrated",
    [MILLRACE_ADAPTER_VIRTUAL] = "virtual",   [MILLRACE_ADAPTER_OTHER] = "other",
    [MILLRACE_ADAPTER_CPU] = "cpu",
};

typedef struct limit {
    const char *name;
    uint64_t value;
} limit;

/* Gives the limit with this index, or returns false past the last one. */
static bool get_limit(const millrace_adapter_info *adapter, size_t index, limit *found)
{
    const limit limits[] = {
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
        {"max_group_subgroups", adapter->max_group_subgroups},
        {"max_storage_buffers", adapter->max_storage_buffers},
        {"max_group_threads", adapter->max_group_threads},
        {"cuda_architecture", adapter->cuda_architecture},
        {"max_cuda_shared_memory", adapter->max_cuda_shared_memory},
    };
    if (index >= sizeof limits / sizeof *limits)
        return false;
    *found = limits[index];
    return true;
}

/* Returns the name of the path that f16 matrix products take, or NULL if there is none. */
static const char *matrix_path_of(const millrace_adapter_info *adapter, const char **reason)
{
    const char *path = NULL;
    *reason = adapter->unusable;
    if (!*reason && millrace_matrix_path(adapter->index, &path, reason) != MILLRACE_OK)
        *reason = millrace_last_error();
    return path;
}

/* ---- JSON ----------------------------------------------------------------------------------- */

static void describe_limits(cJSON *json, const millrace_adapter_info *adapter)
{
    limit each;
    for (size_t i = 0; get_limit(adapter, i, &each); i++)
        json_add_unsigned(json, each.name, each.value);
    json_add_unsigned_list(json, "max_group_size", adapter->max_group_size, 3);
    json_add_unsigned_list(json, "max_groups", adapter->max_groups, 3);
}

static void describe_matrix_shape(cJSON *json, const millrace_matrix_shape *shape)
{
    json_add_unsigned(json, "m", shape->m);
    json_add_unsigned(json, "n", shape->n);
    json_add_unsigned(json, "k", shape->k);
    json_add_string(json, "a_dtype", dtype_describe(shape->a_dtype)->name);
    json_add_string(json, "b_dtype", dtype_describe(shape->b_dtype)->name);
    json_add_string(json, "c_dtype", dtype_describe(shape->c_dtype)->name);
    json_add_string(json, "result_dtype", dtype_describe(shape->result_dtype)->name);
    json_add_bool(json, "flexible", shape->flags & MILLRACE_MATRIX_FLEXIBLE);
    json_add_bool(json, "saturating", shape->flags & MILLRACE_MATRIX_SATURATING);
    json_add_unsigned(json, "group_threads", shape->group_threads);
}

void describe_adapter(cJSON *json, const millrace_adapter_info *adapter)
{
    char version[24], uuid[2 * sizeof adapter->uuid + 1];
    snprintf(version, sizeof version, "%u.%u", adapter->vulkan_major, adapter->vulkan_minor);
    for (size_t i = 0; i < sizeof adapter->uuid; i++)
        snprintf(uuid + 2 * i, 3, "%02x", adapter->uuid[i]);

    json_add_unsigned(json, "index", adapter->index);
    json_add_string(json, "name", adapter->name);
    json_add_string(json, "kind", kind_names[adapter->kind]);
    json_add_string(json, "driver", adapter->driver);
    json_add_string(json, "vulkan", version);
    json_add_unsigned(json, "vendor_id", adapter->vendor_id);
    json_add_unsigned(json, "device_id", adapter->device_id);
    json_add_string(json, "uuid", uuid);
    json_add_string(json, "unusable", adapter->unusable);
    describe_limits(json_add_object(json, "limits"), adapter);

    const char *reason, *path = matrix_path_of(adapter, &reason);
    json_add_string(json, "matrix_path", path);
    json_add_string(json, "matrix_path_reason", reason);
    cJSON *shapes = json_add_list(json, "matrix_shapes");
    for (size_t i = 0; i < adapter->matrix_shape_count; i++)
        describe_matrix_shape(json_add_object(shapes, NULL), adapter->matrix_shapes[i]);
    json_add_string_list(json, "features", adapter->features, adapter->feature_count);
}

/* ---- Text ----------------------------------------------------------------------------------- */

static void print_dimensions(const char *name, const uint32_t sizes[3])
{
    printf("  %-20s %u x %u x %u\n", name, sizes[0], sizes[1], sizes[2]);
}

static void print_limits(const millrace_adapter_info *adapter)
{
    limit each;
    for (size_t i = 0; get_limit(adapter, i, &each); i++)
        printf("  %-20s %" PRIu64 "\n", each.name, each.value);
    print_dimensions("max_group_size", adapter->max_group_size);
    print_dimensions("max_groups", adapter->max_groups);
}

static void print_matrix_shape(const millrace_matrix_shape *shape)
{
    printf("  %-20s %u x %u x %u%s, %s * %s + %s -> %s%s", "matrix_shape", shape->m, shape->n,
           shape->k, shape->flags & MILLRACE_MATRIX_FLEXIBLE ? " or multiples" : "",
           dtype_describe(shape->a_dtype)->name, dtype_describe(shape->b_dtype)->name,
           dtype_describe(shape->c_dtype)->name, dtype_describe(shape->result_dtype)->name,
           shape->flags & MILLRACE_MATRIX_SATURATING ? ", saturating" : "");
    if (shape->group_threads)
        printf(", for %u threads", shape->group_threads);
    putchar('\n');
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
    print_limits(adapter);
    const char *reason, *path = matrix_path_of(adapter, &reason);
    printf("  %-20s %s: %s\n", "matrix_path", path ? path : "none", reason);
    for (size_t i = 0; i < adapter->matrix_shape_count; i++)
        print_matrix_shape(adapter->matrix_shapes[i]);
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
    cJSON *json = json_new_tree(), *devices = json_add_list(json, "devices");
    for (uint32_t i = 0; i < count; i++)
        describe_adapter(json_add_object(devices, NULL), &adapters[i]);
    return json_print_line(json);
}
