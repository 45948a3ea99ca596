/* Sizes the launch of an element-wise kernel, which divides its work as vec4s.glsl describes. */
#ifndef KERNELS_ELEMENTWISE_VEC4S_H
#define KERNELS_ELEMENTWISE_VEC4S_H

#include "kernels/common/pieces.h"

enum {
    ELEMENTWISE_THREADS = PORTABLE_THREADS
};

/* Returns how many vec4s each thread takes, given the operand with the largest elements. On a long
 * array, that is enough to have 32 bytes of each array in flight. A short array gains more from
 * having many threads, so each takes one. */
static inline uint32_t choose_vec4s_per_thread(const operand *widest)
{
    return widest->count < 1 << 18 ? 1 : 8 / (uint32_t)larger(2, dtype_bytes(widest->array.dtype));
}

/* Returns how many workgroups cover `out`. They count from the start of its binding. */
static inline uint64_t elementwise_workgroups(const operand *out, uint32_t vec4s_per_thread)
{
    return out->count ? divide_up(out->first + out->count,
                                  (uint64_t)vec4s_per_thread * ELEMENTWISE_THREADS * 4)
                      : 0;
}

/* Tells whether each vec4 of the output corresponds to an aligned vec4 of the input, so that the
 * input can be loaded four elements at a time. */
static inline bool vec4s_aligned(const operand *out, const operand *in)
{
    return out->first % 4 == in->first % 4;
}

/* Calls `launch_piece` for each piece of an output and an input of its length, which may be NULL.
 * Arrays that fit in a binding are one piece. */
static inline millrace_status elementwise_launch(call *c, operand *out, operand *in,
                                                 piece_launcher *launch_piece, void *job)
{
    if (!out->needs_cutting && !(in && in->needs_cutting))
        return launch_piece(c, job, &(piece){.extents = {out->count}});
    return pieces_launch(c, &(cut_work){1, {out->count}, .operands = {{out, {1}}, {in, {1}}}},
                         launch_piece, job);
}

#endif
