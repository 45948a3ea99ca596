/* Implements the sorting calls as far as checking their arguments, and laying their lines out one
 * after another. radix.c launches the kernels. */
#include "kernels/elementwise/assign.h"
#include "kernels/sort/order.h"
#include "kernels/sort/radix.h"

enum {
    VALUE_DTYPES = ALL_DTYPES & ~(DTYPE_BIT(MILLRACE_I8) | DTYPE_BIT(MILLRACE_U8) |
                                  DTYPE_BIT(MILLRACE_BOOL) | DTYPE_BIT(MILLRACE_C128))
};

/* A call's arguments. `out` is for the indices, if those are the result. */
typedef struct request {
    radix_result result;
    millrace_view out, keys;
    int32_t axis;
    uint32_t flags;
    bool needs_vector;
    millrace_array out_values, values; /* only for RADIX_PAIRS */
} request;

static millrace_status read_values(const call *c, radix_sort *s, const request *r,
                                   const operand *out, const operand *keys)
{
    operand *values = &s->in.values, *out_values = &s->out.values;
    TRY(operand_init(values, c->traits, "values", r->values, VALUE_DTYPES));
    TRY(operand_init(out_values, c->traits, "out_values", r->out_values, VALUE_DTYPES));
    TRY(operand_check_same_shape(values, keys));
    TRY(operand_check_same_dtype(out_values, values));
    TRY(operand_check_same_shape(out_values, values));
    TRY(operand_check_no_overlap(out_values, values, true));
    TRY(operand_check_no_overlap(out_values, out, false));
    TRY(operand_check_no_overlap(out_values, keys, false));
    return operand_check_no_overlap(out, values, false);
}

static millrace_status read_keys(const call *c, const request *r, strided *out, strided *keys)
{
    bool gives_keys = r->result != RADIX_INDICES;
    TRY(strided_init(keys, c->traits, "keys", &r->keys, ORDERED_DTYPES));
    TRY(strided_init_output(out, c->traits, "out", &r->out,
                            gives_keys ? ORDERED_DTYPES : POSITION_DTYPES));
    if (r->needs_vector && r->keys.rank != 1)
        return FAIL_INVALID("%s is not a vector", operand_describe(&keys->o).text);
    if (gives_keys)
        TRY(operand_check_same_dtype(&out->o, &keys->o));
    if (r->axis != MILLRACE_ALL_AXES || r->out.rank != 1 || out->o.count != keys->o.count)
        TRY(operand_check_same_shape(&out->o, &keys->o));
    TRY(strided_check_no_overlap(out, keys, gives_keys));
    return strided_is_dense(keys) ? MILLRACE_OK
                                  : operand_check_copy_fits(c->traits, &keys->o, r->keys.dtype);
}

static void exchange_with_last_axis(strided *s, uint32_t axis)
{
    uint32_t last = s->o.array.rank - 1;
    uint64_t extent = s->o.array.shape[axis];
    int64_t stride = s->strides[axis];
    s->o.array.shape[axis] = s->o.array.shape[last];
    s->strides[axis] = s->strides[last];
    s->o.array.shape[last] = extent;
    s->strides[last] = stride;
}

/* Sorts views whose lines run along their last axes, through temporary copies of those that the
 * kernels cannot take. */
static millrace_status sort_lines(call *c, radix_sort *s, const strided *out, const strided *keys)
{
    const millrace_array *shape = &out->o.array;
    bool gives_keys = s->result != RADIX_INDICES;
    bool is_direct = strided_is_dense(out) && (gives_keys || dtype_bytes(shape->dtype) == 4);
    strided from, to = *out;
    if (!is_direct)
        TRY(strided_scratch(c, gives_keys ? shape->dtype : MILLRACE_U32, shape->rank, shape->shape,
                            &to));
    TRY(assign_to_dense(c, keys, &from));
    s->in.keys = from.o;
    *(gives_keys ? &s->out.keys : &s->out.values) = to.o;
    TRY(radix_sort_launch(c, s));
    return is_direct ? MILLRACE_OK : assign_launch(c, out, &to);
}

static millrace_status check_and_sort(call *c, const request *r)
{
    if (r->flags & ~(uint32_t)MILLRACE_SORT_DESCENDING)
        return FAIL_INVALID("the flags 0x%x are not all MILLRACE_SORT_...", r->flags);
    strided out, keys;
    axis_split split;
    TRY(read_keys(c, r, &out, &keys));
    TRY(operand_split(&keys.o, r->axis, &split));
    radix_sort s = {r->result, .line_length = split.length,
                    .descending = r->flags & MILLRACE_SORT_DESCENDING};
    if (r->result == RADIX_PAIRS)
        TRY(read_values(c, &s, r, &out.o, &keys.o));
    if (keys.o.count == 0)
        return MILLRACE_OK;
    if (r->axis != MILLRACE_ALL_AXES) {
        exchange_with_last_axis(&out, split.begin);
        exchange_with_last_axis(&keys, split.begin);
    }
    return sort_lines(c, &s, &out, &keys);
}

static millrace_status sort(millrace_stream stream, const char *name, const request *r)
{
    call c;
    TRY(call_begin(&c, stream, name));
    return call_end(&c, check_and_sort(&c, r));
}

millrace_status millrace_sort(millrace_stream stream, millrace_array out, millrace_array keys,
                              uint32_t flags)
{
    return sort(stream, "sort",
                &(request){RADIX_KEYS, millrace_view_of(out), millrace_view_of(keys),
                           .flags = flags, .needs_vector = true});
}

millrace_status millrace_sort_pairs(millrace_stream stream, millrace_array out,
                                    millrace_array out_values, millrace_array keys,
                                    millrace_array values, uint32_t flags)
{
    return sort(stream, "sort_pairs",
                &(request){RADIX_PAIRS, millrace_view_of(out), millrace_view_of(keys),
                           .flags = flags, .needs_vector = true, .out_values = out_values,
                           .values = values});
}

millrace_status millrace_sort_axis(millrace_stream stream, millrace_view out, millrace_view keys,
                                   int32_t axis, uint32_t flags)
{
    return sort(stream, "sort_axis", &(request){RADIX_KEYS, out, keys, axis, .flags = flags});
}

millrace_status millrace_argsort(millrace_stream stream, millrace_view out, millrace_view keys,
                                 int32_t axis, uint32_t flags)
{
    return sort(stream, "argsort", &(request){RADIX_INDICES, out, keys, axis, .flags = flags});
}
