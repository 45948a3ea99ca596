/* Launches the kernels of a matrix product. There are up to three steps:
 * - gemm_pad.comp or gemm_turn.comp copies inputs that do not lie as tensor cores need them.
 * - The kernel that plan.c chooses multiplies.
 * - gemm_finish.comp adds up the partial sums, if k was split or the epilogue was deferred. */
#include "kernels/gemm/product.h"

#include "kernels/gemm/hopper/launch.h"

#include "kernels/gemm/gemm_finish.inc"
#include "kernels/gemm/gemm_fragments.inc"
#include "kernels/gemm/gemm_pad.inc"
#include "kernels/gemm/gemm_registers.inc"
#include "kernels/gemm/gemm_small.inc"
#include "kernels/gemm/gemm_thin.inc"
#include "kernels/gemm/gemm_turn.inc"

enum {
    SMALL_THREADS = PORTABLE_THREADS, /* of gemm_finish and gemm_pad */
    PRODUCT_ARGS = 5,                 /* the bindings of each kernel that multiplies */
    LINE_BYTES = 128,                 /* the rows of a copy are whole cache lines */
    WIDE_OUT_ID = 6,                  /* the constant_id of WIDE_OUT in product.glsl */
    OUT_ALIGNED_ID = 9                /* and of OUT_ALIGNED in output.glsl */
};

/* Matches the push constants in product.glsl. */
typedef struct product_push {
    union {
        placement a_at;
        placement partial_at; /* for gemm_finish.comp */
    };
    union {
        placement b_at;
        uint32_t whole_sides[2]; /* for gemm_finish.comp */
    };
    placement out_at;
    uint32_t m, n;
    union {
        uint32_t k;
        uint32_t vec4_count; /* for gemm_finish.comp */
    };
    uint32_t part_k, parts;
    uint32_t tile_count;
    scalar_push alpha, beta;
} product_push;

/* Makes a batch of matrices with no gaps in scratch memory. */
static millrace_status make_matrices(call *c, uint32_t dtype, uint32_t count, uint32_t rows,
                                     uint32_t columns, matrices *made)
{
    operand memory;
    TRY(call_scratch(c, dtype, (uint64_t)count * rows * columns, &memory));
    *made =
        (matrices){memory.arg, {0, columns, count > 1 ? rows * columns : 0}, count, rows, columns};
    return MILLRACE_OK;
}

/* The kernels for tensor cores load 16 bytes at a time. If the input's rows are not aligned for
 * that, this replaces the input with a padded copy. gemm_pad.comp counts in units of two bytes. */
static millrace_status pad_rows(call *c, uint32_t dtype, matrices *input)
{
    matrices from = *input;
    uint32_t bytes = dtype_bytes(dtype), units = bytes / 2;
    if (matrices_are_aligned(&from, 16 / bytes))
        return MILLRACE_OK;
    uint32_t columns = (uint32_t)round_up(from.columns, LINE_BYTES / bytes);
    TRY(make_matrices(c, dtype, from.count, from.rows, columns, input));
    uint32_t row_vectors = columns * units / 8, vectors = from.count * from.rows * row_vectors;
    uint32_t push[] = {from.at.first * units,
                       from.at.leading * units,
                       from.at.stride * units,
                       from.rows,
                       from.columns * units,
                       row_vectors,
                       vectors};
    return call_launch(c, &(launch){&gemm_pad_shader, MILLRACE_F16,
                                    .workgroups = divide_up(vectors, SMALL_THREADS),
                                    LAUNCH_ARGS(from.arg, input->arg), LAUNCH_PUSH(push)});
}

/* Replaces an input of f32 with a transposed copy, whose rows are padded. */
static millrace_status turn_rows(call *c, matrices *input)
{
    enum {
        TILE = LINE_BYTES / sizeof(float)
    }; /* as in gemm_turn.comp */
    matrices from = *input;
    uint32_t down = (uint32_t)divide_up(from.rows, TILE);
    uint32_t across = (uint32_t)divide_up(from.columns, TILE), tiles = from.count * down * across;
    TRY(make_matrices(c, MILLRACE_F32, from.count, from.columns, down * TILE, input));
    uint32_t push[] = {from.at.first, from.at.leading, from.at.stride, from.rows, from.columns,
                       down,          across,          tiles};
    return call_launch(c, &(launch){&gemm_turn_shader, MILLRACE_F32, .workgroups = tiles,
                                    LAUNCH_ARGS(from.arg, input->arg), LAUNCH_PUSH(push)});
}

/* Copies an input, if tensor cores cannot take it as it lies. They take TF32 only along k. */
static millrace_status prepare_input(call *c, uint32_t dtype, gemm_input *layout, matrices *input)
{
    if (dtype != MILLRACE_F32 || layout->along_k)
        return pad_rows(c, dtype, input);
    layout->along_k = true;
    return turn_rows(c, input);
}

static millrace_status multiply(const call *c, const product *p, const gemm_plan *plan)
{
    static const embedded_shader *const shaders[] = {[GEMM_REGISTER_TILES] = &gemm_registers_shader,
                                                     [GEMM_COOPERATIVE_MATRIX] =
                                                         &gemm_fragments_shader,
                                                     [GEMM_THIN] = &gemm_thin_shader,
                                                     [GEMM_SMALL] = &gemm_small_shader};
    if (plan->path == GEMM_HOPPER)
        return hopper_multiply(c, p, plan);
    const gemm_shape *s = &p->shape;
    uint64_t tiles =
        divide_up(s->m, plan->tile_m) * divide_up(s->n, plan->tile_n) * s->batch * plan->parts;
    product_push push = {.a_at = p->a.at,
                         .b_at = p->b.at,
                         .out_at = p->out.at,
                         .m = s->m,
                         .n = s->n,
                         .k = s->k,
                         .part_k = plan->part_k,
                         .parts = plan->parts,
                         .tile_count = (uint32_t)tiles,
                         .alpha = p->alpha.push,
                         .beta = p->beta.push};
    bool cooperative = plan->path == GEMM_COOPERATIVE_MATRIX;
    bool a_aligned = matrices_are_aligned(&p->a, 4), b_aligned = matrices_are_aligned(&p->b, 4);
    bool whole = s->k % plan->tile_k == 0 &&
                 (cooperative ? s->m % plan->tile_m == 0 && s->n % plan->tile_n == 0
                              : a_aligned && b_aligned);
    return epilogue_launch(
        c,
        &(launch){shaders[plan->path], s->dtype,
                  .subgroup_size = cooperative ? c->traits->subgroup_size : 0,
                  .constants = {plan->threads, plan->tile_m, plan->tile_n, plan->tile_k,
                                s->a.along_k, s->b.along_k, p->wide_out, plan->block_m,
                                plan->block_n, matrices_are_aligned(&p->out, 4), whole,
                                plan->fragment, s->a.wide, s->b.wide, a_aligned, b_aligned},
                  .workgroups = plan->path == GEMM_SMALL ? divide_up(tiles, plan->threads) : tiles,
                  LAUNCH_ARGS(p->out.arg, p->alpha.arg, p->beta.arg, p->a.arg, p->b.arg),
                  LAUNCH_PUSH(push)},
        p->epilogue);
}

millrace_status product_finish(const call *c, const product *p, const matrices *partial,
                               uint32_t parts)
{
    const gemm_shape *s = &p->shape;
    uint32_t vectors = (uint32_t)(divide_up(s->n, 4) * s->m * s->batch);
    product_push push = {.partial_at = partial->at,
                         .whole_sides = {p->whole_m, p->whole_n},
                         .out_at = p->out.at,
                         .m = s->m,
                         .n = s->n,
                         .vec4_count = vectors,
                         .parts = parts,
                         .alpha = p->alpha.push,
                         .beta = p->beta.push};
    return epilogue_launch(
        c,
        &(launch){&gemm_finish_shader, s->dtype,
                  .constants = {SMALL_THREADS, [WIDE_OUT_ID] = p->wide_out,
                                [OUT_ALIGNED_ID] = matrices_are_aligned(&p->out, 4)},
                  .workgroups = divide_up(vectors, SMALL_THREADS),
                  LAUNCH_ARGS(p->out.arg, p->alpha.arg, p->beta.arg, partial->arg),
                  LAUNCH_PUSH(push)},
        p->epilogue);
}

millrace_status product_redirect(product *p, const matrices *sums, bool adds)
{
    p->out = *sums;
    p->out.columns = p->shape.n;
    p->wide_out = true;
    p->epilogue = NULL;
    p->alpha = (bound_scalar){.arg = sums->arg, .on_host = true, .value = 1};
    p->beta = (bound_scalar){.arg = sums->arg, .on_host = true, .value = adds};
    TRY(scalar_encode("alpha", p->alpha.value, p->shape.dtype, p->alpha.push.bits));
    return scalar_encode("beta", p->beta.value, p->shape.dtype, p->beta.push.bits);
}

/* Launches out = beta * out, for a product that adds nothing. With no parts to add up,
 * gemm_finish.comp reads no partial sums, so the output stands in on their binding. */
static millrace_status scale_output(const call *c, const product *p)
{
    return product_finish(c, p, &p->out, 0);
}

static millrace_status follow_plan(call *c, const product *p, gemm_plan plan)
{
    const gemm_shape *s = &p->shape;
    product inner = *p;
    plan.defers_epilogue |= !epilogue_fits(p->epilogue, c->traits, PRODUCT_ARGS);
    if (plan.path == GEMM_HOPPER && epilogue_exists(p->epilogue))
        TRY(hopper_defers(p->epilogue, &plan.defers_epilogue));
    if (plan.path == GEMM_COOPERATIVE_MATRIX || plan.path == GEMM_HOPPER) {
        TRY(prepare_input(c, s->dtype, &inner.shape.a, &inner.a));
        TRY(prepare_input(c, s->dtype, &inner.shape.b, &inner.b));
    }
    if (plan.parts == 1 && !(plan.defers_epilogue && epilogue_exists(p->epilogue)))
        return multiply(c, &inner, &plan);

    /* Split-K: each part's product goes to scratch memory, unscaled and not yet rounded to a narrow
     * dtype. The caller's alpha, beta and epilogue apply when the parts are added up. */
    matrices partial;
    TRY(make_matrices(c, dtype_widened(s->dtype), s->batch * plan.parts, s->m,
                      (uint32_t)round_up(s->n, 4), &partial));
    TRY(product_redirect(&inner, &partial, false));
    TRY(multiply(c, &inner, &plan));
    return product_finish(c, p, &partial, plan.parts);
}

millrace_status product_launch(call *c, const product *p)
{
    if (p->shape.k == 0 || p->alpha.value == 0)
        return scale_output(c, p);
    gemm_plan plan = gemm_choose(c->traits, p->shape);
    if (plan.path != GEMM_HOPPER)
        return follow_plan(c, p, plan);

    /* CUDA code cannot run in a conditional section, nor on a wrapped buffer that has no address.
     * The latter shows only when the launch is refused, and then only scratch has been written. */
    bool is_conditional;
    TRY(millrace_stream_is_conditional(c->stream, &is_conditional));
    if (!is_conditional) {
        millrace_status status = follow_plan(c, p, plan);
        if (status != MILLRACE_ERROR_INVALID_ARGUMENT)
            return status;
    }
    return follow_plan(c, p, gemm_choose_shader(c->traits, p->shape));
}
