/* Chooses among the matrix product kernels, and sizes their tiles and split-K.
 *
 * The tile sizes and thresholds come from sweeps on NVIDIA Hopper. Another device takes the largest
 * of those tiles that it has room for. */
#include "kernels/gemm/plan.h"

#include "kernels/common/operand.h"
#include "kernels/gemm/hopper/plan.h"

enum {
    /* With a longer part of k, a thread could pass a CPU driver's limit on loop iterations. */
    LONGEST_PART_ON_CPU = 4096,
    /* A shorter part of k costs more to add up than it gains by running in parallel. */
    SHORTEST_PART = 256,
    /* On cooperative matrices, a product with a shorter side is mostly padding, or is not worth the
     * extra launches. */
    LEAST_SIDE_FOR_MATRICES = 16,
    MOST_VECTORS = 16 /* gemm_thin.comp keeps four sums in registers for each */
};

/* Returns the side of the largest square cooperative matrix that gemm_fragments.comp can use, or 0
 * if there is none. It must be held by a subgroup, take `dtype`, and sum in f32. */
static uint32_t largest_square_shape(const adapter_traits *traits, uint32_t dtype)
{
    uint32_t side = 0;
    for (size_t i = 0; i < traits->info.matrix_shape_count; i++) {
        const millrace_matrix_shape *shape = traits->info.matrix_shapes[i];
        bool takes_dtype = shape->a_dtype == dtype && shape->b_dtype == dtype &&
                           shape->c_dtype == MILLRACE_F32 && shape->result_dtype == MILLRACE_F32;
        if (takes_dtype && shape->group_threads == 0 && shape->m == shape->n &&
            shape->m == shape->k && (shape->m == 8 || shape->m == 16))
            side = (uint32_t)larger(side, shape->m);
    }
    return side;
}

/* Returns the path for large f16 matrices, and gives the reason for it in words. */
static gemm_path choose_f16_path(const adapter_traits *traits, const char **reason)
{
    uint32_t side = largest_square_shape(traits, MILLRACE_F16);
    *reason = "the device has no square cooperative matrices of f16 with sums in f32";
    if (side == 0)
        return GEMM_REGISTER_TILES;
    *reason =
        "the device cannot round to f16 as NumPy does, or lacks full subgroups of a known size";
    if (!traits->has_native_f16 || !traits->has_full_subgroups || traits->subgroup_size > 4 * side)
        return GEMM_REGISTER_TILES;
#ifdef GLSLC_HAS_KHR_COOPERATIVE_MATRIX
    *reason = "the device has them for f16, and NV_cooperative_matrix2 is no faster";
    return GEMM_COOPERATIVE_MATRIX;
#else
    *reason = "this build's glslc lacks GL_KHR_cooperative_matrix";
    return GEMM_REGISTER_TILES;
#endif
}

/* Tells whether the device and the build can multiply these inputs with cooperative matrices. */
static bool has_fragments_for(const adapter_traits *traits, gemm_shape shape)
{
    const char *reason;
    if (shape.a.wide || shape.b.wide || choose_f16_path(traits, &reason) != GEMM_COOPERATIVE_MATRIX)
        return false;
#ifdef GLSLC_HAS_EXT_BFLOAT16
    if (shape.dtype == MILLRACE_BF16)
        return largest_square_shape(traits, MILLRACE_BF16) ==
               largest_square_shape(traits, MILLRACE_F16);
#endif
    return shape.dtype == MILLRACE_F16;
}

static uint64_t count_tiles(gemm_shape shape, uint32_t tile_m, uint32_t tile_n)
{
    return divide_up(shape.m, tile_m) * divide_up(shape.n, tile_n) * shape.batch;
}

/* Chooses one of three tiles for gemm_registers.comp. Larger tiles reuse each load more, but a
 * small product would have too few of them to fill the device. */
static gemm_plan plan_registers(const adapter_traits *traits, gemm_shape shape)
{
    gemm_plan small = {64, 32, 32, 16, .block_m = 4, .block_n = 4};
    const gemm_plan medium = {128, 64, 64, 8, .block_m = 8, .block_n = 4};
    gemm_plan large = {128, 64, 128, 16, .block_m = 8, .block_n = 8};
    bool little_shared_memory = traits->info.max_shared_memory < 32768;
    /* The usual tiles of doubles need more than 16 KiB of shared memory, and a CPU driver is slow
     * to compile a long unrolled step along k. */
    if (traits->is_cpu || (little_shared_memory && shape.dtype == MILLRACE_F64)) {
        small.tile_k = 8;
        return small;
    }
    if (shape.m <= 32 || shape.n <= 32 || count_tiles(shape, 64, 64) * shape.k < 8192)
        return small;
    /* Doubles take twice the registers and shared memory. */
    if (shape.dtype == MILLRACE_F64 || shape.n <= 64 || little_shared_memory)
        return medium;
    /* Unaligned inputs are loaded element by element, which needs the registers that the longer
     * step along k would take. */
    if ((shape.n | shape.k) % 4 != 0)
        large.tile_k = 8;
    return large;
}

/* Sizes the tile for gemm_fragments.comp. A workgroup is four subgroups, each with a quarter of the
 * tile. Each side of that quarter is two fragments, or four if the larger tiles fit in shared
 * memory and still keep the device busy. */
static gemm_plan plan_fragments(const adapter_traits *traits, gemm_shape shape)
{
    uint32_t fragment = largest_square_shape(traits, shape.dtype);
    gemm_plan plan = {.threads = 4 * traits->subgroup_size,
                      .tile_k = 4 * fragment,
                      .fragment = fragment,
                      .path = GEMM_COOPERATIVE_MATRIX};
#ifdef SHADERC_LAGS_BEHIND_GLSLC
    /* A kernel with an epilogue is compiled at run time, by a compiler that may lack fragments. */
    plan.defers_epilogue = true;
#endif
    bool has_room =
        !traits->is_cpu && traits->info.max_shared_memory >= UINT64_C(144) * fragment * fragment;
    bool fills_with_tall_tiles =
        shape.m > 64 && count_tiles(shape, 128, 128) >= traits->compute_units;
    bool fills_with_long_tiles = shape.n > 64 && count_tiles(shape, 64, 128) * shape.k >=
                                                     UINT64_C(512) * traits->compute_units;
    plan.block_m = (has_room && fills_with_tall_tiles ? 4 : 2) * fragment;
    plan.block_n =
        (has_room && (fills_with_tall_tiles || fills_with_long_tiles) ? 4 : 2) * fragment;
    plan.tile_m = 2 * plan.block_m;
    plan.tile_n = 2 * plan.block_n;
    return plan;
}

/* Sizes the tile for gemm_thin.comp, whose short side holds all the vectors. */
static gemm_plan plan_thin(const adapter_traits *traits, gemm_shape shape)
{
    bool few_rows = shape.m <= shape.n;
    uint32_t vectors = power_of_two_for(smaller(shape.m, shape.n), MOST_VECTORS);
    uint32_t threads = 128, width = 32, depth = traits->is_cpu ? 1 : 2;
    uint32_t team = power_of_two_for(divide_up(shape.k, 4), 4 * threads / width);
    width = 4 * threads / team;
    while (depth > 1 && 2 * vectors * 4 * depth * team * dtype_bytes(dtype_widened(shape.dtype)) >
                            traits->info.max_shared_memory)
        depth /= 2;
    return (gemm_plan){threads, few_rows ? vectors : width, few_rows ? width : vectors,
                       4 * depth * team, .path = GEMM_THIN};
}

static gemm_plan plan_small(void)
{
    return (gemm_plan){128, 4, 4, 4, .path = GEMM_SMALL};
}

uint64_t gemm_fewest_parts(const adapter_traits *traits, uint64_t k)
{
    return traits->is_cpu ? larger(1, divide_up(k, LONGEST_PART_ON_CPU)) : 1;
}

/* Splits k into parts if the output has too few tiles to fill the device. */
static void split_k(const adapter_traits *traits, gemm_shape shape, gemm_plan *plan)
{
    bool cooperative = plan->path == GEMM_COOPERATIVE_MATRIX;
    /* A compute unit runs two or three workgroups at once, which hide each other's latency. */
    uint64_t resident = (cooperative ? 2 : 3) * (uint64_t)traits->compute_units;
    uint64_t tiles = count_tiles(shape, plan->tile_m, plan->tile_n);
    uint64_t parts = smaller(resident / tiles, shape.k / SHORTEST_PART);
    /* Cooperative matrices are so fast that the launch to add up the parts pays only if half of the
     * compute units would otherwise be idle. */
    if (cooperative && 2 * tiles > traits->compute_units)
        parts = 1;
    uint64_t sums = round_up(shape.n, 4) * shape.m * shape.batch;
    parts = smaller(parts, operand_most_span(traits, dtype_widened(shape.dtype)) / sums);
    if (traits->is_cpu)
        parts = gemm_fewest_parts(traits, shape.k);
    plan->part_k =
        (uint32_t)divide_up(divide_up(shape.k, larger(parts, 1)), plan->tile_k) * plan->tile_k;
    plan->parts = (uint32_t)divide_up(shape.k, plan->part_k);
}

gemm_plan gemm_choose(const adapter_traits *traits, gemm_shape shape)
{
    gemm_plan plan;
    if (hopper_suits(traits, shape))
        return hopper_choose(traits, shape);
    if (larger(shape.m, larger(shape.n, shape.k)) <= 16)
        plan = plan_small();
    else if (smaller(shape.m, smaller(shape.n, shape.k)) >= LEAST_SIDE_FOR_MATRICES &&
             has_fragments_for(traits, shape))
        plan = plan_fragments(traits, shape);
    else if (smaller(shape.m, shape.n) <= MOST_VECTORS)
        plan = plan_thin(traits, shape);
    else
        plan = plan_registers(traits, shape);
    split_k(traits, shape, &plan);
    return plan;
}

millrace_status millrace_matrix_path(uint32_t adapter_index, const char **name, const char **reason)
{
    millrace_adapter_info info = {.struct_size = sizeof info};
    const adapter_traits *traits;
    if (!name)
        return FAIL_NULL(name);
    if (!reason)
        return FAIL_NULL(reason);
    TRY(millrace_adapter_describe(adapter_index, &info));
    TRY(traits_of(&info, &traits));
    *name = choose_f16_path(traits, reason) == GEMM_COOPERATIVE_MATRIX ? "KHR_cooperative_matrix"
                                                                       : "register tiles";
    if (hopper_is_there(traits)) {
        *name = "Hopper warpgroups";
        *reason = "the device is a Hopper GPU, and takes CUDA kernels";
    }
    return MILLRACE_OK;
}
