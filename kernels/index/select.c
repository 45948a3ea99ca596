/* Implements millrace_select and millrace_nonzero. */
#include "kernels/elementwise/assign.h"
#include "kernels/index/bits.h"
#include "kernels/scan/prefix_sum.h"
#include "kernels/sort/order.h"

#include "kernels/index/select.inc"

/* Matches the constants in select.comp. */
typedef enum stage {
    COUNT,
    PACK_ELEMENTS,
    PACK_INDICES
} stage;

enum {
    ITEMS = 15 /* for each thread; the tile then takes half of the least shared memory */
};

/* Matches the push constants in select.comp. */
typedef struct select_push {
    uint32_t element_count, tile_count;
    uint32_t mask_first, x_first;
    uint32_t mask_sign;
    uint32_t out_origin, out_stride, out_length;
    uint32_t count_first, count_words;
} select_push;

typedef struct job {
    strided out, count, x, mask; /* for indices, the mask stands in for x */
    stage packing;
} job;

/* Launches the kernels on an x and a mask that have no gaps. */
static millrace_status launch_stages(call *c, const job *j)
{
    const operand *mask = &j->mask.o, *count = &j->count.o;
    uint32_t items = (traits_fit(c->traits, ITEMS) - 1) | 1;
    uint32_t mask_bytes = dtype_bytes(mask->array.dtype), bytes = dtype_bytes(j->out.o.array.dtype);
    uint32_t count_words = dtype_bytes(count->array.dtype) / 4;
    key_order order = key_order_of(mask->array.dtype);
    select_push push = {(uint32_t)mask->count,
                        (uint32_t)divide_up(mask->count, (uint64_t)PORTABLE_THREADS * items),
                        mask->first,
                        j->x.o.first,
                        order.infinity ? order.sign : 0,
                        strided_origin(&j->out),
                        (uint32_t)j->out.strides[0],
                        (uint32_t)j->out.o.count,
                        count->first * count_words,
                        count_words};

    /* `count` stands in for an empty output, and for the counts that a single tile does not need.
     */
    operand counts = *count;
    if (push.tile_count > 1) {
        TRY(call_scratch(c, MILLRACE_U32, push.tile_count, &counts));
        launch l = bits_launch(
            mask_bytes,
            (launch){&select_shader,
                     .constants = {PORTABLE_THREADS, 1, COUNT, items, mask_bytes, 4},
                     .workgroups = push.tile_count,
                     LAUNCH_ARGS(counts.arg, counts.arg, mask->arg, mask->arg, counts.arg),
                     LAUNCH_PUSH(push)});
        TRY(call_launch(c, &l));
        TRY(prefix_sum_launch(
            c, &(prefix_sum){&counts, &counts, 1, counts.count, 1, .exclusive = true}));
    }
    const operand *out = j->out.o.count ? &j->out.o : count;
    launch l = bits_launch(
        mask_bytes | bytes,
        (launch){&select_shader,
                 .constants = {PORTABLE_THREADS, 1, j->packing, items, mask_bytes, bytes},
                 .workgroups = push.tile_count,
                 LAUNCH_ARGS(out->arg, count->arg, j->x.o.arg, mask->arg, counts.arg),
                 LAUNCH_PUSH(push)});
    return call_launch(c, &l);
}

static millrace_status check(const call *c, const job *j)
{
    if (j->out.o.array.rank != 1)
        return FAIL_INVALID("%s is not a vector", operand_describe(&j->out.o).text);
    if (j->count.o.count != 1)
        return FAIL_INVALID("%s must have one element", operand_describe(&j->count.o).text);
    TRY(operand_check_same_shape(&j->mask.o, &j->x.o));
    TRY(strided_check_no_overlap(&j->out, &j->count, false));
    const strided *const inputs[] = {&j->x, &j->mask};
    for (size_t i = 0; i < COUNT_OF(inputs); i++) {
        const strided *in = inputs[i];
        TRY(strided_check_no_overlap(&j->out, in, false));
        TRY(strided_check_no_overlap(&j->count, in, false));
        if (!strided_is_dense(in))
            TRY(operand_check_copy_fits(c->traits, &in->o, in->o.array.dtype));
    }
    return check_countable(&j->mask.o);
}

/* For indices, x is NULL. */
static millrace_status pack(call *c, const millrace_view *out, const millrace_view *count,
                            const millrace_view *x, const millrace_view *mask)
{
    job j = {.packing = x ? PACK_ELEMENTS : PACK_INDICES};
    TRY(strided_init(&j.mask, c->traits, "mask", mask, ORDERED_DTYPES));
    TRY(strided_init_output(&j.out, c->traits, "out", out, x ? ALL_DTYPES : POSITION_DTYPES));
    TRY(strided_init_output(&j.count, c->traits, "count", count, POSITION_DTYPES));
    j.x = j.mask;
    if (x) {
        TRY(strided_init(&j.x, c->traits, "x", x, ALL_DTYPES));
        TRY(operand_check_same_dtype(&j.out.o, &j.x.o));
    }
    TRY(check(c, &j));
    if (j.mask.o.count == 0) {
        const uint64_t zero = 0, bytes = dtype_bytes(count->dtype);
        return millrace_fill(c->stream, count->buffer, count->offset * bytes, bytes, &zero, bytes);
    }
    job dense = j;
    TRY(assign_to_dense(c, &j.mask, &dense.mask));
    dense.x = dense.mask;
    if (x)
        TRY(assign_to_dense(c, &j.x, &dense.x));
    return launch_stages(c, &dense);
}

millrace_status millrace_select(millrace_stream stream, millrace_view out, millrace_view count,
                                millrace_view x, millrace_view mask)
{
    call c;
    TRY(call_begin(&c, stream, "select"));
    return call_end(&c, pack(&c, &out, &count, &x, &mask));
}

millrace_status millrace_nonzero(millrace_stream stream, millrace_view out, millrace_view count,
                                 millrace_view mask)
{
    call c;
    TRY(call_begin(&c, stream, "nonzero"));
    return call_end(&c, pack(&c, &out, &count, NULL, &mask));
}
