/* Writes a launch as a step of the captured batch, and translates the device addresses among its
 * push values. A launch that would follow any other address is left out and reported, because in
 * the replay that address could lead anywhere. */
#include "streams/debug/capture/launch.h"

#include "runtime/base/text_json.h"

#include <inttypes.h>
#include <string.h>

enum {
    ADDRESS_SIZE = sizeof(uint64_t)
};

static size_t argument_count(const work *w)
{
    return command_argument_count(&w->command);
}

static uint64_t pushed_at(const work *w, size_t at)
{
    uint64_t value;
    memcpy(&value, (const char *)w->command.launch.push + at, sizeof value);
    return value;
}

/* Finds the argument whose buffer the push value at byte `at` points into. If there is none, an
 * address just past a buffer's end counts too. */
static bool find_target(const work *w, size_t at, size_t *index, uint64_t *offset)
{
    if (!w->command.runs->writes_by_address)
        return false;
    for (uint64_t past = 0; past < 2; past++) {
        for (*index = 0; *index < argument_count(w); ++*index) {
            const binding *bound = &w->command.bindings[*index];
            if (!bound->access.on || bound->resource->kind == RESOURCE_IMAGE)
                continue;
            const allocation *memory = &bound->resource->memory;
            *offset = pushed_at(w, at) - (memory->buffer.address + memory->offset);
            if (*offset < bound->resource->size + past)
                return true;
        }
    }
    return false;
}

/* Returns whether a value of this type holds a pointer that cannot be translated. With `w`, the
 * value lies at byte `at` of its push values, where null pointers and pointers into its arguments
 * are fine. Without `w`, any pointer counts. */
static bool has_stray_pointer(const millrace_type *type, const work *w, uint64_t at)
{
    size_t index;
    uint64_t offset;
    if (type->kind == MILLRACE_TYPE_POINTER)
        return !w || (pushed_at(w, at) && !find_target(w, at, &index, &offset));
    for (size_t i = 0; i < type->member_count; i++) {
        if (has_stray_pointer(type->members[i]->type, w, at + type->members[i]->offset))
            return true;
    }
    for (uint64_t i = 0; type->kind == MILLRACE_TYPE_ARRAY && i < (w ? type->count : 1); i++) {
        if (has_stray_pointer(type->element, w, at + i * type->stride))
            return true;
    }
    return false;
}

typedef struct address_census {
    size_t null, other;
} address_census;

/* Counts the push values that are pointers, or 64-bit integers that a kernel could turn into
 * one. */
static void count_addresses(const millrace_type *type, const work *w, uint64_t at,
                            address_census *found)
{
    const millrace_type *scalar = type->kind == MILLRACE_TYPE_VECTOR ? type->element : type;
    bool is_integer = scalar->kind == MILLRACE_TYPE_SCALAR &&
                      (scalar->dtype == MILLRACE_U32 || scalar->dtype == MILLRACE_U64 ||
                       scalar->dtype == MILLRACE_I64);
    if (type->kind == MILLRACE_TYPE_POINTER || (is_integer && type->size == ADDRESS_SIZE)) {
        ++*(pushed_at(w, at) ? &found->other : &found->null);
        return;
    }
    for (size_t i = 0; i < type->member_count; i++)
        count_addresses(type->members[i]->type, w, at + type->members[i]->offset, found);
    for (uint64_t i = 0; type->element && i < type->count; i++)
        count_addresses(type->element, w, at + i * type->stride, found);
}

static bool pushes_only_null_addresses(const millrace_type *push, const work *w)
{
    address_census found = {0};
    count_addresses(push, w, 0, &found);
    return found.null > 0 && found.other == 0;
}

/* Returns whether a push value points into `target`, or into any argument if that is NULL. */
static bool push_points_into(const work *w, const resource *target)
{
    size_t index;
    uint64_t offset;
    for (size_t at = 0; at + ADDRESS_SIZE <= command_program(&w->command)->push_size;
         at += sizeof(uint32_t)) {
        if (find_target(w, at, &index, &offset) &&
            (!target || w->command.bindings[index].resource == target))
            return true;
    }
    return false;
}

/* Returns why the launch cannot be replayed, or NULL. */
static const char *find_stray_address(const work *w)
{
    const program *p = command_program(&w->command);
    const millrace_type *push = p->code->reflection.push;
    if (!w->command.runs->writes_by_address)
        return NULL;
    if (push && has_stray_pointer(push, w, 0))
        return "a push value points into a buffer that they do not list";
    for (size_t i = 0; i < argument_count(w); i++) {
        const binding *bound = &w->command.bindings[i];
        const parameter *bound_to = command_parameter(&w->command, i);
        if (!bound->access.on)
            continue;
        const millrace_type *type = bound_to ? bound_to->resource->type : NULL;
        if (work_resource(w, i)->holds_addresses || (type && has_stray_pointer(type, NULL, 0)) ||
            (!bound_to && !push_points_into(w, bound->resource)))
            return "they reach memory by addresses that are not among their push values";
    }
    /* CUDA code gives no sign of whether it follows any address but those of its arguments. */
    if (p->code->needs.has[FEATURE_bufferDeviceAddress] && !push_points_into(w, NULL) &&
        !(push && (has_stray_pointer(push, NULL, 0) || pushes_only_null_addresses(push, w))))
        return "they use addresses, but no push value points into a buffer that they list";
    return NULL;
}

static void print_sampler(text_buffer *to, gpu_sampling how)
{
    static const char *const modes[] = {"clamp", "repeat", "mirror", "border"};
    static const char *const borders[] = {"transparent", "black", "white"};
    text_print(to, "\"sampler\": {\"filter\": \"%s\", \"address\": \"%s\"",
               how.linear ? "linear" : "nearest", modes[how.address_mode]);
    if (how.address_mode == MILLRACE_ADDRESS_BORDER)
        text_print(to, ", \"border\": \"%s\"", borders[how.border]);
    text_put(to, how.unnormalized ? ", \"unnormalized\": true}" : "}");
}

static void print_argument(text_buffer *to, const work *w, size_t index)
{
    const parameter *p = command_parameter(&w->command, index);
    if (!p->access) {
        text_put(to, "null");
    } else if (p->resource->kind < MILLRACE_RESOURCE_SAMPLER) {
        steps_print_view(to, w, index);
    } else {
        text_put(to, "{");
        if (p->resource->kind == MILLRACE_RESOURCE_IMAGE_AND_SAMPLER) {
            text_put(to, "\"image\": ");
            steps_print_view(to, w, index);
            text_put(to, ", ");
        }
        print_sampler(to, w->command.bindings[index].sampling);
        text_put(to, "}");
    }
}

static void print_push(text_buffer *to, const work *w)
{
    size_t size = command_program(&w->command)->push_size, count = 0, index;
    uint64_t offset;
    text_put(to, ", \"push_bytes\": ");
    steps_print_bytes(to, w->command.launch.push, size);
    for (size_t at = 0; at + ADDRESS_SIZE <= size; at += sizeof(uint32_t)) {
        if (!find_target(w, at, &index, &offset))
            continue;
        text_print(to, "%s{\"at\": %zu, \"of\": ", count++ ? ", " : ", \"addresses\": [", at);
        steps_open_view(to, work_resource(w, index)->name, offset, offset);
        text_put(to, "}}");
        at += sizeof(uint32_t);
    }
    if (count)
        text_put(to, "]");
}

void steps_add_launch(const work *w)
{
    const command *c = &w->command;
    const char *name = captured_kernel((const kernel *)c->runs)->name;
    const char *obstacle = find_stray_address(w);
    if (obstacle) {
        folder_note_gap("launches of kernel \"%s\" are left out: %s", name, obstacle);
        return;
    }
    text_buffer *to = folder_begin_step();
    text_put(to, "\"launch\": ");
    text_json_print(to, name);
    if (c->indirect) {
        text_put(to, ", \"indirect\": ");
        steps_print_view(to, w, argument_count(w));
    } else {
        text_print(to, ", \"groups\": [%u, %u, %u]", c->launch.groups.x, c->launch.groups.y,
                   c->launch.groups.z);
    }
    text_put(to, ", \"args\": [");
    for (size_t i = 0; i < command_program(&w->command)->parameter_count; i++) {
        text_put(to, i ? ", " : "");
        print_argument(to, w, i);
    }
    text_put(to, "]");
    if (command_program(&w->command)->push_size > 0)
        print_push(to, w);
    steps_end(to, w->stream);
}
