/* Checking a scan's arguments. */
#include "kernels/scan/sums.h"

static millrace_status split_at_axis(sums *s, int32_t axis)
{
    const millrace_array *x = &s->x->array;
    int32_t rank = (int32_t)x->rank;
    if (axis < -rank || axis >= rank)
        return FAIL_INVALID("%s has no axis %d", operand_describe(s->x).text, axis);
    axis += axis < 0 ? rank : 0;
    s->extent = x->shape[axis];
    for (int32_t i = 0; i < axis; i++)
        s->outer *= x->shape[i];
    for (int32_t i = axis + 1; i < rank; i++)
        s->inner *= x->shape[i];
    return MILLRACE_OK;
}

static millrace_status scan(const call *c, millrace_array out_array, millrace_array x_array,
                            int32_t axis, uint32_t flags)
{
    if (flags & ~(uint32_t)MILLRACE_SCAN_EXCLUSIVE)
        return FAIL_INVALID("the flags 0x%x are not all MILLRACE_SCAN_...", flags);
    operand out, x;
    TRY(operand_init(&x, c->on, "x", x_array, NUMBER_DTYPES));
    TRY(operand_init(&out, c->on, "out", out_array, NUMBER_DTYPES));
    TRY(operand_check_same_dtype(&out, &x));
    bool flattens = axis == MILLRACE_ALL_AXES && out_array.rank == 1 && out.count == x.count;
    if (!flattens)
        TRY(operand_check_same_shape(&out, &x));
    TRY(operand_check_apart(&out, &x, true));

    sums s = {&out, &x, 1, x.count, 1, flags & MILLRACE_SCAN_EXCLUSIVE};
    if (axis != MILLRACE_ALL_AXES)
        TRY(split_at_axis(&s, axis));
    return x.count == 0 ? MILLRACE_OK : sums_queue(c, &s);
}

millrace_status millrace_scan(millrace_stream stream, millrace_array out, millrace_array x,
                              int32_t axis, uint32_t flags)
{
    call c;
    TRY(call_begin(&c, stream, "scan"));
    return call_end(&c, scan(&c, out, x, axis, flags));
}
