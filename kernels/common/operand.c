/* Checks a call's arrays and works out their bindings. */
#include "kernels/common/operand.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

enum {
    /* Every binding starts at a multiple of this, so that kernels can view it as vec4s. It is the
     * size of a vec4 of the largest elements. */
    VECTOR_ALIGNMENT = 32
};

static uint64_t count_elements(const millrace_array *array, uint32_t rank)
{
    uint64_t count = 1;
    for (uint32_t axis = 0; axis < rank; axis++)
        count = saturating_product(count, array->shape[axis]);
    return count;
}

/* Checks the rank and the dtype, and fills in all of the operand but its binding. */
static millrace_status check_kind(operand *o, const char *name, const millrace_array *array,
                                  uint32_t dtypes)
{
    if (array->rank > MILLRACE_MAX_RANK)
        return FAIL_INVALID("`%s` has rank %u; the most is %d", name, array->rank,
                            MILLRACE_MAX_RANK);
    /* Clearing the whole operand first would take as long as all the checks. */
    o->name = name;
    o->array = *array;
    o->span = o->count = count_elements(array, array->rank);
    o->leading = o->stride = 0;
    if (array->dtype < DTYPE_COUNT && (dtypes & DTYPE_BIT(array->dtype)))
        return MILLRACE_OK;
    char allowed[128] = "";
    for (uint32_t dtype = 0, length = 0; dtype < DTYPE_COUNT; dtype++) {
        if (dtypes & DTYPE_BIT(dtype))
            length += (uint32_t)snprintf(allowed + length, sizeof allowed - length, "%s%s",
                                         length ? ", " : "", dtype_name(dtype));
    }
    return FAIL_INVALID("`%s` is %s, but must be one of %s", name, dtype_name(array->dtype),
                        allowed);
}

/* Returns what a binding's offset must be a multiple of. It is a power of two. */
static uint64_t binding_alignment(const adapter_traits *traits)
{
    return larger(VECTOR_ALIGNMENT, traits->info.binding_alignment);
}

uint64_t operand_most_span(const adapter_traits *traits, uint32_t dtype)
{
    return (traits->info.max_storage_binding - binding_alignment(traits)) / dtype_bytes(dtype);
}

millrace_status operand_check_copy_fits(const adapter_traits *traits, const operand *o,
                                        uint32_t dtype)
{
    uint64_t bytes = saturating_product(o->count, dtype_bytes(dtype));
    if (bytes > traits->info.max_storage_binding)
        return FAIL(MILLRACE_ERROR_OUT_OF_RANGE,
                    "%s needs a temporary array of %" PRIu64 " bytes; this device's limit "
                    "(max_storage_binding) is %" PRIu64,
                    operand_describe(o).text, bytes, traits->info.max_storage_binding);
    return MILLRACE_OK;
}

void operand_bind(operand *o, const adapter_traits *traits)
{
    uint32_t bytes = dtype_bytes(o->array.dtype);
    uint64_t begin = o->array.offset * bytes;
    uint32_t before = (uint32_t)(begin & (binding_alignment(traits) - 1));
    o->arg =
        millrace_slice(o->array.buffer, begin - before, o->span ? before + o->span * bytes : 0);
    o->first = before >> __builtin_ctz(bytes); /* divides by `bytes`, a power of two */
    o->needs_cutting = o->arg.size > traits->info.max_storage_binding;
}

/* Checks the operand's span against its buffer and the device's limit, and sets its binding. */
static millrace_status bind_span(operand *o, const adapter_traits *traits, bool any_size)
{
    uint64_t buffer_size;
    millrace_status status = millrace_buffer_size(o->array.buffer, &buffer_size);
    if (status != MILLRACE_OK)
        return FAIL(status, "`%s`: %s", o->name, millrace_last_error());
    if (saturating_product(saturating_sum(o->array.offset, o->span), dtype_bytes(o->array.dtype)) >
        buffer_size)
        return FAIL(MILLRACE_ERROR_OUT_OF_RANGE,
                    "%s from element %" PRIu64 " does not fit in its buffer of %" PRIu64 " bytes",
                    operand_describe(o).text, o->array.offset, buffer_size);
    operand_bind(o, traits);
    if (o->needs_cutting && !any_size)
        return FAIL(MILLRACE_ERROR_OUT_OF_RANGE,
                    "%s needs a binding of %" PRIu64 " bytes; this device's limit "
                    "(max_storage_binding) is %" PRIu64,
                    operand_describe(o).text, o->arg.size, traits->info.max_storage_binding);
    return MILLRACE_OK;
}

millrace_status operand_init(operand *o, const adapter_traits *traits, const char *name,
                             millrace_array array, uint32_t dtypes)
{
    TRY(check_kind(o, name, &array, dtypes));
    return bind_span(o, traits, dtypes & ANY_SIZE);
}

millrace_status operand_init_strided(operand *o, const adapter_traits *traits, const char *name,
                                     millrace_array array, uint32_t dtypes, uint64_t leading,
                                     uint64_t stride)
{
    TRY(check_kind(o, name, &array, dtypes));
    if (array.rank < 2)
        return FAIL_INVALID("%s is not a matrix", operand_describe(o).text);
    uint64_t rows = array.shape[array.rank - 2], columns = array.shape[array.rank - 1];
    if (leading != 0 && leading < columns)
        return FAIL_INVALID("the rows of %s are longer than its leading dimension, %" PRIu64,
                            operand_describe(o).text, leading);
    o->leading = leading ? leading : columns;
    o->stride = stride ? stride : saturating_product(rows, o->leading);
    if (o->count > 0)
        o->span = saturating_sum(
            saturating_product(count_elements(&array, array.rank - 2) - 1, o->stride),
            saturating_sum(saturating_product(rows - 1, o->leading), columns));
    return bind_span(o, traits, dtypes & ANY_SIZE);
}

millrace_status operand_init_view(operand *o, const adapter_traits *traits, const char *name,
                                  const millrace_view *view, uint32_t dtypes)
{
    millrace_array array = {view->buffer, view->offset, view->dtype, view->rank, {0}};
    memcpy(array.shape, view->shape, sizeof array.shape);
    TRY(check_kind(o, name, &array, dtypes));
    if (o->count > INT64_MAX)
        return FAIL(MILLRACE_ERROR_OUT_OF_RANGE, "%s has more than 2^63 elements",
                    operand_describe(o).text);
    uint64_t below = 0;
    o->span = o->count > 0;
    for (uint32_t axis = 0; axis < array.rank && o->count > 0; axis++) {
        uint64_t reach = saturating_product(array.shape[axis] - 1, magnitude(view->strides[axis]));
        o->span = saturating_sum(o->span, reach);
        below = saturating_sum(below, view->strides[axis] < 0 ? reach : 0);
    }
    if (below > view->offset)
        return FAIL(MILLRACE_ERROR_OUT_OF_RANGE,
                    "%s from element %" PRIu64 " has negative strides that reach %" PRIu64
                    " elements back, which is before its buffer",
                    operand_describe(o).text, view->offset, below);
    o->array.offset = o->count > 0 ? view->offset - below : 0;
    return bind_span(o, traits, dtypes & ANY_SIZE);
}

operand_text operand_describe(const operand *o)
{
    operand_text made;
    size_t length = (size_t)snprintf(made.text, sizeof made.text, "`%.48s` (%s [", o->name,
                                     dtype_name(o->array.dtype));
    for (uint32_t axis = 0; axis < o->array.rank; axis++)
        length += (size_t)snprintf(made.text + length, sizeof made.text - length, "%s%" PRIu64,
                                   axis ? ", " : "", o->array.shape[axis]);
    snprintf(made.text + length, sizeof made.text - length, "])");
    return made;
}

void operand_set_mismatch_error(const operand *one, const operand *other, const char *rule)
{
    status_set_text("%s does not fit %s: %s", operand_describe(one).text,
                    operand_describe(other).text, rule);
}

millrace_status operand_check_same_dtype(const operand *one, const operand *other)
{
    if (one->array.dtype != other->array.dtype)
        return FAIL_MISMATCH(one, other, "they need the same dtype; cast one of them");
    return MILLRACE_OK;
}

millrace_status operand_check_same_shape(const operand *one, const operand *other)
{
    if (one->array.rank != other->array.rank ||
        memcmp(one->array.shape, other->array.shape, one->array.rank * sizeof(uint64_t)) != 0)
        return FAIL_MISMATCH(one, other, "they need the same shape");
    return MILLRACE_OK;
}

millrace_status operand_check_broadcast(const operand *in, const operand *out)
{
    for (uint32_t back = 0; back < in->array.rank; back++) {
        uint64_t extent = extent_from_end(in, back);
        if (extent != 1 && extent != extent_from_end(out, back))
            return FAIL_MISMATCH(in, out, "from the last axis on, each must be as long, or 1");
    }
    return MILLRACE_OK;
}

millrace_status operand_check_result_dtype(const operand *out, const operand *in)
{
    if (out->array.dtype == dtype_widened(in->array.dtype))
        return MILLRACE_OK;
    return operand_check_same_dtype(out, in);
}

millrace_status operand_split(const operand *o, int32_t axis, axis_split *split)
{
    int32_t rank = (int32_t)o->array.rank;
    bool flat = axis == MILLRACE_ALL_AXES;
    if (!flat && (axis < -rank || axis >= rank))
        return FAIL_INVALID("%s has no axis %d", operand_describe(o).text, axis);
    uint32_t begin = flat ? 0 : (uint32_t)(axis < 0 ? axis + rank : axis);
    *split = (axis_split){begin, flat ? o->array.rank : begin + 1, 1, 1, 1};
    for (uint32_t i = 0; i < o->array.rank; i++)
        *(i < begin        ? &split->outer
          : i < split->end ? &split->length
                           : &split->inner) *= o->array.shape[i];
    return MILLRACE_OK;
}

static uint64_t first_byte(const operand *o)
{
    return o->array.offset * dtype_bytes(o->array.dtype);
}

/* Returns how many bytes wide an operand is, at most, in a matrix whose rows have `pitch` bytes. */
static uint64_t width_in(const operand *o, uint64_t pitch)
{
    uint64_t bytes = dtype_bytes(o->array.dtype);
    if (o->leading == 0)
        return o->span * bytes;
    uint64_t rows = o->array.shape[o->array.rank - 2], columns = o->array.shape[o->array.rank - 1];
    return columns * bytes + (rows - 1) * (o->leading * bytes % pitch) +
           (o->count / rows / columns - 1) * (o->stride * bytes % pitch);
}

/* Tells whether two operands are blocks with no column in common, of one larger matrix whose rows
 * have `pitch` bytes. Their spans may then overlap although they share no byte. */
static bool lie_side_by_side(const operand *one, const operand *other, uint64_t pitch)
{
    if (pitch == 0 || pitch > INT64_MAX)
        return false;
    uint64_t gap = (first_byte(other) % pitch + pitch - first_byte(one) % pitch) % pitch;
    return gap >= width_in(one, pitch) && gap + width_in(other, pitch) <= pitch;
}

millrace_status operand_check_no_overlap(const operand *out, const operand *in, bool in_place)
{
    uint64_t out_bytes = dtype_bytes(out->array.dtype), in_bytes = dtype_bytes(in->array.dtype);
    uint64_t out_begin = first_byte(out), out_end = out_begin + out->span * out_bytes;
    uint64_t in_begin = first_byte(in), in_end = in_begin + in->span * in_bytes;
    bool same = out_begin == in_begin && out_end == in_end && out_bytes == in_bytes;
    if (out->array.buffer.id != in->array.buffer.id ||
        larger(out_begin, in_begin) >= smaller(out_end, in_end) || (same && in_place))
        return MILLRACE_OK;
    const uint64_t pitches[] = {out->leading * out_bytes, out->stride * out_bytes,
                                in->leading * in_bytes, in->stride * in_bytes};
    for (size_t i = 0; i < COUNT_OF(pitches); i++) {
        if (lie_side_by_side(out, in, pitches[i]))
            return MILLRACE_OK;
    }
    return operand_fail_overlap(out, in, in_place);
}

millrace_status operand_fail_overlap(const operand *out, const operand *in, bool in_place)
{
    return FAIL_INVALID("%s overlaps %s; they must be %s", operand_describe(out).text,
                        operand_describe(in).text,
                        in_place ? "apart, or the very same elements" : "apart");
}
