/* Checks the views of a call, and finds the order in which a kernel should walk through them. */
#ifndef KERNELS_COMMON_STRIDED_H
#define KERNELS_COMMON_STRIDED_H

#include "kernels/common/pieces.h"

/* A view that has been checked and is ready to bind. */
typedef struct strided {
    operand o; /* its offset, `first` and `span` count from the view's lowest element */
    int64_t strides[MILLRACE_MAX_RANK]; /* 0 on an axis of length 1, and in an empty view */
} strided;

/* Checks an input as operand_init does. */
millrace_status strided_init(strided *s, const adapter_traits *traits, const char *name,
                             const millrace_view *view, uint32_t dtypes);

/* The same for an output, in which no two indices may name one element. */
millrace_status strided_init_output(strided *s, const adapter_traits *traits, const char *name,
                                    const millrace_view *view, uint32_t dtypes);

/* Returns the view that `s` stands for, to derive another from it. */
millrace_view strided_view(const strided *s);

/* Returns the index in its binding of element [0, 0, ...]. A kernel adds the strides to it in
 * 32-bit unsigned arithmetic, in which negative strides wrap around to the right place. */
uint32_t strided_origin(const strided *s);

/* Tells whether the view is row-major with no gaps, so that `s->o` is a plain array. */
bool strided_is_dense(const strided *s);

/* Tells whether two views have the same bytes for each index. */
bool strided_is_same(const strided *one, const strided *other);

/* Fails if the two views share a byte. Views that only interleave, such as the even and the odd
 * columns of a matrix, share none. With `in_place`, it also allows strided_is_same. */
millrace_status strided_check_no_overlap(const strided *out, const strided *in, bool in_place);

/* Makes a row-major temporary view, as call_scratch does, but of any size. */
millrace_status strided_scratch(call *c, uint32_t dtype, uint32_t rank, const uint64_t *shape,
                                strided *result);

/* Describes element-wise work on views that all broadcast to a shape, and makes `work->operands[i]`
 * stand for `views[i]`. Axes of length 1 are dropped, and the rest are put in the order of their
 * strides, the shortest last, where the earlier views count first. Neighbouring axes that every
 * view crosses with one stride become one. Work on one element has rank 0, and empty work has one
 * axis of length 0. */
void strided_walk(cut_work *work, uint32_t rank, const uint64_t *shape, strided *const *views,
                  size_t count);

#endif
