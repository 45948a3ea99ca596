/* Reads an op's inputs, and finds or creates its outputs. Only what an output's
 * shape rests on is checked here; the library judges the rest when steps/op.c records the call as a
 * trial. */
#include "tools/cli/ops/op.h"

#include <inttypes.h>

/* ---- Inputs --------------------------------------------------------------------------------- */

static bool add_operand(op *work, view *place, bool is_output)
{
    op_operand *added = ARENA_NEW(&work->batch->memory, op_operand);
    if (!added)
        return false;
    *added = (op_operand){.next = work->operands, .place = place, .is_output = is_output};
    work->operands = added;
    return true;
}

static bool read_input(op *work, const cJSON *node, view *read)
{
    return op_view_compile(work->batch, node, read) && add_operand(work, read, false);
}

bool op_input(op *work, const char *key, view *read)
{
    return read_input(work, field_require(work->node, key), read);
}

bool op_optional_input(op *work, const char *key, view *read)
{
    return !field_find(work->node, key) || op_input(work, key, read);
}

bool op_matrices(op *work, const char *key, view *read)
{
    return op_input(work, key, read) &&
           (read->shape.rank >= 2 ||
            fail_at(field_find(work->node, key),
                    "\"%s\" has the shape %s, and a matrix needs two axes; give a view a \"shape\"",
                    read->buffer->name, shape_format(read->shape).text));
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

bool op_flag_bit(const op *work, const char *key, uint32_t bit, uint32_t *flags)
{
    bool is_set = false;
    if (!op_flag(work, key, &is_set))
        return false;
    *flags |= is_set ? bit : 0;
    return true;
}

/* Any number may be a string, but a buffer of that name comes first. */
bool op_is_place(const op *work, const cJSON *node)
{
    number value;
    if (!cJSON_IsString(node))
        return cJSON_IsObject(node);
    return names_find(&work->batch->buffers, node->valuestring) ||
           !number_parse(node->valuestring, &value);
}

static bool read_constant(op *work, const cJSON *node, millrace_dtype dtype, view *read)
{
    return op_scratch(work, node->string, dtype, (shape){0}, read) &&
           pattern_compile(node, &read->buffer->first, &read->buffer->first.fill);
}

bool op_input_or_constant(op *work, const char *key, millrace_dtype dtype, view *read)
{
    const cJSON *node = field_require(work->node, key);
    return node && (op_is_place(work, node) ? read_input(work, node, read)
                                            : read_constant(work, node, dtype, read));
}

bool op_scalar_compile(op *work, const char *key, double absent, op_scalar *read)
{
    const cJSON *node = field_find(work->node, key);
    view *source = &read->source;
    read->value = absent;
    if (!op_is_place(work, node))
        return read_real(node, &read->value);
    read->value = 1;
    if (!(cJSON_IsObject(node)
              ? view_compile_with(work->batch, node,
                                  KEYS("buffer", "offset", "count", "shape", "factor"), source)
              : op_view_compile(work->batch, node, source)))
        return false;
    if (source->shape.count != 1)
        return fail_at(node, "a scalar is one element, but this has %" PRIu64 "; use a view",
                       source->shape.count);
    source->shape.rank = 0;
    return add_operand(work, source, false) && read_real(field_find(node, "factor"), &read->value);
}

bool op_named_inputs(op *work, op_inputs *read)
{
    const cJSON *inputs = field_find(work->node, "inputs");
    read->each = arena_array(&work->batch->memory, cJSON_GetArraySize(inputs), sizeof *read->each);
    if (!read->each || !field_object(inputs))
        return false;
    FOR_EACH_CHILD (node, inputs) {
        if (field_is_remark(node))
            continue;
        op_scalar *input = &read->each[read->count++];
        input->name = node->string;
        if (!(op_is_place(work, node) ? read_input(work, node, &input->source)
                                      : read_real(node, &input->value)))
            return false;
    }
    return true;
}

static bool find_axis(const cJSON *node, const char *name, shape of, int32_t *axis)
{
    int32_t rank = (int32_t)of.rank;
    if (!field_element(node, MILLRACE_I32, axis))
        return false;
    if (*axis < -rank || *axis >= rank)
        return fail_at(node, "\"%s\" has the shape %s, so it has no axis %d", name,
                       shape_format(of).text, *axis);
    *axis += *axis < 0 ? rank : 0;
    return true;
}

bool op_read_axes(const cJSON *node, const char *name, shape of, op_axes *read)
{
    *read = (op_axes){.each = {-1}, .count = !cJSON_IsArray(node)};
    if (read->count)
        return find_axis(node, name, of, read->each);
    uint32_t seen = 0;
    FOR_EACH_CHILD (item, node) {
        int32_t axis = 0;
        if (!find_axis(item, name, of, &axis))
            return false;
        if (seen >> axis & 1)
            return fail_at(item, "axis %d is in the list twice", axis);
        seen |= 1U << axis;
        read->each[read->count++] = axis;
    }
    return true;
}

bool op_axis(const op *work, const view *x, int32_t *axis)
{
    const cJSON *node = field_find(work->node, "axis");
    return (!node && *axis == MILLRACE_ALL_AXES) ||
           find_axis(node, x->buffer->name, x->shape, axis);
}

/* ---- Outputs -------------------------------------------------------------------------------- */

static bool is_new_name(const plan *batch, const cJSON *node)
{
    return cJSON_IsString(node) && *node->valuestring &&
           !names_find(&batch->buffers, node->valuestring);
}

/* Gives a strided view the strides for a shape, which may differ from its own only in axes of
 * length 1. Returns false, with no failure recorded, if it differs in more. */
static bool restride(const view *old, shape wanted, int64_t *strides)
{
    uint32_t from = 0;
    for (uint32_t axis = 0; axis < wanted.rank; axis++) {
        if (wanted.sizes[axis] == 1)
            continue;
        while (from < old->shape.rank && old->shape.sizes[from] == 1)
            from++;
        if (from == old->shape.rank || old->shape.sizes[from] != wanted.sizes[axis])
            return false;
        strides[axis] = old->strides[from++];
    }
    return true;
}

bool op_output_at(op *work, const cJSON *node, millrace_dtype dtype, shape wanted, view *read)
{
    plan *batch = work->batch;
    if (!node || !shape_make(&batch->memory, wanted.sizes, wanted.rank, &wanted) ||
        (is_new_name(batch, node) && !buffers_declare_zeros(batch, node, dtype, wanted)) ||
        !op_view_compile(batch, node, read))
        return false;
    int64_t *strides = NULL;
    if (read->strides && !(strides = arena_array(&batch->memory, wanted.rank, sizeof *strides)))
        return false;
    if (!shape_suits(read->shape, wanted) || wanted.rank > MILLRACE_MAX_RANK ||
        (strides && !restride(read, wanted, strides)))
        return fail_at(node, "\"%s\" has the shape %s, but the result has %s", read->buffer->name,
                       shape_format(read->shape).text, shape_format(wanted).text);
    read->shape = wanted;
    read->strides = strides;
    return add_operand(work, read, true);
}

bool op_dtype(const op *work, millrace_dtype *read)
{
    const cJSON *node = field_find(work->node, "dtype");
    const char *name = NULL;
    return (field_text(node, &name) && (!name || dtype_from_name(name, read))) || blame(node);
}

bool op_require_out(const op *work)
{
    return work->out_node ||
           fail_at(work->node,
                   "\"out\" is missing; it names the buffer that gets the result, and a "
                   "new name creates one");
}

bool op_output(op *work, millrace_dtype dtype, shape wanted)
{
    const cJSON *dtype_node = field_find(work->node, "dtype");
    if (!op_require_out(work) || !op_dtype(work, &dtype) ||
        !op_output_at(work, work->out_node, dtype, wanted, &work->out))
        return false;
    return !dtype_node || work->out.dtype == dtype ||
           fail_at(dtype_node, "\"%s\" is %s already, not %s", work->out.buffer->name,
                   dtype_describe(work->out.dtype)->name, dtype_node->valuestring);
}

/* A fault in the node is found again, and reported, by op_output_at. */
bool op_is_declared(const op *work, const cJSON *node, view *declared)
{
    view found;
    if (!node || is_new_name(work->batch, node))
        return false;
    if (op_view_compile(work->batch, node, &found))
        *declared = found;
    return true;
}

bool op_scratch(op *work, const char *label, millrace_dtype dtype, shape sizes, view *made)
{
    named_buffer *buffer;
    if (!shape_make(&work->batch->memory, sizes.sizes, sizes.rank, &sizes) ||
        !buffers_add_zeros(work->batch, label, work->node, dtype, sizes, &buffer))
        return false;
    *made = view_of_whole(buffer);
    return add_operand(work, made, false);
}
