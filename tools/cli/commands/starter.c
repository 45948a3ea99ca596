/* Implements `millrace inspect --batch`, which prints the smallest batch that launches a shader.
 * Every number is 1, since a 0 may be a divisor or a loop's stride. Paths are absolute, so that the
 * batch can be saved anywhere. */
#include "runtime/base/arithmetic.h"
#include "runtime/base/files.h"
#include "tools/cli/base/json.h"
#include "tools/cli/commands/commands.h"
#include "tools/cli/plan/images.h"
#include "tools/cli/shader/shader.h"

#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

enum {
    IMAGE_SIDE = 4,
    MOST_VALUES_SIZE = 1024, /* a larger uniform block reads better as a buffer */
    POINTED_COUNT = 65536    /* generous, because no robust access guards a pointer */
};

typedef struct starter {
    const millrace_reflection *shader;
    uint64_t pointers_written;
} starter;

/* ---- What a resource needs ------------------------------------------------------------------ */

static bool takes_values(const millrace_resource *resource)
{
    return resource->kind == MILLRACE_RESOURCE_UNIFORM_BUFFER &&
           resource->type->size <= MOST_VALUES_SIZE;
}

static bool takes_buffer(const millrace_resource *resource)
{
    return resource->kind < MILLRACE_RESOURCE_STORAGE_IMAGE && !takes_values(resource);
}

static bool takes_image(const millrace_resource *resource)
{
    return resource->dimensions != MILLRACE_DIMENSIONS_NONE;
}

/* The shader's name where that says which resource is meant, else the set and binding. */
static shader_text key_of(const starter *out, const millrace_resource *resource)
{
    shader_text key;
    bool usable = *resource->name && strlen(resource->name) < sizeof key.text / 2;
    for (size_t i = 0; i < out->shader->resource_count; i++)
        usable &= out->shader->resources[i] == resource ||
                  strcmp(out->shader->resources[i]->name, resource->name) != 0;
    if (usable)
        snprintf(key.text, sizeof key.text, "%s", resource->name);
    else
        snprintf(key.text, sizeof key.text, "%u.%u", resource->set, resource->binding);
    return key;
}

static shader_text name_of(const starter *out, const millrace_resource *resource, uint32_t element)
{
    shader_text name = key_of(out, resource);
    if (resource->count != 1)
        sprintf(strchr(name.text, 0), "[%u]", element);
    return name;
}

static shader_text pointed_name(uint64_t pointer)
{
    shader_text name;
    snprintf(name.text, sizeof name.text, "pointer %" PRIu64, pointer);
    return name;
}

static millrace_format_info format_of(const millrace_resource *resource)
{
    return format_describe(resource->format                      ? resource->format
                           : resource->component == MILLRACE_I32 ? MILLRACE_FORMAT_RGBA32I
                           : resource->component == MILLRACE_U32 ? MILLRACE_FORMAT_RGBA32UI
                                                                 : MILLRACE_FORMAT_RGBA32F);
}

/* The type of all its scalars, or u32 if they differ. */
static millrace_dtype common_dtype(const millrace_type *type)
{
    if (type->kind == MILLRACE_TYPE_POINTER)
        return MILLRACE_U64;
    if (type->kind == MILLRACE_TYPE_SCALAR)
        return type->dtype == MILLRACE_BOOL32 ? MILLRACE_U32 : type->dtype;
    if (type->element)
        return common_dtype(type->element);
    millrace_dtype first = type->member_count ? common_dtype(type->members[0]->type) : MILLRACE_U32;
    for (size_t i = 1; i < type->member_count; i++)
        if (common_dtype(type->members[i]->type) != first)
            return MILLRACE_U32;
    return first;
}

static uint64_t count_pointers(const millrace_type *type)
{
    if (!type || type->kind == MILLRACE_TYPE_POINTER)
        return type != NULL;
    uint64_t count = type->count * count_pointers(type->element);
    for (size_t i = 0; i < type->member_count; i++)
        count += count_pointers(type->members[i]->type);
    return count;
}

/* ---- Declarations --------------------------------------------------------------------------- */

/* An array with no length gets an element for each thread. */
static void describe_buffer(const starter *out, cJSON *json, const millrace_resource *resource)
{
    const uint32_t *group = out->shader->group_size;
    const millrace_type *type = resource->type;
    uint64_t threads = (uint64_t)group[0] * group[1] * group[2];
    millrace_dtype dtype = type ? common_dtype(type) : format_of(resource).dtype;
    uint64_t size = type ? larger(type->size, 1) : threads * format_of(resource).texel_size;
    for (size_t i = 0; type && i < type->member_count; i++) {
        const millrace_member *member = type->members[i];
        if (member->type->kind == MILLRACE_TYPE_ARRAY && !member->type->count)
            size = larger(size, member->offset + threads * member->type->stride);
    }
    json_add_string(json, "dtype", dtype_describe(dtype)->name);
    json_add_unsigned(json, "shape", round_up(size, dtype_size(dtype)) / dtype_size(dtype));
}

static void describe_image(const starter *out, cJSON *json, const millrace_resource *resource)
{
    (void)out;
    bool cube = resource->dimensions == MILLRACE_DIMENSIONS_CUBE;
    bool layered = cube || resource->arrayed;
    uint32_t sizes[] = {cube ? 6 : IMAGE_SIDE, IMAGE_SIDE, IMAGE_SIDE};
    json_add_string(json, "format", format_of(resource).name);
    json_add_unsigned_list(json, "shape", sizes,
                           cube ? 3 : smaller(resource->dimensions + layered, 3));
    if (layered)
        json_add_bool(json, cube ? "cube" : "layered", true);
}

static void add_declarations(const starter *out, cJSON *section,
                             bool (*selects)(const millrace_resource *),
                             void (*describe)(const starter *, cJSON *, const millrace_resource *))
{
    for (size_t i = 0; i < out->shader->resource_count; i++) {
        const millrace_resource *resource = out->shader->resources[i];
        for (uint32_t j = 0; resource->access && selects(resource) && j < resource->count; j++) {
            cJSON *json = json_add_object(section, name_of(out, resource, j).text);
            describe(out, json, resource);
            if (resource->access & MILLRACE_ACCESS_READ)
                json_add_unsigned(json, "fill", 1);
        }
    }
}

static void add_memory(const starter *out, cJSON *batch)
{
    uint64_t pointers = count_pointers(out->shader->push);
    bool has_images = false;
    for (size_t i = 0; i < out->shader->resource_count; i++) {
        const millrace_resource *resource = out->shader->resources[i];
        has_images |= resource->access && takes_image(resource);
        if (resource->access && takes_values(resource))
            pointers += resource->count * count_pointers(resource->type);
    }
    cJSON *buffers = json_add_object(batch, "buffers");
    add_declarations(out, buffers, takes_buffer, describe_buffer);
    for (uint64_t i = 0; i < pointers; i++)
        json_add_unsigned(json_add_object(buffers, pointed_name(i).text), "shape", POINTED_COUNT);
    if (has_images)
        add_declarations(out, json_add_object(batch, "images"), takes_image, describe_image);
}

static void add_path(cJSON *parent, const char *key, const char *path)
{
    char absolute[PATH_SIZE];
    json_add_string(parent, key, path_resolve(path, absolute) ? absolute : path);
}

static void add_constants(const starter *out, cJSON *kernel)
{
    cJSON *constants = json_add_object(kernel, "constants");
    for (size_t i = 0; i < out->shader->constant_count; i++) {
        const millrace_constant_info *constant = out->shader->constants[i];
        char id[16];
        snprintf(id, sizeof id, "%u", constant->id);
        bool named = *constant->name && strcmp(constant->name, "comment") != 0;
        json_add_raw(constants, named ? constant->name : id,
                     dtype_format_json(constant->dtype, shader_constant_value(constant)).text);
    }
}

static void add_kernel(const starter *out, cJSON *batch, const char *path,
                       const millrace_kernel_desc *desc)
{
    cJSON *kernel = json_add_object(json_add_object(batch, "kernels"), "kernel");
    add_path(kernel, "file", path);
    if (desc->entry)
        json_add_string(kernel, "entry", desc->entry);
    if (desc->define_count && !desc->spirv) {
        cJSON *defines = json_add_object(kernel, "defines");
        for (size_t i = 0; i < desc->define_count; i++)
            json_add_string(defines, desc->defines[i].name, desc->defines[i].value);
    }
    if (desc->include_folder_count) {
        cJSON *folders = json_add_list(kernel, "include");
        for (size_t i = 0; i < desc->include_folder_count; i++)
            add_path(folders, NULL, desc->include_folders[i]);
    }
    if (desc->descriptor_count)
        json_add_unsigned(kernel, "descriptor_count", desc->descriptor_count);
    if (out->shader->constant_count)
        add_constants(out, kernel);
}

/* ---- Steps ---------------------------------------------------------------------------------- */

static void add_value(starter *out, cJSON *parent, const char *key, const millrace_type *type)
{
    if (type->kind == MILLRACE_TYPE_POINTER) {
        json_add_string(parent, key, pointed_name(out->pointers_written++).text);
        return;
    }
    if (type->kind == MILLRACE_TYPE_SCALAR) {
        json_add_unsigned(parent, key, 1);
        return;
    }
    bool named = type->kind == MILLRACE_TYPE_STRUCT;
    for (size_t i = 0; i < type->member_count; i++)
        named &= *type->members[i]->name != 0;
    cJSON *json = named ? json_add_object(parent, key) : json_add_list(parent, key);
    for (size_t i = 0; i < type->member_count; i++)
        add_value(out, json, named ? type->members[i]->name : NULL, type->members[i]->type);
    for (uint64_t i = 0; type->element && i < type->count; i++)
        add_value(out, json, NULL, type->element);
}

static void add_argument(starter *out, cJSON *parent, const char *key,
                         const millrace_resource *resource, uint32_t element)
{
    shader_text name = name_of(out, resource, element);
    bool needs_format = takes_buffer(resource) && !resource->type && !resource->format;
    bool needs_sampler = resource->kind == MILLRACE_RESOURCE_SAMPLER ||
                         resource->kind == MILLRACE_RESOURCE_IMAGE_AND_SAMPLER;
    if (!needs_format && !needs_sampler && !takes_values(resource)) {
        json_add_string(parent, key, name.text);
        return;
    }
    cJSON *json = json_add_object(parent, key);
    if (takes_values(resource))
        add_value(out, json, "values", resource->type);
    if (takes_image(resource) || needs_format)
        json_add_string(json, needs_format ? "buffer" : "image", name.text);
    if (needs_format)
        json_add_string(json, "format", format_of(resource).name);
    if (needs_sampler) {
        cJSON *sampler = json_add_object(json, "sampler");
        json_add_string(sampler, "filter", "nearest");
        json_add_string(sampler, "address", "clamp");
    }
}

static void add_launch(starter *out, cJSON *steps)
{
    const millrace_reflection *shader = out->shader;
    cJSON *launch = json_add_object(steps, NULL);
    json_add_string(launch, "launch", "kernel");
    json_add_unsigned_list(launch, "threads", shader->group_size, 3);
    cJSON *arguments = json_add_object(launch, "args");
    for (size_t i = 0; i < shader->resource_count; i++) {
        const millrace_resource *resource = shader->resources[i];
        if (!resource->access)
            continue;
        if (resource->count == 1) {
            add_argument(out, arguments, key_of(out, resource).text, resource, 0);
            continue;
        }
        cJSON *elements = json_add_list(arguments, key_of(out, resource).text);
        for (uint32_t element = 0; element < resource->count; element++)
            add_argument(out, elements, NULL, resource, element);
    }
    if (shader->push && shader->push->member_count)
        add_value(out, launch, "push", shader->push);
}

static void add_prints(const starter *out, cJSON *steps)
{
    for (size_t i = 0; i < out->shader->resource_count; i++) {
        const millrace_resource *resource = out->shader->resources[i];
        for (uint32_t j = 0; resource->access & MILLRACE_ACCESS_WRITE && j < resource->count; j++)
            json_add_string(json_add_object(steps, NULL), "print", name_of(out, resource, j).text);
    }
}

/* ---- Layout --------------------------------------------------------------------------------- */

/* People edit the batch, so each declaration, step and argument gets one line. cJSON's own layout
 * would give every member a line. */
static bool takes_several_lines(const cJSON *value, int depth)
{
    bool is_batch_or_section = depth < 2;
    bool is_launch = depth == 2 && cJSON_HasObjectItem(value, "launch");
    bool is_arguments = depth == 3 && strcmp(value->string, "args") == 0;
    return value->child && (is_batch_or_section || is_launch || is_arguments);
}

static bool print_indented(const cJSON *value, int depth)
{
    if (!value || !takes_several_lines(value, depth))
        return json_print_value(value);
    putchar(cJSON_IsArray(value) ? '[' : '{');
    for (const cJSON *child = value->child; child; child = child->next) {
        printf("\n%*s", 2 * (depth + 1), "");
        if (child->string) {
            if (!json_print_value(&(cJSON){.type = cJSON_String, .valuestring = child->string}))
                return false;
            fputs(": ", stdout);
        }
        if (!print_indented(child, depth + 1))
            return false;
        if (child->next)
            putchar(',');
    }
    printf("\n%*s%c", 2 * depth, "", cJSON_IsArray(value) ? ']' : '}');
    return true;
}

bool print_starter_batch(const char *path, const millrace_kernel_desc *desc,
                         const millrace_reflection *shader)
{
    starter out = {.shader = shader};
    cJSON *batch = json_new_tree();
    json_add_unsigned(batch, "version", 1);
    add_memory(&out, batch);
    add_kernel(&out, batch, path, desc);
    cJSON *steps = json_add_list(batch, "steps");
    add_launch(&out, steps);
    add_prints(&out, steps);

    bool printed = print_indented(batch, 0);
    cJSON_Delete(batch);
    putchar('\n');
    return printed || fail(JSON_OUT_OF_MEMORY);
}
