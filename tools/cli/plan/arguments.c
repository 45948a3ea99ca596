/* All that the library would refuse in a launch is refused here, before anything has run. */
#include "tools/cli/plan/arguments.h"

#include "tools/cli/shader/shader.h"

#include <inttypes.h>
#include <string.h>

typedef struct binder {
    plan *batch;
    const named_kernel *kernel;
    const millrace_reflection *shader;
    const arguments *bound;
    bool grid_is_empty;
} binder;

/* ---- One argument --------------------------------------------------------------------------- */

static bool check_device_limits(const binder *state, const millrace_resource *resource,
                                const view *given)
{
    const millrace_adapter_info *adapter = &state->batch->adapter;
    bool is_uniform = resource->kind == MILLRACE_RESOURCE_UNIFORM_BUFFER;
    uint32_t alignment = is_uniform ? adapter->uniform_alignment : adapter->binding_alignment;
    uint64_t limit = is_uniform ? adapter->max_uniform_binding : adapter->max_storage_binding;
    if (given->offset % alignment)
        return fail("the view starts at byte %" PRIu64
                    " of \"%s\"; this device needs a multiple of "
                    "%u, and a multiple of %d suits every device",
                    given->offset, given->buffer->name, alignment, MILLRACE_BINDING_ALIGNMENT);
    if (given->size > limit)
        return fail("\"%s\" gives %" PRIu64 " bytes; this device's limit for a %s is %" PRIu64
                    ", so pass a smaller view",
                    given->buffer->name, given->size, shader_resource_kind_name(resource), limit);
    return true;
}

/* Shaders do read one type as another, so this is only a warning. Words that hold smaller elements,
 * and integers of the other sign, are too common to deserve one. */
static void warn_of_other_dtype(const binder *state, const millrace_resource *resource,
                                const view *given)
{
    const millrace_type *type = resource->type;
    if (given->buffer->warned || !type || type->member_count != 1)
        return;
    for (type = type->members[0]->type; type->kind != MILLRACE_TYPE_SCALAR; type = type->element)
        if (type->kind == MILLRACE_TYPE_POINTER || !type->element)
            return;
    millrace_dtype declared = type->dtype;
    bool same_size = dtype_size(declared) == dtype_size(given->dtype);
    bool packs = dtype_size(declared) > dtype_size(given->dtype) || given->dtype == MILLRACE_BF16;
    if (declared == given->dtype ||
        (!dtype_is_float(declared) && (packs || (same_size && !dtype_is_float(given->dtype)))))
        return;
    given->buffer->warned = true;
    tell_user("warning: buffer \"%s\" is %s, but kernel \"%s\" declares %s as %s and sees the same "
              "bytes; set the buffer's \"dtype\" if that is not meant",
              given->buffer->name, dtype_describe(given->dtype)->name, state->kernel->name,
              shader_resource_label(resource).text, dtype_describe(declared)->name);
}

static bool check_kind(const millrace_resource *resource)
{
    return resource->kind == MILLRACE_RESOURCE_STORAGE_BUFFER ||
           resource->kind == MILLRACE_RESOURCE_UNIFORM_BUFFER ||
           fail("%s is of the kind \"%s\"; a batch can pass only storage and uniform buffers",
                shader_resource_label(resource).text, shader_resource_kind_name(resource));
}

static bool bind_one(const binder *state, const millrace_resource *resource, uint32_t element,
                     const cJSON *node)
{
    view given;
    if (cJSON_IsNull(node))
        return true;
    if (!check_kind(resource) || !view_compile(state->batch, node, &given) ||
        (state->batch->device.id && !check_device_limits(state, resource, &given)))
        return blame(node);
    if (resource->access && !state->grid_is_empty) {
        if (given.size == 0)
            return fail_at(node, "this is empty, but the kernel uses %s",
                           shader_resource_label(resource).text);
        warn_of_other_dtype(state, resource, &given);
    }
    size_t position = resource->first_arg + element;
    state->bound->args[position] = (millrace_arg){.offset = given.offset, .size = given.size};
    state->bound->buffers[position] = given.buffer;
    return true;
}

/* `node` is a list with an item for each element of the binding, or its only element. */
static bool bind_resource(const binder *state, const millrace_resource *resource, const cJSON *node)
{
    if (cJSON_IsNull(node) || (resource->count == 1 && !cJSON_IsArray(node)))
        return bind_one(state, resource, 0, node);
    if (!cJSON_IsArray(node) || (uint32_t)cJSON_GetArraySize(node) != resource->count)
        return fail_at(node, "%s takes a list of %u", shader_resource_label(resource).text,
                       resource->count);
    uint32_t element = 0;
    FOR_EACH_CHILD (item, node)
        if (!bind_one(state, resource, element++, item))
            return false;
    return true;
}

/* ---- By position ---------------------------------------------------------------------------- */

static bool bind_list(const binder *state, const cJSON *list)
{
    const millrace_reflection *shader = state->shader;
    size_t given = 0, used = 0;
    FOR_EACH_CHILD (item, list)
        given += cJSON_IsArray(item) ? (size_t)cJSON_GetArraySize(item) : 1;
    for (size_t i = 0; i < shader->resource_count; i++)
        used += shader->resources[i]->access ? shader->resources[i]->count : 0;
    if (given > shader->arg_count)
        return fail_at(list, "kernel \"%s\" takes %zu argument%s, but %zu %s given",
                       state->kernel->name, shader->arg_count, shader->arg_count == 1 ? "" : "s",
                       given, given == 1 ? "is" : "are");

    const cJSON *item = list->child;
    for (size_t i = 0; item && i < shader->resource_count; i++) {
        const millrace_resource *resource = shader->resources[i];
        if (given == used && !resource->access)
            continue;
        bool nested = cJSON_IsArray(item);
        for (uint32_t element = 0; item && element < (nested ? 1 : resource->count); element++) {
            if (nested ? !bind_resource(state, resource, item)
                       : !bind_one(state, resource, element, item))
                return false;
            item = item->next;
        }
    }
    return true;
}

/* ---- By name -------------------------------------------------------------------------------- */

typedef enum match {
    MATCH_NONE,
    MATCH_LOOSE, /* a binding of another set than 0, or one of the resource's further names */
    MATCH_EXACT
} match;

static match match_key(const millrace_resource *resource, const char *key)
{
    if (*key >= '0' && *key <= '9') {
        char place[24];
        snprintf(place, sizeof place, "%u.%u", resource->set, resource->binding);
        if (strcmp(key, strchr(place, '.') + 1) == 0)
            return resource->set == 0 ? MATCH_EXACT : MATCH_LOOSE;
        return strcmp(key, place) == 0 ? MATCH_EXACT : MATCH_NONE;
    }
    for (size_t i = 0; i < resource->name_count; i++)
        if (strcmp(key, resource->names[i]) == 0)
            return i == 0 ? MATCH_EXACT : MATCH_LOOSE;
    return MATCH_NONE;
}

static bool fail_unknown(const binder *state, const cJSON *member)
{
    suggestion guess = {.given = member->string};
    for (size_t i = 0; i < state->shader->resource_count; i++)
        for (size_t j = 0; j < state->shader->resources[i]->name_count; j++)
            suggestion_offer(&guess, state->shader->resources[i]->names[j]);
    failure_record(EXIT_BAD_INPUT, member, "kernel \"%s\" has no binding \"%s\"",
                   state->kernel->name, member->string);
    return suggest(&guess);
}

static bool bind_member(const binder *state, const cJSON *member)
{
    const millrace_resource *found = NULL, *rival = NULL;
    match best = MATCH_NONE;
    for (size_t i = 0; i < state->shader->resource_count; i++) {
        const millrace_resource *resource = state->shader->resources[i];
        match quality = match_key(resource, member->string);
        if (quality > best) {
            best = quality;
            found = resource;
            rival = NULL;
        } else if (found && quality == best) {
            rival = resource;
        }
    }
    if (!found)
        return field_is_remark(member) || fail_unknown(state, member);
    if (rival)
        return fail_at(member,
                       "\"%s\" is ambiguous: it may be %s or %s; use a key such as \"%u.%u\"",
                       member->string, shader_resource_label(found).text,
                       shader_resource_label(rival).text, found->set, found->binding);
    if (found->count && state->bound->buffers[found->first_arg])
        return fail_at(member, "%s is given twice; keep one", shader_resource_label(found).text);
    return bind_resource(state, found, member);
}

static bool check_complete(const binder *state)
{
    for (size_t i = 0; i < state->shader->resource_count; i++) {
        const millrace_resource *resource = state->shader->resources[i];
        for (uint32_t element = 0; resource->access && element < resource->count; element++)
            if (!state->bound->buffers[resource->first_arg + element])
                return check_kind(resource) &&
                       fail("kernel \"%s\" uses %s, but its argument is missing from \"args\"",
                            state->kernel->name, shader_resource_label(resource).text);
    }
    return true;
}

bool arguments_compile(plan *batch, const cJSON *launch, const named_kernel *kernel,
                       bool grid_is_empty, const arguments *bound)
{
    const binder state = {batch, kernel, kernel->reflection, bound, grid_is_empty};
    const cJSON *node = field_find(launch, "args");
    if (node && cJSON_IsArray(node)) {
        if (!bind_list(&state, node))
            return false;
    } else if (node && !cJSON_IsObject(node)) {
        return field_mismatch(node, "a list or an object of buffers");
    } else {
        FOR_EACH_CHILD (member, node)
            if (!bind_member(&state, member))
                return false;
    }
    return check_complete(&state) || blame(node);
}
