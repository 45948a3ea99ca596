/* Implements `millrace inspect`, which shows a shader's reflection in the words that a batch file
 * uses for it. */
#include "tools/cli/base/json.h"
#include "tools/cli/commands/commands.h"
#include "tools/cli/plan/images.h"
#include "tools/cli/plan/kernels.h"
#include "tools/cli/shader/shader.h"

#include <inttypes.h>
#include <string.h>

static const char *access_name(const millrace_resource *resource)
{
    static const char *const names[] = {"unused", "read", "write", "read-write"};
    return names[resource->access & (MILLRACE_ACCESS_READ | MILLRACE_ACCESS_WRITE)];
}

static bool has_texels(const millrace_resource *resource)
{
    return !resource->type && resource->kind != MILLRACE_RESOURCE_SAMPLER;
}

static const millrace_type *innermost(const millrace_type *type)
{
    while (type->kind != MILLRACE_TYPE_POINTER && type->element)
        type = type->element;
    return type;
}

/* ---- Text ----------------------------------------------------------------------------------- */

static void print_members(const millrace_type *block, int indent)
{
    for (size_t i = 0; block && i < block->member_count; i++) {
        const millrace_member *member = block->members[i];
        printf("%*s%s: %s, at byte %" PRIu64, indent, "",
               *member->name ? member->name : "(no name)", shader_type_name(member->type).text,
               member->offset);
        if (member->type->kind == MILLRACE_TYPE_ARRAY || member->type->kind == MILLRACE_TYPE_MATRIX)
            printf(", stride %" PRIu64, member->type->stride);
        putchar('\n');
        print_members(innermost(member->type), indent + 2);
    }
}

static void print_resource(const millrace_resource *resource)
{
    printf("  %u.%u", resource->set, resource->binding);
    for (size_t i = 0; i < resource->name_count; i++)
        printf("%s%s", i ? " or " : " ", resource->names[i]);
    printf(": %s", shader_resource_kind_name(resource));
    if (resource->count != 1)
        printf(" x %u", resource->count);
    if (resource->dimensions)
        printf(", %s%s", shader_dimensions_name(resource->dimensions),
               resource->arrayed ? " layered" : "");
    if (resource->format)
        printf(", %s", format_describe(resource->format).name);
    else if (has_texels(resource))
        printf(", any %s format", dtype_describe(resource->component)->name);
    printf(", %s\n", access_name(resource));
    print_members(resource->type, 4);
}

static void print_reflection(const millrace_reflection *shader)
{
    printf("entry point: %s\nworkgroup size: %u x %u x %u\nshared memory: %" PRIu64 " bytes\n",
           shader->entry, shader->group_size[0], shader->group_size[1], shader->group_size[2],
           shader->shared_size);
    printf("bindings:%s\n", shader->resource_count ? "" : " none");
    for (size_t i = 0; i < shader->resource_count; i++)
        print_resource(shader->resources[i]);
    printf("push: %zu bytes\n", shader->push_size);
    print_members(shader->push, 2);
    printf("constants:%s\n", shader->constant_count ? "" : " none");
    for (size_t i = 0; i < shader->constant_count; i++) {
        const millrace_constant_info *constant = shader->constants[i];
        printf("  %u", constant->id);
        for (size_t name = 0; name < constant->name_count; name++)
            printf("%s%s", name ? " or " : " ", constant->names[name]);
        printf(": %s = %s\n", dtype_describe(constant->dtype)->name,
               dtype_format(constant->dtype, shader_constant_value(constant)).text);
    }
    print_name_list("features:", shader->features, shader->feature_count);
    print_name_list("files:", shader->files, shader->file_count);
}

/* ---- JSON ----------------------------------------------------------------------------------- */

static void add_members(cJSON *parent, const char *key, const millrace_type *block)
{
    cJSON *members = json_add_list(parent, key);
    for (size_t i = 0; block && i < block->member_count; i++) {
        const millrace_member *member = block->members[i];
        cJSON *json = json_add_object(members, NULL);
        json_add_string(json, "name", member->name);
        json_add_string(json, "type", shader_type_name(member->type).text);
        json_add_unsigned(json, "offset", member->offset);
        json_add_unsigned(json, "size", member->type->size);
        if (member->type->stride)
            json_add_unsigned(json, "stride", member->type->stride);
        if (innermost(member->type)->member_count)
            add_members(json, "members", innermost(member->type));
    }
}

static void describe_resource(cJSON *json, const millrace_resource *resource)
{
    json_add_unsigned(json, "set", resource->set);
    json_add_unsigned(json, "binding", resource->binding);
    json_add_string(json, "name", resource->name);
    json_add_string_list(json, "names", resource->names, resource->name_count);
    json_add_string(json, "kind", shader_resource_kind_name(resource));
    json_add_unsigned(json, "count", resource->count);
    json_add_string(json, "access", access_name(resource));
    if (has_texels(resource)) {
        json_add_string(json, "dimensions", shader_dimensions_name(resource->dimensions));
        json_add_bool(json, "layered", resource->arrayed);
        json_add_string(json, "format", format_describe(resource->format).name);
        json_add_string(json, "component", dtype_describe(resource->component)->name);
    }
    add_members(json, "members", resource->type);
}

static void describe_constant(cJSON *json, const millrace_constant_info *constant)
{
    json_add_unsigned(json, "id", constant->id);
    json_add_string(json, "name", constant->name);
    if (constant->name_count > 1)
        json_add_string_list(json, "names", constant->names, constant->name_count);
    json_add_string(json, "type", dtype_describe(constant->dtype)->name);
    json_add_raw(json, "default",
                 dtype_format_json(constant->dtype, shader_constant_value(constant)).text);
}

static bool print_reflection_as_json(const millrace_reflection *shader)
{
    cJSON *json = json_new_tree();
    json_add_string(json, "entry", shader->entry);
    json_add_unsigned_list(json, "group_size", shader->group_size, 3);
    json_add_unsigned(json, "shared_size", shader->shared_size);
    cJSON *bindings = json_add_list(json, "bindings");
    for (size_t i = 0; i < shader->resource_count; i++)
        describe_resource(json_add_object(bindings, NULL), shader->resources[i]);
    json_add_unsigned(json, "push_size", shader->push_size);
    add_members(json, "push", shader->push);
    cJSON *constants = json_add_list(json, "constants");
    for (size_t i = 0; i < shader->constant_count; i++)
        describe_constant(json_add_object(constants, NULL), shader->constants[i]);
    json_add_string_list(json, "features", shader->features, shader->feature_count);
    json_add_string_list(json, "files", shader->files, shader->file_count);
    return json_print_line(json);
}

/* ---- The command ---------------------------------------------------------------------------- */

/* The options become what a batch would say, so that they are read and refused in the same way. */
static bool read_constants(options *given, millrace_kernel_desc *desc)
{
    const option_values *list = &given->given[OPTION_CONSTANT];
    cJSON *object = arena_array(&given->memory, list->count + 1, sizeof *object);
    if (!object)
        return false;
    object->type = cJSON_Object;
    for (size_t i = 0; i < list->count; i++) {
        const char *value, *name = option_split(&given->memory, list->values[i], &value);
        if (!name || !value)
            return name && fail("--constant %s: expected NAME=VALUE", name);
        value = strcmp(value, "true") == 0 ? "1" : strcmp(value, "false") == 0 ? "0" : value;
        cJSON *member = &object[i + 1];
        *member =
            (cJSON){.type = cJSON_String, .string = (char *)name, .valuestring = (char *)value};
        *(i ? &object[i].next : &object->child) = member;
    }
    if (!list->count || kernels_read_constants(&given->memory, object, desc))
        return true;
    if (failure_last()->node)
        failure_prepend("--constant %s: ", failure_last()->node->string);
    return false;
}

static bool read_descriptor_count(const options *given, millrace_kernel_desc *desc)
{
    const char *text = given->given[OPTION_DESCRIPTOR_COUNT].values[0];
    number count;
    return !text ||
           (number_parse(text, &count) &&
            dtype_store(MILLRACE_U32, count, &desc->descriptor_count)) ||
           fail("--descriptor-count %s: expected a whole number", text);
}

bool command_inspect(options *given)
{
    const option_values *macros = &given->given[OPTION_DEFINE];
    millrace_define *defines = arena_array(&given->memory, macros->count, sizeof *defines);
    if (!defines)
        return false;
    for (size_t i = 0; i < macros->count; i++) {
        defines[i].name = option_split(&given->memory, macros->values[i], &defines[i].value);
        if (!defines[i].name)
            return false;
    }
    millrace_kernel_desc desc = {
        .struct_size = sizeof desc,
        .entry = given->given[OPTION_ENTRY].values[0],
        .defines = defines,
        .define_count = macros->count,
        .include_folders = given->given[OPTION_INCLUDE].values,
        .include_folder_count = given->given[OPTION_INCLUDE].count,
    };
    const millrace_reflection *shader;
    if (!shader_load(&given->memory, given->operand, NULL, &desc) ||
        !read_descriptor_count(given, &desc) || !read_constants(given, &desc) ||
        !succeeded(millrace_reflect(&desc, &shader)))
        return false;
    bool done = true;
    if (given->given[OPTION_BATCH].count)
        done = print_starter_batch(given->operand, &desc, shader);
    else if (given->given[OPTION_JSON].count)
        done = print_reflection_as_json(shader);
    else
        print_reflection(shader);
    millrace_reflection_free(shader);
    return done;
}
