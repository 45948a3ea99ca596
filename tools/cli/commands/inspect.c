/* `millrace inspect`: a shader's reflection, in the words that a batch file uses for it. */
#include "tools/cli/base/json_writer.h"
#include "tools/cli/commands/commands.h"
#include "tools/cli/data/array.h"
#include "tools/cli/shader/shader.h"

#include <inttypes.h>
#include <stdio.h>

static const char *access_name(const millrace_resource *resource)
{
    static const char *const names[] = {"unused", "read", "write", "read-write"};
    return names[resource->access & (MILLRACE_ACCESS_READ | MILLRACE_ACCESS_WRITE)];
}

static array constant_value(const millrace_constant_info *constant, char *element)
{
    dtype_store_bits(constant->dtype, constant->bits, element);
    return (array){.dtype = constant->dtype, .shape = {.count = 1}, .data = element};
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
        printf("%*s%s: %s, at byte %" PRIu64 "\n", indent, "",
               *member->name ? member->name : "(no name)", shader_type_name(member->type).text,
               member->offset);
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
        char element[LARGEST_ELEMENT];
        array value = constant_value(constant, element);
        printf("  %u%s%s: %s = ", constant->id, *constant->name ? " " : "", constant->name,
               dtype_describe(value.dtype)->name);
        array_print(&value, false);
        putchar('\n');
    }
    print_name_list("features:", shader->features, shader->feature_count);
}

/* ---- JSON ----------------------------------------------------------------------------------- */

static void write_members(json_writer *json, const char *key, const millrace_type *block)
{
    json_open(json, key, '[');
    for (size_t i = 0; block && i < block->member_count; i++) {
        const millrace_member *member = block->members[i];
        json_open(json, NULL, '{');
        json_string(json, "name", member->name);
        json_string(json, "type", shader_type_name(member->type).text);
        json_unsigned(json, "offset", member->offset);
        json_unsigned(json, "size", member->type->size);
        if (innermost(member->type)->member_count)
            write_members(json, "members", innermost(member->type));
        json_close(json, '}');
    }
    json_close(json, ']');
}

static void write_resource(json_writer *json, const millrace_resource *resource)
{
    json_open(json, NULL, '{');
    json_unsigned(json, "set", resource->set);
    json_unsigned(json, "binding", resource->binding);
    json_string(json, "name", resource->name);
    json_string_list(json, "names", resource->names, resource->name_count);
    json_string(json, "kind", shader_resource_kind_name(resource));
    json_unsigned(json, "count", resource->count);
    json_string(json, "access", access_name(resource));
    write_members(json, "members", resource->type);
    json_close(json, '}');
}

static void write_constant(json_writer *json, const millrace_constant_info *constant)
{
    char element[LARGEST_ELEMENT];
    array value = constant_value(constant, element);
    json_open(json, NULL, '{');
    json_unsigned(json, "id", constant->id);
    json_string(json, "name", constant->name);
    json_string(json, "type", dtype_describe(value.dtype)->name);
    json_begin_value(json, "default");
    array_print(&value, true);
    json_close(json, '}');
}

static void write_reflection(json_writer *json, const millrace_reflection *shader)
{
    json_open(json, NULL, '{');
    json_string(json, "entry", shader->entry);
    json_unsigned_list(json, "group_size", shader->group_size, 3);
    json_unsigned(json, "shared_size", shader->shared_size);
    json_open(json, "bindings", '[');
    for (size_t i = 0; i < shader->resource_count; i++)
        write_resource(json, shader->resources[i]);
    json_close(json, ']');
    json_unsigned(json, "push_size", shader->push_size);
    write_members(json, "push", shader->push);
    json_open(json, "constants", '[');
    for (size_t i = 0; i < shader->constant_count; i++)
        write_constant(json, shader->constants[i]);
    json_close(json, ']');
    json_string_list(json, "features", shader->features, shader->feature_count);
    json_close(json, '}');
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
    if (!shader_load(&given->memory, given->operand, &desc) ||
        !succeeded(millrace_reflect(&desc, &shader)))
        return false;
    if (given->given[OPTION_JSON].count)
        write_reflection(&(json_writer){0}, shader);
    else
        print_reflection(shader);
    millrace_reflection_free(shader);
    return true;
}
