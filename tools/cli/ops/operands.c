/* Turns the JSON of an op's inputs and outputs into the library's arrays. Only what an output's
 * shape rests on is checked here; the library judges the rest when steps/op.c records the call as a
 * trial. */
#include "runtime/base/arithmetic.h"
#include "tools/cli/ops/op.h"

#include <inttypes.h>
#include <string.h>

static bool check_usable(const cJSON *node, const view *read)
{
    if (read->buffer->is_image)
        return fail_at(node, "\"%s\" is an image, and an op takes buffers; copy it to one",
                       read->buffer->name);
    return read->shape.rank <= MILLRACE_MAX_RANK ||
           fail_at(node, "\"%s\" has %u dimensions, and an op takes at most %d", read->buffer->name,
                   read->shape.rank, MILLRACE_MAX_RANK);
}

bool op_view(plan *batch, const cJSON *node, view *read)
{
    return view_compile(batch, node, read) && check_usable(node, read);
}

bool op_input(plan *batch, const op *work, const char *key, view *read)
{
    return op_view(batch, field_require(work->node, key), read);
}

bool op_optional_input(plan *batch, const op *work, const char *key, view *read)
{
    return !field_find(work->node, key) || op_input(batch, work, key, read);
}

static bool read_real(const cJSON *node, double *read)
{
    number value = number_from_double(*read);
    if (!field_number(node, &value))
        return false;
    *read = value.real;
    return true;
}

bool op_real(const op *work, const char *key, double *read)
{
    return read_real(field_find(work->node, key), read);
}

bool op_flag(const op *work, const char *key, bool *read)
{
    return field_flag(field_find(work->node, key), read);
}

/* Any number may be a string, but a buffer of that name comes first. */
static bool is_place(const plan *batch, const cJSON *node)
{
    number value;
    if (!cJSON_IsString(node))
        return cJSON_IsObject(node);
    return names_find(&batch->buffers, node->valuestring) ||
           !number_parse(node->valuestring, &value);
}

bool op_number_or_view(plan *batch, const cJSON *node, op_scalar *read)
{
    return is_place(batch, node) ? op_view(batch, node, &read->source)
                                 : read_real(node, &read->value);
}

bool op_scalar_compile(plan *batch, const op *work, const char *key, double absent, op_scalar *read)
{
    const cJSON *node = field_find(work->node, key);
    read->value = absent;
    if (!is_place(batch, node))
        return read_real(node, &read->value);
    read->value = 1;
    if (!view_compile_with(batch, node, KEYS("buffer", "offset", "count", "shape", "factor"),
                           &read->source) ||
        !check_usable(node, &read->source))
        return false;
    if (read->source.shape.count != 1)
        return fail_at(node, "a scalar is one element, but this has %" PRIu64 "; use a view",
                       read->source.shape.count);
    return !cJSON_IsObject(node) || read_real(field_find(node, "factor"), &read->value);
}

bool op_named_inputs(plan *batch, op *work)
{
    const cJSON *inputs = field_find(work->node, "inputs");
    size_t most = (size_t)cJSON_GetArraySize(inputs);
    work->inputs = arena_array(&batch->memory, most, sizeof *work->inputs);
    work->bound_inputs = arena_array(&batch->memory, most, sizeof *work->bound_inputs);
    if (!work->inputs || !work->bound_inputs || !field_object(inputs))
        return false;
    FOR_EACH_CHILD (node, inputs) {
        if (field_is_remark(node))
            continue;
        op_scalar *input = &work->inputs[work->input_count++];
        input->name = node->string;
        if (!op_number_or_view(batch, node, input))
            return false;
    }
    return true;
}

static bool is_new_name(const plan *batch, const cJSON *node)
{
    return cJSON_IsString(node) && *node->valuestring &&
           !names_find(&batch->buffers, node->valuestring);
}

bool op_output_at(plan *batch, const op *work, const char *key, millrace_dtype dtype, shape wanted,
                  view *read)
{
    const cJSON *node = field_require(work->node, key);
    if (!node || !shape_make(&batch->memory, wanted.sizes, wanted.rank, &wanted) ||
        (is_new_name(batch, node) && !buffers_declare_zeros(batch, node, dtype, wanted)) ||
        !op_view(batch, node, read))
        return false;
    if (!shape_suits(read->shape, wanted) || wanted.rank > MILLRACE_MAX_RANK)
        return fail_at(node, "\"%s\" has the shape %s, but the result has %s", read->buffer->name,
                       shape_format(read->shape).text, shape_format(wanted).text);
    read->shape = wanted;
    return true;
}

bool op_output(plan *batch, op *work, millrace_dtype dtype, shape wanted)
{
    const cJSON *dtype_node = field_find(work->node, "dtype");
    const char *name = NULL;
    if (!field_text(dtype_node, &name) || (name && !dtype_from_name(name, &dtype)))
        return blame(dtype_node);
    if (!op_output_at(batch, work, "out", dtype, wanted, &work->out))
        return false;
    return !name || work->out.dtype == dtype ||
           fail_at(dtype_node, "\"%s\" is %s already, not %s", work->out.buffer->name,
                   dtype_describe(work->out.dtype)->name, name);
}

/* A fault in "out" is found again, and reported, by op_output. */
bool op_output_is_declared(plan *batch, const op *work, shape *declared)
{
    const cJSON *node = field_find(work->node, "out");
    view out;
    if (!node || is_new_name(batch, node))
        return false;
    if (op_view(batch, node, &out))
        *declared = out.shape;
    return true;
}

bool op_misfit(const view *one, const view *other, const char *rule)
{
    return fail("\"%s\" (%s %s) does not fit \"%s\" (%s %s): %s", one->buffer->name,
                dtype_describe(one->dtype)->name, shape_format(one->shape).text,
                other->buffer->name, dtype_describe(other->dtype)->name,
                shape_format(other->shape).text, rule);
}

bool op_check_same_dtype(const view *one, const view *other)
{
    return one->dtype == other->dtype || op_misfit(one, other, "mixed dtypes need a \"cast\"");
}

bool op_check_alike(const view *one, const view *other)
{
    bool same = one->shape.rank == other->shape.rank;
    for (uint32_t i = 0; same && i < one->shape.rank; i++)
        same = one->shape.sizes[i] == other->shape.sizes[i];
    return op_check_same_dtype(one, other) &&
           (same || op_misfit(one, other, "the shapes must be the same"));
}

bool op_broadcast(const shape *one, const shape *other, uint64_t *sizes, shape *both)
{
    uint32_t rank = larger(one->rank, other->rank);
    uint64_t made[MILLRACE_MAX_RANK];
    for (uint32_t back = 1; back <= rank; back++) {
        uint64_t first = back <= one->rank ? one->sizes[one->rank - back] : 1;
        uint64_t second = back <= other->rank ? other->sizes[other->rank - back] : 1;
        if (first != second && first != 1 && second != 1)
            return false;
        made[rank - back] = first == 1 ? second : first;
    }
    memcpy(sizes, made, rank * sizeof *sizes);
    *both = (shape){.sizes = sizes, .rank = rank};
    return true;
}

millrace_array op_array(const view *source)
{
    if (!source->buffer)
        return (millrace_array){0};
    millrace_array made = {.buffer = source->buffer->storage.handle,
                           .offset = source->offset / dtype_size(source->dtype),
                           .dtype = source->dtype,
                           .rank = source->shape.rank};
    for (uint32_t i = 0; i < made.rank; i++)
        made.shape[i] = source->shape.sizes[i];
    return made;
}

millrace_scalar op_number(const op_scalar *source)
{
    return source->source.buffer ? millrace_number_at(op_array(&source->source), source->value)
                                 : millrace_number(source->value);
}

const millrace_map_input *op_bind_inputs(const op *work)
{
    for (size_t i = 0; i < work->input_count; i++) {
        const op_scalar *input = &work->inputs[i];
        work->bound_inputs[i] =
            (millrace_map_input){input->name, op_array(&input->source), input->value};
    }
    return work->bound_inputs;
}
