/* `millrace inspect --batch`: the smallest batch that launches a shader. Every number is 1, since a
 * 0 may be a divisor or a loop's stride, and paths are absolute, so that it can be saved anywhere.
 */
#include "tools/cli/base/json_writer.h"
#include "tools/cli/commands/commands.h"
#include "tools/cli/plan/images.h"
#include "tools/cli/shader/shader.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

enum {
    IMAGE_SIDE = 4,
    MOST_VALUES_SIZE = 1024, /* a larger uniform block reads better as a buffer */
    POINTED_COUNT = 65536    /* generous, because no robust access guards a pointer */
};

typedef struct starter {
    json_writer json;
    const millrace_reflection *shader;
    uint64_t pointers_written;
} starter;

static void new_line(starter *out)
{
    printf("%s\n%*s", out->json.after_value ? "," : "", 2 * (int)out->json.depth, "");
    out->json.after_value = false;
}

static void open_on_line(starter *out, const char *key, char bracket)
{
    new_line(out);
    json_open(&out->json, key, bracket);
}

static void close_on_line(starter *out, char bracket)
{
    if (out->json.after_value)
        printf("\n%*s", 2 * ((int)out->json.depth - 1), "");
    json_close(&out->json, bracket);
}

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
static void write_buffer(starter *out, const millrace_resource *resource)
{
    const uint32_t *group = out->shader->group_size;
    const millrace_type *type = resource->type;
    uint64_t threads = (uint64_t)group[0] * group[1] * group[2];
    millrace_dtype dtype = type ? common_dtype(type) : format_of(resource).dtype;
    uint64_t size = type ? MAX(type->size, 1) : threads * format_of(resource).texel_size;
    for (size_t i = 0; type && i < type->member_count; i++) {
        const millrace_member *member = type->members[i];
        if (member->type->kind == MILLRACE_TYPE_ARRAY && !member->type->count)
            size = MAX(size, member->offset + threads * member->type->stride);
    }
    json_string(&out->json, "dtype", dtype_describe(dtype)->name);
    json_unsigned(&out->json, "shape", howmany(size, dtype_size(dtype)));
}

static void write_image(starter *out, const millrace_resource *resource)
{
    bool cube = resource->dimensions == MILLRACE_DIMENSIONS_CUBE;
    bool layered = cube || resource->arrayed;
    uint32_t sizes[] = {cube ? 6 : IMAGE_SIDE, IMAGE_SIDE, IMAGE_SIDE};
    json_string(&out->json, "format", format_of(resource).name);
    json_unsigned_list(&out->json, "shape", sizes,
                       cube ? 3 : MIN(resource->dimensions + layered, 3));
    if (layered)
        json_bool(&out->json, cube ? "cube" : "layered", true);
}

static void write_declarations(starter *out, bool (*selects)(const millrace_resource *),
                               void (*write)(starter *, const millrace_resource *))
{
    for (size_t i = 0; i < out->shader->resource_count; i++) {
        const millrace_resource *resource = out->shader->resources[i];
        for (uint32_t j = 0; resource->access && selects(resource) && j < resource->count; j++) {
            open_on_line(out, name_of(out, resource, j).text, '{');
            write(out, resource);
            if (resource->access & MILLRACE_ACCESS_READ)
                json_unsigned(&out->json, "fill", 1);
            json_close(&out->json, '}');
        }
    }
}

static void write_memory(starter *out)
{
    uint64_t pointers = count_pointers(out->shader->push);
    bool has_images = false;
    for (size_t i = 0; i < out->shader->resource_count; i++) {
        const millrace_resource *resource = out->shader->resources[i];
        has_images |= resource->access && takes_image(resource);
        if (resource->access && takes_values(resource))
            pointers += resource->count * count_pointers(resource->type);
    }
    open_on_line(out, "buffers", '{');
    write_declarations(out, takes_buffer, write_buffer);
    for (uint64_t i = 0; i < pointers; i++) {
        open_on_line(out, pointed_name(i).text, '{');
        json_unsigned(&out->json, "shape", POINTED_COUNT);
        json_close(&out->json, '}');
    }
    close_on_line(out, '}');
    if (!has_images)
        return;
    open_on_line(out, "images", '{');
    write_declarations(out, takes_image, write_image);
    close_on_line(out, '}');
}

static void write_path(starter *out, const char *key, const char *path)
{
    char *absolute = realpath(path, NULL);
    json_string(&out->json, key, absolute ? absolute : path);
    free(absolute);
}

static void write_constants(starter *out)
{
    json_open(&out->json, "constants", '{');
    for (size_t i = 0; i < out->shader->constant_count; i++) {
        const millrace_constant_info *constant = out->shader->constants[i];
        char id[16];
        snprintf(id, sizeof id, "%u", constant->id);
        bool named = *constant->name && strcmp(constant->name, "comment") != 0;
        json_begin_value(&out->json, named ? constant->name : id);
        shader_print_constant(constant, true);
    }
    json_close(&out->json, '}');
}

static void write_kernel(starter *out, const char *path, const millrace_kernel_desc *desc)
{
    json_writer *json = &out->json;
    open_on_line(out, "kernels", '{');
    open_on_line(out, "kernel", '{');
    write_path(out, "file", path);
    if (desc->entry)
        json_string(json, "entry", desc->entry);
    if (desc->define_count && !desc->spirv) {
        json_open(json, "defines", '{');
        for (size_t i = 0; i < desc->define_count; i++)
            json_string(json, desc->defines[i].name, desc->defines[i].value);
        json_close(json, '}');
    }
    if (desc->include_folder_count) {
        json_open(json, "include", '[');
        for (size_t i = 0; i < desc->include_folder_count; i++)
            write_path(out, NULL, desc->include_folders[i]);
        json_close(json, ']');
    }
    if (desc->descriptor_count)
        json_unsigned(json, "descriptor_count", desc->descriptor_count);
    if (out->shader->constant_count)
        write_constants(out);
    json_close(json, '}');
    close_on_line(out, '}');
}

/* ---- Steps ---------------------------------------------------------------------------------- */

static void write_value(starter *out, const char *key, const millrace_type *type)
{
    if (type->kind == MILLRACE_TYPE_POINTER) {
        json_string(&out->json, key, pointed_name(out->pointers_written++).text);
        return;
    }
    if (type->kind == MILLRACE_TYPE_SCALAR) {
        json_unsigned(&out->json, key, 1);
        return;
    }
    bool named = type->kind == MILLRACE_TYPE_STRUCT;
    for (size_t i = 0; i < type->member_count; i++)
        named &= *type->members[i]->name != 0;
    json_open(&out->json, key, named ? '{' : '[');
    for (size_t i = 0; i < type->member_count; i++)
        write_value(out, named ? type->members[i]->name : NULL, type->members[i]->type);
    for (uint64_t i = 0; type->element && i < type->count; i++)
        write_value(out, NULL, type->element);
    json_close(&out->json, named ? '}' : ']');
}

static void write_argument(starter *out, const char *key, const millrace_resource *resource,
                           uint32_t element)
{
    json_writer *json = &out->json;
    shader_text name = name_of(out, resource, element);
    bool needs_format = takes_buffer(resource) && !resource->type && !resource->format;
    bool needs_sampler = resource->kind == MILLRACE_RESOURCE_SAMPLER ||
                         resource->kind == MILLRACE_RESOURCE_IMAGE_AND_SAMPLER;
    if (!needs_format && !needs_sampler && !takes_values(resource)) {
        json_string(json, key, name.text);
        return;
    }
    json_open(json, key, '{');
    if (takes_values(resource))
        write_value(out, "values", resource->type);
    if (takes_image(resource) || needs_format)
        json_string(json, needs_format ? "buffer" : "image", name.text);
    if (needs_format)
        json_string(json, "format", format_of(resource).name);
    if (needs_sampler) {
        json_open(json, "sampler", '{');
        json_string(json, "filter", "nearest");
        json_string(json, "address", "clamp");
        json_close(json, '}');
    }
    json_close(json, '}');
}

static void write_launch(starter *out)
{
    const millrace_reflection *shader = out->shader;
    open_on_line(out, NULL, '{');
    json_string(&out->json, "launch", "kernel");
    json_unsigned_list(&out->json, "threads", shader->group_size, 3);
    open_on_line(out, "args", '{');
    for (size_t i = 0; i < shader->resource_count; i++) {
        const millrace_resource *resource = shader->resources[i];
        if (!resource->access)
            continue;
        new_line(out);
        if (resource->count == 1) {
            write_argument(out, key_of(out, resource).text, resource, 0);
            continue;
        }
        json_open(&out->json, key_of(out, resource).text, '[');
        for (uint32_t element = 0; element < resource->count; element++)
            write_argument(out, NULL, resource, element);
        json_close(&out->json, ']');
    }
    close_on_line(out, '}');
    if (shader->push && shader->push->member_count) {
        new_line(out);
        write_value(out, "push", shader->push);
    }
    close_on_line(out, '}');
}

static void write_prints(starter *out)
{
    for (size_t i = 0; i < out->shader->resource_count; i++) {
        const millrace_resource *resource = out->shader->resources[i];
        for (uint32_t j = 0; resource->access & MILLRACE_ACCESS_WRITE && j < resource->count; j++) {
            open_on_line(out, NULL, '{');
            json_string(&out->json, "print", name_of(out, resource, j).text);
            json_close(&out->json, '}');
        }
    }
}

void print_starter_batch(const char *path, const millrace_kernel_desc *desc,
                         const millrace_reflection *shader)
{
    starter out = {.shader = shader};
    json_open(&out.json, NULL, '{');
    new_line(&out);
    json_unsigned(&out.json, "version", 1);
    write_memory(&out);
    write_kernel(&out, path, desc);
    open_on_line(&out, "steps", '[');
    write_launch(&out);
    write_prints(&out);
    close_on_line(&out, ']');
    close_on_line(&out, '}');
}
