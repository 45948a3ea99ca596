/* Turns the JSON of CUDA code into a millrace_cuda_desc. The library checks that against the
 * code. */
#include "tools/cli/plan/cuda.h"

#include "tools/cli/base/input.h"

#include <string.h>

enum {
    MAX_CODE_SIZE = 64 * 1024 * 1024
};

static bool read_word(const cJSON *node, uint32_t *word)
{
    return !node || field_element(node, MILLRACE_U32, word);
}

static bool read_pointer(const cJSON *node, millrace_cuda_parameter *parameter)
{
    /* In the order of the MILLRACE_ACCESS_... values. */
    static const char *const uses[] = {"null", "read", "write", "read-write"};
    for (uint32_t access = 0; cJSON_IsString(node) && access < sizeof uses / sizeof *uses;
         access++) {
        if (strcmp(node->valuestring, uses[access]) == 0) {
            parameter->access = access;
            parameter->is_null = access == 0;
            return true;
        }
    }
    return field_mismatch(node, "\"read\", \"write\", \"read-write\" or \"null\"");
}

static bool read_parameter(const cJSON *node, millrace_cuda_parameter *parameter)
{
    const cJSON *kind, *count = field_find(node, "count");
    if (!field_check_keys(node, KEYS("name", "pointer", "dtype", "count")) ||
        !field_one_of(node, KEYS("pointer", "dtype"), &kind) ||
        !field_text(field_find(node, "name"), &parameter->name))
        return false;
    if (!kind || strcmp(kind->string, "pointer") == 0) {
        if (count)
            return fail_at(count, "\"count\" goes with a value's \"dtype\"");
        return !kind || read_pointer(kind, parameter);
    }
    const char *name = NULL;
    millrace_dtype dtype;
    if (!field_text(kind, &name) || !dtype_from_name(name, &dtype))
        return blame(kind);
    parameter->is_value = true;
    parameter->dtype = dtype;
    return read_word(count, &parameter->count);
}

static bool read_parameters(arena *scratch, const cJSON *node, millrace_cuda_desc *cuda)
{
    millrace_cuda_parameter *parameters =
        arena_array(scratch, cJSON_GetArraySize(node), sizeof *parameters);
    cuda->parameters = parameters;
    if (!parameters || !field_list(node))
        return false;
    FOR_EACH_CHILD (each, node)
        if (!read_parameter(each, &parameters[cuda->parameter_count++]))
            return false;
    return true;
}

static bool read_block_size(const cJSON *node, uint32_t size[3])
{
    if (!cJSON_IsArray(node))
        return read_word(node, &size[0]);
    if (cJSON_GetArraySize(node) < 1 || cJSON_GetArraySize(node) > 3)
        return field_mismatch(node, "1 to 3 sizes");
    FOR_EACH_CHILD (each, node)
        if (!read_word(each, size++))
            return false;
    return true;
}

bool cuda_read(plan *batch, arena *scratch, const cJSON *node, millrace_kernel_desc *desc)
{
    if (!node)
        return true;
    millrace_cuda_desc *cuda = ARENA_NEW(scratch, millrace_cuda_desc);
    if (!cuda ||
        !field_check_keys(node, KEYS("file", "entry", "parameters", "block_size", "shared_size")) ||
        !field_require(node, "file") || !field_require(node, "block_size"))
        return blame(node);
    const cJSON *file = field_find(node, "file");
    const char *path = NULL;
    bytes code;
    if (!plan_path(batch, file, &path) || !input_read_file(scratch, path, MAX_CODE_SIZE, &code))
        return blame(file);
    *cuda = (millrace_cuda_desc){sizeof *cuda, .code = code.data, .code_size = code.size};
    desc->cuda = cuda;
    return field_text(field_find(node, "entry"), &cuda->entry) &&
           read_parameters(scratch, field_find(node, "parameters"), cuda) &&
           read_block_size(field_find(node, "block_size"), cuda->block_size) &&
           read_word(field_find(node, "shared_size"), &cuda->shared_size);
}
