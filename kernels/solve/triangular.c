/* Launches triangular solves: substitution on each block of the diagonal, and products for the
 * rest. */
#include "kernels/solve/steps.h"

#include "kernels/solve/triangular_block.inc"
#include "kernels/solve/triangular_check.inc"

enum {
    THREADS = PORTABLE_THREADS,
    MOST_GROUPS = THREADS / SMALLEST_SIDE,
    THREAD_COLUMNS = 4,
    LOADS = 8,
    /* Substitution needs few registers, so it takes larger blocks than a factorization does, which
     * saves launches. */
    SIDE_RATIO = 2
};

static uint32_t triangle_size(uint32_t side)
{
    return side * (side + 1) / 2;
}

/* Returns the elements of shared memory for a workgroup's triangles, if the largest has this side.
 * They also hold four of half that side. */
static uint32_t room_for(uint32_t side)
{
    return 4 * triangle_size(side / 2);
}

static uint32_t largest_side(const adapter_traits *traits, uint32_t dtype)
{
    uint32_t side = SIDE_RATIO * blocks_side(traits, dtype);
    while ((uint64_t)(room_for(side) + 2 * MOST_GROUPS * THREAD_COLUMNS) * dtype_bytes(dtype) >
           traits->info.max_shared_memory)
        side /= 2;
    return side;
}

/* Solves with lower triangles of up to the side `largest`. */
static millrace_status substitute(const call *c, blocks x, blocks triangle, uint32_t largest,
                                  bool is_unit, const blocks *status)
{
    uint32_t side = power_of_two_for(larger(x.rows, SMALLEST_SIDE), largest);
    uint64_t all_groups = divide_up(x.columns, THREAD_COLUMNS);
    uint32_t groups = power_of_two_for(all_groups, THREADS / side), team = groups * side;
    uint32_t teams = (uint32_t)smaller(THREADS / team, room_for(largest) / triangle_size(side));
    uint32_t teams_across = (uint32_t)divide_up(all_groups, groups);
    const blocks *bound_status = status ? status : &triangle;
    struct {
        block_placement x_at, triangle_at, status_at;
        uint32_t count, order, columns, side_bits, team_bits, teams, teams_across;
        uint32_t is_unit, reads_status;
    } push = {x.at,      triangle.at,         bound_status->at,    x.count, x.rows,
              x.columns, __builtin_ctz(side), __builtin_ctz(team), teams,   teams_across,
              is_unit,   status != NULL};
    return call_launch(
        c, &(launch){&triangular_block_shader, blocks_dtype(&x),
                     .constants = {THREADS, room_for(largest), MOST_GROUPS,
                                   traits_loads(c->traits, LOADS)},
                     .workgroups = divide_up((uint64_t)x.count * teams_across, teams),
                     LAUNCH_ARGS(x.whole->arg, triangle.whole->arg, bound_status->whole->arg),
                     LAUNCH_PUSH(push)});
}

/* A solve goes down through a lower triangle, and up through an upper one. */
typedef struct direction {
    bool goes_up;
    uint32_t order;
    uint32_t padded_order; /* a multiple of the side, so that blocks are aligned either way */
} direction;

/* Returns the rows that the solve reaches in a range of its progress. */
static index_range rows_at(const direction *d, index_range progress)
{
    if (d->goes_up)
        progress = (index_range){d->padded_order - progress.end, d->padded_order - progress.begin};
    return (index_range){progress.begin, (uint32_t)smaller(progress.end, d->order)};
}

millrace_status triangular_solve(const call *c, blocks x, blocks triangle, uint32_t flags,
                                 const blocks *status)
{
    uint32_t side = largest_side(c->traits, blocks_dtype(&x));
    direction d = {flags & MILLRACE_TRIANGLE_UPPER, x.rows, (uint32_t)round_up(x.rows, side)};
    index_range all_columns = {0, x.columns};
    for (uint32_t done = side;; done += side) {
        index_range rows = rows_at(&d, (index_range){done - side, done});
        blocks part = blocks_part(x, rows, all_columns);
        blocks diagonal = blocks_part(triangle, rows, rows);
        /* An upper triangle is a lower one when its rows and its columns are reversed. */
        if (d.goes_up) {
            part = blocks_upside_down(part);
            diagonal = blocks_transposed(
                blocks_upside_down(blocks_transposed(blocks_upside_down(diagonal))));
        }
        TRY(substitute(c, part, diagonal, side, flags & MILLRACE_TRIANGLE_UNIT_DIAGONAL, status));
        if (done == d.padded_order)
            return MILLRACE_OK;

        block_update due = blocks_next_update(done, d.padded_order, NO_LONGEST_SOURCE);
        index_range source = rows_at(&d, due.source), target = rows_at(&d, due.target);
        TRY(blocks_subtract_product(c, blocks_part(x, target, all_columns),
                                    blocks_part(triangle, target, source),
                                    blocks_part(x, source, all_columns)));
    }
}

millrace_status triangular_check(const call *c, blocks status, const blocks *a,
                                 const blocks *pivots)
{
    uint32_t order = a ? a->rows : 0, team = power_of_two_for(order, THREADS);
    /* The statuses stand in on the bindings that are not read. */
    const blocks *bound_a = a ? a : &status, *bound_pivots = pivots ? pivots : &status;
    struct {
        block_placement status_at, a_at, pivots_at;
        uint32_t count, order, team_size, reads_pivots;
    } push = {status.at, bound_a->at, bound_pivots->at, status.count, order, team, pivots != NULL};
    return call_launch(
        c, &(launch){&triangular_check_shader, a ? blocks_dtype(a) : MILLRACE_F32,
                     .constants = {THREADS}, .workgroups = divide_up(status.count, THREADS / team),
                     LAUNCH_ARGS(status.whole->arg, bound_a->whole->arg, bound_pivots->whole->arg),
                     LAUNCH_PUSH(push)});
}
