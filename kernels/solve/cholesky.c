/* Launches a Cholesky factorization: one kernel for small matrices, and for larger ones that kernel
 * on each block of the diagonal, with triangular solves and products for the rest. */
#include "kernels/solve/steps.h"

#include "kernels/solve/cholesky_block.inc"
#include "kernels/solve/cholesky_finish.inc"

enum {
    FINISH_THREAD_ELEMENTS = 4
};

/* `first_step` is how many columns of the matrices come before these blocks. */
static millrace_status factor_blocks(const call *c, blocks out, blocks status, blocks a,
                                     uint32_t side, uint32_t first_step)
{
    uint32_t dtype = blocks_dtype(&a), threads = PORTABLE_THREADS;
    /* Each thread has half a row in shared memory, and less than four elements besides. */
    while ((uint64_t)threads * (side / 2 + 4) * dtype_bytes(dtype) >
           c->traits->info.max_shared_memory)
        threads /= 2;
    struct {
        block_placement out_at, a_at, status_at;
        uint32_t count, order, first_step;
    } push = {out.at, a.at, status.at, a.count, a.rows, first_step};
    return call_launch(c, &(launch){&cholesky_block_shader, dtype, .constants = {threads, side},
                                    .workgroups = divide_up(a.count, threads / side),
                                    LAUNCH_ARGS(out.whole->arg, a.whole->arg, status.whole->arg),
                                    LAUNCH_PUSH(push)});
}

static millrace_status finish(const call *c, blocks out, blocks status)
{
    struct {
        block_placement out_at, status_at;
        uint32_t count, order;
    } push = {out.at, status.at, out.count, out.rows};
    uint64_t elements = (uint64_t)out.count * out.rows * out.rows;
    return call_launch(
        c, &(launch){&cholesky_finish_shader, blocks_dtype(&out),
                     .constants = {PORTABLE_THREADS, FINISH_THREAD_ELEMENTS},
                     .workgroups = divide_up(elements, PORTABLE_THREADS * FINISH_THREAD_ELEMENTS),
                     LAUNCH_ARGS(out.whole->arg, status.whole->arg), LAUNCH_PUSH(push)});
}

millrace_status cholesky_factor(const call *c, blocks out, blocks status, blocks a)
{
    uint32_t order = a.rows, side = blocks_side(c->traits, blocks_dtype(&a));
    if (order <= side)
        return factor_blocks(c, out, status, a,
                             power_of_two_for(larger(order, SMALLEST_SIDE), side), 0);

    for (uint32_t begin = 0; begin < order; begin += side) {
        index_range panel = {begin, (uint32_t)smaller(begin + side, order)};
        index_range below = {panel.end, order};
        blocks diagonal = blocks_part(out, panel, panel);
        TRY(factor_blocks(c, diagonal, status, diagonal, side, begin));
        if (panel.end == order)
            break;
        TRY(triangular_solve(c, blocks_transposed(blocks_part(out, below, panel)), diagonal, 0,
                             NULL));
        /* This product also writes above the diagonal, where nothing reads it. */
        block_update due = blocks_next_update(panel.end, order, NO_LONGEST_SOURCE);
        TRY(blocks_subtract_product(c, blocks_part(out, below, due.target),
                                    blocks_part(out, below, due.source),
                                    blocks_transposed(blocks_part(out, due.target, due.source))));
    }
    return finish(c, out, status);
}
