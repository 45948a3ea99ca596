/* Implements millrace_assign, and its special cases millrace_cast and millrace_transpose. Each
 * checks its arguments and leaves the rest to assign.h. */
#include "kernels/elementwise/assign.h"

enum {
    ANY_ARRAY = ALL_DTYPES | ANY_SIZE
};

static millrace_status assign(call *c, const millrace_view *out_view, const millrace_view *x_view)
{
    strided out, x;
    TRY(strided_init_output(&out, c->traits, "out", out_view, ANY_ARRAY));
    TRY(strided_init(&x, c->traits, "x", x_view, ANY_ARRAY));
    TRY(operand_check_broadcast(&x.o, &out.o));
    TRY(strided_check_no_overlap(&out, &x, true));
    return assign_launch(c, &out, &x);
}

millrace_status millrace_assign(millrace_stream stream, millrace_view out, millrace_view x)
{
    call c;
    TRY(call_begin(&c, stream, "assign"));
    return call_end(&c, assign(&c, &out, &x));
}

/* Checks an array, and gives it the strides of a row-major view. */
static millrace_status init_dense(strided *s, const call *c, const char *name,
                                  const millrace_array *array)
{
    TRY(operand_init(&s->o, c->traits, name, *array, ANY_ARRAY));
    uint64_t stride = s->o.count > 0;
    for (uint32_t axis = array->rank; axis-- > 0; stride *= array->shape[axis])
        s->strides[axis] = array->shape[axis] > 1 ? (int64_t)stride : 0;
    return MILLRACE_OK;
}

static millrace_status cast(call *c, const millrace_array *out_array, const millrace_array *x_array)
{
    strided out, x;
    TRY(init_dense(&out, c, "out", out_array));
    TRY(init_dense(&x, c, "x", x_array));
    TRY(operand_check_same_shape(&out.o, &x.o));
    TRY(operand_check_no_overlap(&out.o, &x.o, true));
    return assign_launch(c, &out, &x);
}

millrace_status millrace_cast(millrace_stream stream, millrace_array out, millrace_array x)
{
    call c;
    TRY(call_begin(&c, stream, "cast"));
    return call_end(&c, cast(&c, &out, &x));
}

static millrace_status check_transposed_shapes(const operand *out, const operand *x)
{
    uint32_t rank = x->array.rank;
    if (rank < 2)
        return FAIL_INVALID("%s is not a matrix", operand_describe(x).text);
    bool fits = out->array.rank == rank;
    for (uint32_t axis = 0; fits && axis < rank; axis++)
        fits =
            out->array.shape[axis] == x->array.shape[axis < rank - 2 ? axis : 2 * rank - 3 - axis];
    if (!fits)
        return FAIL_MISMATCH(out, x, "it needs that shape with the last two axes exchanged");
    return MILLRACE_OK;
}

static millrace_status transpose(call *c, const millrace_array *out_array,
                                 const millrace_array *x_array)
{
    strided out, x;
    TRY(init_dense(&x, c, "x", x_array));
    TRY(init_dense(&out, c, "out", out_array));
    TRY(operand_check_same_dtype(&out.o, &x.o));
    TRY(check_transposed_shapes(&out.o, &x.o));
    TRY(operand_check_no_overlap(&out.o, &x.o, false));
    uint32_t last = x_array->rank - 1;
    int64_t between_rows = x.strides[last - 1];
    x.strides[last - 1] = x.strides[last];
    x.strides[last] = between_rows;
    x.o.array.shape[last - 1] = x_array->shape[last];
    x.o.array.shape[last] = x_array->shape[last - 1];
    return assign_launch(c, &out, &x);
}

millrace_status millrace_transpose(millrace_stream stream, millrace_array out, millrace_array x)
{
    call c;
    TRY(call_begin(&c, stream, "transpose"));
    return call_end(&c, transpose(&c, &out, &x));
}
