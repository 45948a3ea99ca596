/* Chooses and launches the kernel that copies one view to another.
 *
 * Views with no gaps go to assign_line.comp. Views whose fastest axes differ go through shared
 * memory, in assign_blocks.comp or assign_tiles.comp. All others go to assign_strided.comp. */
#include "kernels/elementwise/assign.h"

#include "kernels/elementwise/vec4s.h"
#include "kernels/linear/workgroup_size.h"

#include "kernels/elementwise/assign_blocks.inc"
#include "kernels/elementwise/assign_line.inc"
#include "kernels/elementwise/assign_strided.inc"
#include "kernels/elementwise/assign_tiles.inc"

enum {
    /* The sides of square tiles. The large one gives each thread 16 loads in flight, which hide the
     * memory's latency. The small one is for views of too few large tiles to fill the device. */
    LARGE_SIDE = 64,
    SMALL_SIDE = 32,
    BANKS = 32, /* a tile has one word of padding for this many */
    /* A shorter view gains more from many threads than from many loads in each. */
    LONG_VIEW = 1 << 18,
    STRIDED_BYTES = 16 /* of registers, that each thread of a longer one loads at once */
};

/* The two views of a copy, and the axes of a tile. */
enum {
    OUT,
    X
};
enum {
    COLUMNS,
    ROWS,
    MATRICES,
    TILE_AXES
};

/* One piece of a copy, as box.glsl has it. Axes past the rank have an extent of 1. */
typedef struct box {
    uint32_t origin[2], count, rank;
    uint32_t extents[MILLRACE_MAX_RANK];
    struct box_stride {
        uint32_t out, x;
    } strides[MILLRACE_MAX_RANK];
    uint32_t tile_counts[TILE_AXES];
} box;

/* Returns one dtype for all those of a size, so that copies with no conversion share pipelines. */
static uint32_t bits_dtype(uint32_t bytes)
{
    static const uint32_t dtypes[] = {MILLRACE_U8, MILLRACE_U16, MILLRACE_U32, MILLRACE_U64,
                                      MILLRACE_C128};
    return dtypes[__builtin_ctz(bytes)];
}

/* Launches a kernel that includes elements.glsl, in the variant that asks the least of the device:
 * 8-bit and 16-bit storage are each needed only if one of the two dtypes has that size. */
static millrace_status launch_converting(const call *c, const operand *out, const operand *x,
                                         const launch *l)
{
    uint32_t from = x->array.dtype, to = out->array.dtype;
    uint32_t from_bytes = dtype_bytes(from), to_bytes = dtype_bytes(to);
    const millrace_arg args[] = {out->arg, x->arg};
    launch whole = *l;
    whole.dtype = from_bytes == 1 || to_bytes == 1 ? MILLRACE_U8 : MILLRACE_U32;
    whole.option = from_bytes == 2 || to_bytes == 2;
    whole.constants[2] = from == to ? bits_dtype(from_bytes) : from;
    whole.constants[3] = from == to ? bits_dtype(from_bytes) : to;
    whole.args = args;
    whole.arg_count = COUNT_OF(args);
    return call_launch(c, &whole);
}

static const operand *wider_of(const operand *out, const operand *x)
{
    return dtype_bytes(x->array.dtype) > dtype_bytes(out->array.dtype) ? x : out;
}

static millrace_status launch_line(const call *c, const operand *out, const operand *x)
{
    uint32_t vec4s_per_thread = choose_vec4s_per_thread(wider_of(out, x));
    uint32_t push[] = {(uint32_t)out->count, out->first, x->first};
    return launch_converting(
        c, out, x,
        &(launch){&assign_line_shader,
                  .constants = {ELEMENTWISE_THREADS, vec4s_per_thread, [4] = vec4s_aligned(out, x)},
                  .workgroups = elementwise_workgroups(out, vec4s_per_thread), LAUNCH_PUSH(push)});
}

static millrace_status launch_strided(const call *c, const operand *out, const operand *x,
                                      const box *b)
{
    uint32_t bytes = (uint32_t)larger(4, dtype_bytes(wider_of(out, x)->array.dtype));
    uint32_t loads = b->count < LONG_VIEW ? 1 : traits_loads(c->traits, STRIDED_BYTES / bytes);
    uint32_t per_thread = (uint32_t)larger(1, loads);
    return launch_converting(
        c, out, x,
        &(launch){&assign_strided_shader, .constants = {ELEMENTWISE_THREADS, per_thread},
                  .workgroups = divide_up(b->count, (uint64_t)ELEMENTWISE_THREADS * per_thread),
                  LAUNCH_PUSH(*b)});
}

/* Makes the box count tiles of these extents, and not elements. */
static void count_tiles(box *b, const uint32_t tile[TILE_AXES])
{
    b->count = 1;
    for (uint32_t axis = 0; axis < TILE_AXES; axis++) {
        b->tile_counts[axis] = (b->extents[axis] - 1) / tile[axis] + 1;
        b->count *= b->tile_counts[axis];
    }
    for (uint32_t axis = TILE_AXES; axis < b->rank; axis++)
        b->count *= b->extents[axis];
}

static bool has_unit_strides(const box *b)
{
    return b->strides[COLUMNS].x == 1 && b->strides[ROWS].out == 1;
}

/* Gives PLAIN in box.glsl. */
static bool is_plain(const box *b)
{
    return b->rank <= TILE_AXES && has_unit_strides(b);
}

static bool fits_blocks(const operand *out, const operand *x, const box *b)
{
    uint32_t all = b->origin[OUT] | b->origin[X] | b->extents[COLUMNS] | b->extents[ROWS] |
                   b->strides[COLUMNS].out | b->strides[ROWS].x;
    for (uint32_t axis = MATRICES; axis < b->rank; axis++)
        all |= b->strides[axis].out | b->strides[axis].x;
    return out->array.dtype == x->array.dtype && dtype_bytes(x->array.dtype) == 4 && all % 4 == 0 &&
           has_unit_strides(b) && smaller(b->extents[COLUMNS], b->extents[ROWS]) >= LARGE_SIDE;
}

static millrace_status launch_blocks(const call *c, const operand *out, const operand *x, box *b)
{
    uint32_t across = LARGE_SIDE / 4, down = workgroup_threads(c) / across;
    count_tiles(b, (const uint32_t[]){4 * across, 4 * down, 1});
    return call_launch(c, &(launch){&assign_blocks_shader, MILLRACE_U32,
                                    .constants = {down * across, down, across, [7] = is_plain(b)},
                                    .workgroups = b->count, LAUNCH_ARGS(out->arg, x->arg),
                                    LAUNCH_PUSH(*b)});
}

/* Returns the side of a square that has as many elements as a tile should. */
static uint32_t tile_side(const call *c, const operand *x, const box *b)
{
    bool fills_device = b->count >= 2ULL * LARGE_SIDE * LARGE_SIDE * c->traits->compute_units;
    uint64_t side = fills_device ? LARGE_SIDE : SMALL_SIDE;
    uint64_t bytes = larger(4, dtype_bytes(x->array.dtype));
    while ((side * side + side * side / BANKS) * bytes > c->traits->info.max_shared_memory)
        side /= 2;
    return (uint32_t)side;
}

static millrace_status launch_tiles(const call *c, const operand *out, const operand *x, box *b)
{
    /* The tile keeps its number of elements but takes the matrix's shape, so that a thin matrix
     * fills it too. It holds several small matrices at once. */
    uint32_t side = tile_side(c, x, b), size = side * side, tile[TILE_AXES];
    tile[COLUMNS] =
        power_of_two_for(b->extents[COLUMNS], size / power_of_two_for(b->extents[ROWS], side));
    tile[ROWS] = power_of_two_for(b->extents[ROWS], size / tile[COLUMNS]);
    tile[MATRICES] = size / (tile[ROWS] * tile[COLUMNS]);
    /* Many short axes would leave most of each tile empty. */
    if (b->extents[MATRICES] < tile[MATRICES] / 2)
        return launch_strided(c, out, x, b);
    count_tiles(b, tile);
    return launch_converting(c, out, x,
                             &(launch){&assign_tiles_shader,
                                       .constants = {workgroup_threads(c), [4] = tile[COLUMNS],
                                                     tile[ROWS], tile[MATRICES], is_plain(b)},
                                       .workgroups = b->count, LAUNCH_PUSH(*b)});
}

/* Returns the axis on which x has its shortest stride. That is the output's fastest axis, the last,
 * unless x would be read in longer steps along that one. */
static uint32_t fastest_axis_of_x(const cut_work *work, const uint64_t *extents)
{
    const int64_t *strides = work->operands[X].strides;
    uint32_t fastest = work->rank - 1;
    for (uint32_t axis = fastest; axis-- > 0;) {
        if (extents[axis] > 1 && strides[axis] != 0 &&
            magnitude(strides[axis]) < magnitude(strides[fastest]))
            fastest = axis;
    }
    return fastest;
}

static void add_axis(box *b, const cut_work *work, const uint64_t *extents, uint32_t axis)
{
    b->count *= (uint32_t)extents[axis];
    b->extents[b->rank] = (uint32_t)extents[axis];
    b->strides[b->rank++] = (struct box_stride){(uint32_t)work->operands[OUT].strides[axis],
                                                (uint32_t)work->operands[X].strides[axis]};
}

/* Describes a piece with the axis `first` as its fastest, and the others in the output's order. */
static void describe_box(box *b, const cut_work *work, const uint64_t *extents, uint32_t first)
{
    *b = (box){{pieces_origin(&work->operands[OUT], work->rank, extents),
                pieces_origin(&work->operands[X], work->rank, extents)},
               .count = 1,
               .extents = {1, 1, 1}};
    for (uint32_t axis = work->rank; axis-- > 0;) {
        if (b->rank == 0)
            add_axis(b, work, extents, first);
        if (axis != first)
            add_axis(b, work, extents, axis);
    }
}

static millrace_status launch_piece(call *c, void *context, const piece *p)
{
    const cut_work *work = context;
    const cut_operand *cuts = work->operands;
    const operand *out = cuts[OUT].o, *x = cuts[X].o;
    bool is_line = work->rank == 0 ||
                   (work->rank == 1 && cuts[OUT].strides[0] == 1 && cuts[X].strides[0] == 1);
    if (is_line && wider_of(out, x)->array.dtype != MILLRACE_C128)
        return launch_line(c, out, x);
    box b;
    uint32_t fastest = work->rank > 1 ? fastest_axis_of_x(work, p->extents) : 0;
    describe_box(&b, work, p->extents, fastest);
    if (fastest + 1 >= work->rank)
        return launch_strided(c, out, x, &b);
    return fits_blocks(out, x, &b) ? launch_blocks(c, out, x, &b) : launch_tiles(c, out, x, &b);
}

static millrace_status check_dtypes(const operand *out, const operand *x)
{
    if ((DTYPE_BIT(x->array.dtype) & COMPLEX_DTYPES) &&
        !(DTYPE_BIT(out->array.dtype) & (COMPLEX_DTYPES | BOOL_DTYPES)))
        return FAIL_MISMATCH(
            out, x, "it would lose the imaginary parts; take real() or abs() in a formula first");
    return MILLRACE_OK;
}

millrace_status assign_launch(call *c, const strided *out, const strided *x)
{
    TRY(check_dtypes(&out->o, &x->o));
    if (out->o.count == 0)
        return MILLRACE_OK;
    /* Cutting changes the operands, so it works on copies. */
    strided own_out = *out, own_x = *x;
    cut_work work;
    strided_walk(&work, out->o.array.rank, out->o.array.shape, (strided *[]){&own_out, &own_x}, 2);
    if (out->o.needs_cutting || x->o.needs_cutting)
        return pieces_launch(c, &work, launch_piece, &work);
    piece whole;
    for (uint32_t axis = 0; axis < work.rank; axis++)
        whole.extents[axis] = work.extents[axis];
    return launch_piece(c, &work, &whole);
}

millrace_status assign_to_dense(call *c, const strided *x, strided *dense)
{
    if (strided_is_dense(x)) {
        *dense = *x;
        return MILLRACE_OK;
    }
    strided copy;
    TRY(strided_scratch(c, x->o.array.dtype, x->o.array.rank, x->o.array.shape, &copy));
    copy.o.name = x->o.name;
    TRY(assign_launch(c, &copy, x));
    *dense = copy;
    return MILLRACE_OK;
}
