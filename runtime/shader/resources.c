/* Turns a module's variables into the reflection's resources and push block.
 *
 * Variables that share a set and a binding are aliases, and become one resource. The aliases that
 * the entry point uses decide its kind, because another entry point may use the binding
 * differently. */
#include "runtime/shader/passes.h"

#include <stdlib.h>
#include <string.h>

/* The limits are far past what a device binds or an author writes. They bound the work that a
 * module can cause, here and in code that walks the reflection. */
enum {
    MOST_ARGUMENTS = 1 << 20,
    MOST_ALIASES = 256,
    MOST_BLOCK_PARTS = 1 << 16,
    NAMES_PER_VARIABLE = 3 /* its instance name, its only member's name and its block's name */
};

typedef struct variable {
    const definition *source;
    const definition *type; /* of one descriptor */
    millrace_resource_kind kind;
    uint32_t count;
    shader_image image;
} variable;

static bool is_resource(const definition *candidate)
{
    return is_variable_in(candidate, SpvStorageClassStorageBuffer) ||
           is_variable_in(candidate, SpvStorageClassUniform) ||
           is_variable_in(candidate, SpvStorageClassUniformConstant);
}

static millrace_status refuse(millrace_status status, const definition *source, const char *reason)
{
    return FAIL(status, "set %u, binding %u (\"%s\") %s", source->set, source->binding,
                source->name, reason);
}

static millrace_status check_block(const definition *type, bool is_uniform, feature_set *needs)
{
    if (opcode_of(type->at) != SpvOpTypeStruct || !type->layout || !type->layout->is_explicit)
        return FAIL(MILLRACE_ERROR_COMPILE,
                    "block \"%s\" lacks an offset, a stride or an array's length", type->name);
    if (type->layout->part_count > MOST_BLOCK_PARTS)
        return FAIL(MILLRACE_ERROR_COMPILE, "block \"%s\" has more than %d nested members",
                    type->name, MOST_BLOCK_PARTS);
    if (type->layout->rules == RULES_SCALAR)
        needs->has[FEATURE_scalarBlockLayout] = true;
    if (type->layout->rules == RULES_STD430 && is_uniform)
        needs->has[FEATURE_uniformBufferStandardLayout] = true;
    return MILLRACE_OK;
}

static millrace_status count_descriptors(const module *code, variable *found)
{
    instruction array = found->type->at;
    found->count = 1;
    if (opcode_of(array) != SpvOpTypeArray && opcode_of(array) != SpvOpTypeRuntimeArray)
        return MILLRACE_OK;
    found->type = module_operand(code, array, 2);
    if (opcode_of(found->type->at) == SpvOpTypeArray)
        return refuse(MILLRACE_ERROR_UNSUPPORTED, found->source,
                      "is an array of arrays, which Vulkan cannot bind; make it one array");
    if (opcode_of(array) == SpvOpTypeRuntimeArray && code->descriptor_count > 0) {
        found->count =
            code->descriptor_count > MOST_ARGUMENTS ? MOST_ARGUMENTS + 1 : code->descriptor_count;
        return MILLRACE_OK;
    }
    if (opcode_of(array) == SpvOpTypeRuntimeArray)
        return found->source->used
                   ? refuse(MILLRACE_ERROR_UNSUPPORTED, found->source,
                            "is an array with no length; give it one, or set descriptor_count")
                   : MILLRACE_OK;
    const constant_value *length = module_operand(code, array, 3)->value;
    if (!length)
        return refuse(MILLRACE_ERROR_COMPILE, found->source, "has no length with these constants");
    found->count = length->lanes[0] > MOST_ARGUMENTS ? MOST_ARGUMENTS + 1 : length->lanes[0];
    return MILLRACE_OK;
}

static millrace_status read_image(const module *code, instruction type, variable *found)
{
    enum {
        WITHOUT_SAMPLER = 2
    };
    shader_image *image = &found->image;
    uint32_t dimension = word_of(type, 3);
    if (opcode_of(type) != SpvOpTypeImage ||
        (dimension > SpvDimCube && dimension != SpvDimBuffer) ||
        word_of(type, 8) > SpvImageFormatR8ui ||
        !module_scalar_dtype(module_operand(code, type, 2)->at, &image->component))
        return refuse(MILLRACE_ERROR_COMPILE, found->source,
                      "is not a buffer, image or sampler that a kernel can take");
    image->dimension = dimension == SpvDimBuffer ? SHADER_DIMENSION_BUFFER : dimension;
    image->compares = word_of(type, 4) == 1;
    image->arrayed = word_of(type, 5) != 0;
    image->multisampled = word_of(type, 6) != 0;
    image->format = word_of(type, 8);

    bool is_storage = word_of(type, 7) == WITHOUT_SAMPLER;
    if (dimension == SpvDimBuffer)
        found->kind = is_storage ? MILLRACE_RESOURCE_STORAGE_TEXEL_BUFFER
                                 : MILLRACE_RESOURCE_UNIFORM_TEXEL_BUFFER;
    else if (type != found->type->at)
        found->kind = MILLRACE_RESOURCE_IMAGE_AND_SAMPLER;
    else
        found->kind =
            is_storage ? MILLRACE_RESOURCE_STORAGE_IMAGE : MILLRACE_RESOURCE_SAMPLED_IMAGE;
    return MILLRACE_OK;
}

static millrace_status read_variable(const module *code, const definition *source,
                                     feature_set *needs, variable *found)
{
    *found = (variable){.source = source, .type = module_pointee(code, source)};
    if (!source->has_binding)
        return FAIL(MILLRACE_ERROR_COMPILE, "resource \"%s\" has no binding", source->name);
    TRY(count_descriptors(code, found));

    instruction type = found->type->at;
    if (!is_variable_in(source, SpvStorageClassUniformConstant)) {
        bool is_uniform =
            is_variable_in(source, SpvStorageClassUniform) && !found->type->is_buffer_block;
        found->kind =
            is_uniform ? MILLRACE_RESOURCE_UNIFORM_BUFFER : MILLRACE_RESOURCE_STORAGE_BUFFER;
        return check_block(found->type, is_uniform, needs);
    }
    if (opcode_of(type) == SpvOpTypeSampler) {
        found->kind = MILLRACE_RESOURCE_SAMPLER;
        return MILLRACE_OK;
    }
    if (opcode_of(type) == SpvOpTypeSampledImage)
        type = module_operand(code, type, 2)->at;
    return read_image(code, type, found);
}

/* Notes the feature for indexing an array of descriptors dynamically. GLSL compilers leave out the
 * capability that would declare it. */
static void note_dynamic_indexing(const module *code, const variable *found, feature_set *needs)
{
    if (!found->source->indexed_dynamically || found->type == module_pointee(code, found->source))
        return;
    if (found->kind == MILLRACE_RESOURCE_STORAGE_BUFFER)
        needs->has[FEATURE_shaderStorageBufferArrayDynamicIndexing] = true;
    else if (found->kind == MILLRACE_RESOURCE_UNIFORM_BUFFER)
        needs->has[FEATURE_shaderUniformBufferArrayDynamicIndexing] = true;
    else if (found->kind == MILLRACE_RESOURCE_STORAGE_IMAGE)
        needs->has[FEATURE_shaderStorageImageArrayDynamicIndexing] = true;
    else if (found->image.dimension != SHADER_DIMENSION_BUFFER)
        needs->has[FEATURE_shaderSampledImageArrayDynamicIndexing] = true;
}

static uint64_t binding_key(const variable *found)
{
    return (uint64_t)found->source->set << 32 | found->source->binding;
}

static int compare_variables(const void *left, const void *right)
{
    const variable *a = left;
    const variable *b = right;
    if (binding_key(a) != binding_key(b))
        return binding_key(a) < binding_key(b) ? -1 : 1;
    return (a->source > b->source) - (a->source < b->source);
}

static bool is_for_sampling(uint32_t kind)
{
    return kind == MILLRACE_RESOURCE_SAMPLED_IMAGE || kind == MILLRACE_RESOURCE_SAMPLER ||
           kind == MILLRACE_RESOURCE_IMAGE_AND_SAMPLER;
}

static uint32_t access_of(const variable *found)
{
    if (!found->source->used)
        return 0;
    bool is_writable = found->kind == MILLRACE_RESOURCE_STORAGE_BUFFER ||
                       found->kind == MILLRACE_RESOURCE_STORAGE_TEXEL_BUFFER ||
                       found->kind == MILLRACE_RESOURCE_STORAGE_IMAGE;
    /* A resource that is only asked for its size must still be bound, so it counts as read. */
    return is_writable && found->source->access ? found->source->access : MILLRACE_ACCESS_READ;
}

static void add_name(millrace_resource *resource, const char **names, const char *name)
{
    for (size_t i = 0; i < resource->name_count; i++) {
        if (strcmp(names[i], name) == 0)
            return;
    }
    if (name[0])
        names[resource->name_count++] = name;
}

static void add_alias(millrace_resource *resource, const char **names, const millrace_type **blocks,
                      const variable *alias)
{
    add_name(resource, names, alias->source->name);
    if (opcode_of(alias->type->at) == SpvOpTypeStruct) {
        const millrace_type *block = &alias->type->layout->type;
        if (block->member_count == 1)
            add_name(resource, names, block->members[0]->name);
        add_name(resource, names, block->name);
        if (!resource->type)
            resource->type = block;
        if (alias->source->used)
            blocks[resource->block_count++] = block;
    }
    if (alias->count > resource->count)
        resource->count = alias->count;
    resource->access |= access_of(alias);
}

/* Returns the alias that decides the binding's kind: a used one if there is any, and an image
 * rather than a sampler. */
static const variable *choose_primary(const variable *aliases, size_t count)
{
    const variable *primary = aliases;
    for (const variable *alias = aliases; alias < aliases + count; alias++) {
        bool outranks_sampler =
            primary->kind == MILLRACE_RESOURCE_SAMPLER && is_for_sampling(alias->kind);
        if (outranks_sampler || (alias->source->used && !primary->source->used))
            primary = alias;
    }
    return primary;
}

static millrace_status merge(const variable *aliases, size_t count, arena *kept,
                             millrace_resource *resource, shader_image *image)
{
    const variable *primary = choose_primary(aliases, count);
    if (count > MOST_ALIASES)
        return FAIL(MILLRACE_ERROR_COMPILE, "set %u, binding %u has more than %d aliases",
                    primary->source->set, primary->source->binding, MOST_ALIASES);
    const char **names;
    const millrace_type **blocks;
    TRY(ALLOCATE(kept, names, NAMES_PER_VARIABLE * count));
    TRY(ALLOCATE(kept, blocks, count));
    *resource = (millrace_resource){.names = names,
                                    .blocks = blocks,
                                    .set = primary->source->set,
                                    .binding = primary->source->binding,
                                    .kind = primary->kind};
    *image = primary->image;
    if (primary->kind >= MILLRACE_RESOURCE_STORAGE_IMAGE &&
        primary->kind != MILLRACE_RESOURCE_SAMPLER)
        resource->dimensions = MILLRACE_DIMENSIONS_1D + image->dimension;
    resource->arrayed = image->arrayed;
    resource->format = image->format;
    resource->component = image->component;
    for (const variable *alias = aliases; alias < aliases + count; alias++) {
        if (alias->kind != primary->kind) {
            if (!alias->source->used)
                continue;
            if (!is_for_sampling(alias->kind) || !is_for_sampling(primary->kind))
                return refuse(MILLRACE_ERROR_COMPILE, alias->source,
                              "is used as two kinds of resource; give each its own binding");
            resource->kind = MILLRACE_RESOURCE_IMAGE_AND_SAMPLER;
        }
        add_alias(resource, names, blocks, alias);
        image->undeclared_access |= alias->image.format ? 0 : alias->source->access;
    }
    resource->name = resource->name_count ? names[0] : "";
    return MILLRACE_OK;
}

static millrace_status merge_all(const variable *variables, size_t count, arena *kept,
                                 shader *result)
{
    millrace_reflection *reflection = &result->reflection;
    const millrace_resource **list;
    shader_image *images;
    TRY(ALLOCATE(kept, list, count));
    TRY(ALLOCATE(kept, images, count));
    reflection->resources = list;
    result->images = images;
    for (size_t first = 0, end = 0; first < count; first = end) {
        while (end < count && binding_key(&variables[end]) == binding_key(&variables[first]))
            end++;
        millrace_resource *resource;
        TRY(ALLOCATE(kept, resource, 1));
        TRY(merge(variables + first, end - first, kept, resource, images++));
        resource->first_arg = (uint32_t)reflection->arg_count;
        reflection->arg_count += resource->count;
        if (reflection->arg_count > MOST_ARGUMENTS)
            return FAIL(MILLRACE_ERROR_COMPILE, "the shader takes more than %d arguments",
                        MOST_ARGUMENTS);
        list[reflection->resource_count++] = resource;
    }
    return MILLRACE_OK;
}

/* Finds the push block. An unused one counts too, as an unused binding does, unless it may belong
 * to another entry point. */
static millrace_status find_push_block(const module *code, shader *result)
{
    const definition *chosen = NULL;
    EACH_DEFINITION (code, each) {
        if (!is_variable_in(each, SpvStorageClassPushConstant))
            continue;
        if (each->used && chosen && chosen->used)
            return FAIL(MILLRACE_ERROR_COMPILE, "the entry point uses two push blocks; join them");
        if (each->used || (!chosen && code->entry_count == 1))
            chosen = each;
    }
    if (!chosen)
        return MILLRACE_OK;
    const definition *block = module_pointee(code, chosen);
    TRY(check_block(block, false, &result->needs));
    result->reflection.push = &block->layout->type;
    result->reflection.push_size = block->layout->type.size;
    return MILLRACE_OK;
}

millrace_status resources_list(const module *code, arena *kept, shader *result)
{
    size_t count = 0;
    EACH_DEFINITION (code, each)
        count += is_resource(each);
    variable *variables;
    TRY(ALLOCATE(code->scratch, variables, count));
    variable *next = variables;
    EACH_DEFINITION (code, each) {
        if (!is_resource(each))
            continue;
        TRY(read_variable(code, each, &result->needs, next));
        note_dynamic_indexing(code, next++, &result->needs);
    }
    qsort(variables, count, sizeof *variables, compare_variables);
    TRY(merge_all(variables, count, kept, result));
    return find_push_block(code, result);
}
