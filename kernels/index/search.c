/* Implements millrace_search_sorted. */
#include "kernels/index/bits.h"
#include "kernels/index/walk.h"
#include "kernels/sort/order.h"

#include "kernels/index/search.inc"

static millrace_status launch_search(const call *c, strided *out, const strided *sorted,
                                     strided *values, bool counts_equals)
{
    strided start = *sorted; /* every search starts from the same element */
    start.o.array.rank = 0;
    walk w = walk_plan(&out->o.array, (strided *[]){out, &start, values}, false);
    w.origins[WALK_MOVED] = strided_origin(out);
    w.origins[WALK_INDEXED] = strided_origin(sorted);
    w.origins[WALK_KEYS] = strided_origin(values);
    w.indexed_length = sorted->o.count;
    w.indexed_stride = sorted->strides[0];
    key_order order = key_order_of(values->o.array.dtype);
    const operand *searched = sorted->o.count ? &sorted->o : &values->o;
    return walk_launch(
        c, &w,
        bits_launch(w.bytes, (launch){&search_shader,
                                      .constants = {[2] = w.bytes,
                                                    order.sign,
                                                    order.infinity,
                                                    dtype_bytes(out->o.array.dtype),
                                                    counts_equals},
                                      LAUNCH_ARGS(out->o.arg, searched->arg, values->o.arg)}));
}

static millrace_status search(const call *c, const millrace_view *out_view,
                              const millrace_view *sorted_view, const millrace_view *values_view,
                              uint32_t flags)
{
    if (flags & ~(uint32_t)MILLRACE_SEARCH_RIGHT)
        return FAIL_INVALID("the flags 0x%x are not all MILLRACE_SEARCH_...", flags);
    strided out, sorted, values;
    TRY(strided_init(&sorted, c->traits, "sorted", sorted_view, ORDERED_DTYPES));
    TRY(strided_init(&values, c->traits, "values", values_view, ORDERED_DTYPES));
    TRY(strided_init_output(&out, c->traits, "out", out_view, POSITION_DTYPES));
    if (sorted_view->rank != 1)
        return FAIL_INVALID("%s is not a vector", operand_describe(&sorted.o).text);
    TRY(operand_check_same_dtype(&values.o, &sorted.o));
    TRY(operand_check_same_shape(&out.o, &values.o));
    TRY(strided_check_no_overlap(&out, &sorted, false));
    TRY(strided_check_no_overlap(&out, &values, false));
    TRY(check_countable(&sorted.o));
    return out.o.count == 0
               ? MILLRACE_OK
               : launch_search(c, &out, &sorted, &values, flags & MILLRACE_SEARCH_RIGHT);
}

millrace_status millrace_search_sorted(millrace_stream stream, millrace_view out,
                                       millrace_view sorted, millrace_view values, uint32_t flags)
{
    call c;
    TRY(call_begin(&c, stream, "search_sorted"));
    return call_end(&c, search(&c, &out, &sorted, &values, flags));
}
