/* Compares the shapes and dtypes of an op's views, and turns the views into the library's arrays.
 */
#include "runtime/base/arithmetic.h"
#include "tools/cli/ops/op.h"

#include <string.h>

/* ---- Shapes and dtypes ---------------------------------------------------------------------- */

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

bool op_check_same_shape(const view *one, const view *other)
{
    bool same = one->shape.rank == other->shape.rank;
    for (uint32_t i = 0; same && i < one->shape.rank; i++)
        same = one->shape.sizes[i] == other->shape.sizes[i];
    return same || op_misfit(one, other, "the shapes must be the same");
}

bool op_check_alike(const view *one, const view *other)
{
    return op_check_same_dtype(one, other) && op_check_same_shape(one, other);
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

bool op_check_broadcast(const view *in, const view *out)
{
    bool fits = in->shape.rank <= out->shape.rank;
    for (uint32_t back = 1; fits && back <= in->shape.rank; back++) {
        uint64_t size = in->shape.sizes[in->shape.rank - back];
        fits = size == 1 || size == out->shape.sizes[out->shape.rank - back];
    }
    return fits || op_misfit(in, out, "the first must broadcast to the second");
}

/* ---- What the names stand for right now ----------------------------------------------------- */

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

const millrace_map_input *op_bind_inputs(op_inputs inputs, millrace_map_input *bound)
{
    for (size_t i = 0; i < inputs.count; i++) {
        const op_scalar *input = &inputs.each[i];
        bound[i] = (millrace_map_input){input->name, op_array(&input->source), input->value};
    }
    return bound;
}

millrace_view op_view(const view *source)
{
    millrace_view made = millrace_view_of(op_array(source));
    if (source->strides)
        memcpy(made.strides, source->strides, made.rank * sizeof *made.strides);
    return made;
}
