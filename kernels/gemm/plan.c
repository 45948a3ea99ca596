/* Chooses among the matrix product kernels, and sizes their tiles and split-K.
 *
 * The tile sizes and thresholds come from sweeps on NVIDIA Hopper. Another device takes the largest
 * of those tiles that it has room for, in shared memory and in registers. */
#include "kernels/gemm/plan.h"

#include "kernels/common/operand.h"
#include "kernels/gemm/hopper/plan.h"

enum {
    /* With a longer part of k, a thread could pass a CPU driver's limit on loop iterations. */
    LONGEST_PART_ON_CPU = 4096,
    /* With at most this many rows or columns, the time goes to reading the other input. */
    FEW = 16,
    THREADS = PORTABLE_THREADS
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
    if (!traits->has_native_f16 || !traits->has_full_subgroups || traits->subgroup_size < side ||
        traits->subgroup_size > 4 * side)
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

uint64_t gemm_fewest_parts(const adapter_traits *traits, uint64_t k)
{
    return traits->is_cpu ? larger(1, divide_up(k, LONGEST_PART_ON_CPU)) : 1;
}

/* Returns the plan with k split into as many parts as give each compute unit `resident` workgroups,
 * which run at once and hide each other's latency. A part that is shorter than `shortest_part`
 * would cost more to add up than it gains by running in parallel. */
static gemm_plan split_k(const adapter_traits *traits, gemm_shape shape, gemm_plan plan,
                         uint32_t resident, uint32_t shortest_part)
{
    uint64_t tiles = count_tiles(shape, plan.tile_m, plan.tile_n);
    uint64_t sums = round_up(shape.n, 4) * shape.m * shape.batch;
    uint64_t parts =
        smaller((uint64_t)resident * traits->compute_units / tiles, shape.k / shortest_part);
    parts = smaller(parts, operand_most_span(traits, dtype_widened(shape.dtype)) / sums);
    if (traits->is_cpu)
        parts = gemm_fewest_parts(traits, shape.k);
    plan.part_k = (uint32_t)round_up(divide_up(shape.k, larger(parts, 1)), plan.tile_k);
    plan.parts = (uint32_t)divide_up(shape.k, plan.part_k);
    return plan;
}

/* Tells whether more than half of the compute units have a tile without a split. The launch that
 * adds up the parts then pays only if they are long. */
static bool is_half_busy(const adapter_traits *traits, gemm_shape shape, const gemm_plan *plan)
{
    return 2 * count_tiles(shape, plan->tile_m, plan->tile_n) > traits->compute_units;
}

/* Chooses a tile for gemm_registers.comp. Larger tiles reuse each load more, but a small product
 * would have too few of them to fill the device. */
static gemm_plan choose_register_tile(const adapter_traits *traits, gemm_shape shape)
{
    gemm_plan small = {64, 32, 32, 16, .block_m = 4, .block_n = 4};
    const gemm_plan medium = {128, 64, 64, 8, .block_m = 8, .block_n = 4};
    const gemm_plan flat = {128, 32, 128, 16, .block_m = 4, .block_n = 8};
    const gemm_plan tall = {128, 128, 32, 16, .block_m = 8, .block_n = 4};
    gemm_plan large = {128, 64, 128, 16, .block_m = 8, .block_n = 8};
    bool little_shared_memory = traits->info.max_shared_memory < 32768;
    /* The usual tiles of doubles need more than 16 KiB of shared memory, and a CPU driver is slow
     * to compile a long unrolled step along k. */
    if (traits->is_cpu || (little_shared_memory && shape.dtype == MILLRACE_F64)) {
        small.tile_k = 8;
        return small;
    }
    /* Doubles take more registers, and so do integers on a GPU that multiplies them in halves. */
    uint32_t medium_needs =
        dtype_widened(shape.dtype) == MILLRACE_F32 ? AMPLE_REGISTERS / 2 : AMPLE_REGISTERS;
    if (count_tiles(shape, 64, 64) * shape.k < 8192 || traits->thread_registers < medium_needs)
        return small;
    /* Doubles take twice the registers and shared memory. */
    bool lacks_room = shape.dtype == MILLRACE_F64 || little_shared_memory ||
                      traits->thread_registers < AMPLE_REGISTERS;
    if (shape.m <= 32 || shape.n <= 32)
        return lacks_room || larger(shape.m, shape.n) < 128 ? small : shape.m <= 32 ? flat : tall;
    if (lacks_room || shape.n <= 64)
        return medium;
    /* Unaligned inputs are loaded element by element, which needs the registers that the longer
     * step along k would take. */
    if ((shape.n | shape.k) % 4 != 0)
        large.tile_k = 8;
    return large;
}

/* Returns the bytes of shared memory for a tile of each input in gemm_fragments.comp, whose rows
 * have 8 elements of padding. */
static uint64_t staged_bytes(gemm_shape shape, const gemm_plan *plan)
{
    uint64_t rows = (uint64_t)(shape.a.along_k ? plan->tile_m : plan->tile_k) +
                    (shape.b.along_k ? plan->tile_n : plan->tile_k);
    return 2 * (((uint64_t)plan->tile_m + plan->tile_n) * plan->tile_k + 8 * rows);
}

/* Sets the sides of the tile for gemm_fragments.comp, to between 1 and 8 fragments. Larger tiles
 * reuse each load more, so they shrink only for a small output or to keep the device busy. */
static void size_fragment_tile(const adapter_traits *traits, gemm_shape shape, uint32_t least,
                               gemm_plan *plan)
{
    uint32_t fragment = plan->fragment, medium = 4 * fragment;
    bool has_room = !traits->is_cpu && traits->thread_registers == AMPLE_REGISTERS &&
                    traits->info.max_shared_memory >= UINT64_C(144) * fragment * fragment;
    /* With a short side there is little to reuse, and more workgroups hide more latency. */
    bool may_be_large = has_room && smaller(shape.k, smaller(shape.m, shape.n)) > medium / 2;
    uint32_t most = may_be_large ? 2 * medium : medium;
    plan->tile_m = power_of_two_for(larger(shape.m, least), most);
    plan->tile_n = power_of_two_for(larger(shape.n, least), most);
    /* A split of k also makes more workgroups, but costs less where the output is narrow. */
    uint64_t parts = larger(1, shape.k / (smaller(shape.m, shape.n) <= 128 ? 512 : 1024));
    uint64_t enough = 3 * (uint64_t)traits->compute_units / 5;
    if (count_tiles(shape, plan->tile_m, plan->tile_n) * parts < enough)
        plan->tile_m = (uint32_t)smaller(plan->tile_m, medium);
    if (count_tiles(shape, plan->tile_m, plan->tile_n) * parts < enough)
        plan->tile_n = (uint32_t)smaller(plan->tile_n, medium);
}

/* Divides the tile among up to four subgroups. Each thread must have a vector of each input to
 * load, and each subgroup a block whose sides are at least `least`. */
static void share_fragment_tile(const adapter_traits *traits, uint32_t least, gemm_plan *plan)
{
    uint64_t vectors = smaller(plan->tile_m, plan->tile_n) * plan->tile_k / 8;
    plan->threads = traits->subgroup_size;
    plan->block_m = plan->tile_m;
    plan->block_n = plan->tile_n;
    uint64_t most_threads = smaller(4 * (uint64_t)traits->subgroup_size, traits->most_threads);
    while (2 * (uint64_t)plan->threads <= smaller(vectors, most_threads)) {
        uint32_t *longer = plan->block_n >= plan->block_m ? &plan->block_n : &plan->block_m;
        if (*longer == least)
            return;
        *longer /= 2;
        plan->threads *= 2;
    }
}

static gemm_plan plan_fragments(const adapter_traits *traits, gemm_shape shape)
{
    uint32_t fragment = largest_square_shape(traits, shape.dtype);
    gemm_plan plan = {.fragment = fragment, .path = GEMM_COOPERATIVE_MATRIX};
#ifdef SHADERC_LAGS_BEHIND_GLSLC
    /* A kernel with an epilogue is compiled at run time, by a compiler that may lack fragments. */
    plan.defers_epilogue = true;
#endif
    /* Each lane stores at least one vec4 of a row of fragments, and loads at least 8 elements. */
    uint32_t least = (uint32_t)larger(fragment, 4 * traits->subgroup_size / fragment);
    size_fragment_tile(traits, shape, least, &plan);
    uint64_t shorter = smaller(plan.tile_m, plan.tile_n), longer = larger(plan.tile_m, plan.tile_n);
    uint64_t least_k = larger(fragment, 8 * (uint64_t)traits->subgroup_size / shorter);

    /* A narrow tile takes long steps along k, to keep enough loads in flight. Only two workgroups
     * with the longest steps fit on a compute unit, so those must nearly fill the device at once.
     */
    bool is_narrow = shorter < longer && shorter <= 2 * (uint64_t)fragment;
    uint64_t tiles = count_tiles(shape, plan.tile_m, plan.tile_n),
             pairs = 2 * (uint64_t)traits->compute_units;
    bool fills_with_pairs = 4 * (pairs / tiles * tiles) >= 3 * pairs;
    uint32_t steps = !is_narrow || longer < 4 * (uint64_t)fragment ? 4
                     : shorter == fragment && fills_with_pairs     ? 16
                                                                   : 8;
    if (traits->is_cpu) /* Its driver is slow to compile a long unrolled step along k. */
        steps = 2;
    plan.tile_k = power_of_two_for(larger(shape.k, least_k), steps * fragment);
    while (plan.tile_k > least_k && staged_bytes(shape, &plan) > traits->info.max_shared_memory)
        plan.tile_k /= 2;
    share_fragment_tile(traits, least, &plan);

    uint32_t resident = staged_bytes(shape, &plan) < 24576 && shorter <= fragment ? 4 : 2;
    if (!is_half_busy(traits, shape, &plan))
        return split_k(traits, shape, plan, resident, 512);
    /* The parts of a tall and wide output would take too long to write and read. */
    return split_k(traits, shape, plan, resident,
                   smaller(shape.m, shape.n) <= 128 ? 1024 : UINT32_MAX);
}

/* Sizes the tile for gemm_thin.comp, whose short side holds as many of the vectors as a thread has
 * registers for. */
static gemm_plan plan_thin(const adapter_traits *traits, gemm_shape shape)
{
    uint32_t vectors = power_of_two_for(smaller(shape.m, shape.n), traits_fit(traits, FEW));
    uint32_t width = power_of_two_for(larger(larger(shape.m, shape.n), 4), 32);
    bool few_rows = shape.m <= shape.n,
         has_wide_weights = (few_rows ? shape.b : shape.a).wide || dtype_bytes(shape.dtype) > 2;
    uint64_t room = traits->info.max_shared_memory / dtype_bytes(dtype_widened(shape.dtype));
    /* With few tiles, larger workgroups keep enough loads in flight without a split. */
    bool has_few_tiles = divide_up(larger(shape.m, shape.n), width) * shape.batch <
                         2 * (uint64_t)traits->compute_units;
    bool doubles =
        has_few_tiles && !traits->is_cpu && traits->most_threads >= 2 * THREADS && room >= 8192;
    uint32_t threads = doubles ? 2 * THREADS : THREADS;
    /* A short k has fewer blocks than that team has members, and there are more teams instead. */
    uint64_t blocks = divide_up(shape.k, 4);
    uint32_t team = power_of_two_for(blocks, 4 * threads / width);
    while (UINT64_C(8) * vectors * team > room) /* for two tiles of the vectors */
        team /= 2;
    width = 4 * threads / team;
    /* A second block in flight needs ample registers, and 16 vectors of doubles take half. */
    bool is_tight = shape.dtype == MILLRACE_F64 && vectors == FEW && !traits->plans_are_timed;
    bool takes_one_block = traits->is_cpu || traits->thread_registers < AMPLE_REGISTERS || is_tight;
    uint32_t depth = power_of_two_for(blocks / team, takes_one_block               ? 1
                                                     : doubles || has_wide_weights ? 2
                                                                                   : 4);
    while (depth > 1 && UINT64_C(8) * vectors * depth * team > room)
        depth /= 2;
    gemm_plan plan = {threads, few_rows ? vectors : width, few_rows ? width : vectors,
                      4 * depth * team, .path = GEMM_THIN};
    return split_k(traits, shape, plan, 3, is_half_busy(traits, shape, &plan) ? 4096 : 512);
}

static gemm_plan plan_small(gemm_shape shape)
{
    /* With short rows, two to a thread bring neighbouring threads' accesses closer together. */
    uint32_t rows = shape.a.along_k && shape.n <= 8 ? 2 : 4;
    return (gemm_plan){
        THREADS, rows, 4, shape.k <= 4 ? 4 : 8, .parts = 1, .part_k = shape.k, .path = GEMM_SMALL};
}

/* Tells whether cooperative matrices are worth the padded copies that unaligned inputs need. A copy
 * pays if each element is used often, and if the copy's rows are not mostly padding. */
static bool is_worth_padding(gemm_shape shape)
{
    if (shape.a.aligned && shape.b.aligned)
        return true;
    return larger(shape.m, shape.n) > 24 && (shape.a.aligned || shape.n > FEW) &&
           (shape.b.aligned || shape.m > FEW);
}

gemm_plan gemm_choose_shader(const adapter_traits *traits, gemm_shape shape)
{
    uint64_t shorter = smaller(shape.m, shape.n), longer = larger(shape.m, shape.n);
    if ((shorter <= FEW && shape.k <= 8) || larger(longer, shape.k) <= FEW)
        return plan_small(shape);
    if (has_fragments_for(traits, shape) && is_worth_padding(shape))
        return plan_fragments(traits, shape);
    /* A thread that sums by itself beats a team if k is short, and beats a tile that is half empty.
     */
    if ((shorter <= FEW && shape.k <= (longer <= FEW ? 64 : 32)) || larger(longer, shape.k) <= 24)
        return plan_small(shape);
    if (shorter <= FEW)
        return plan_thin(traits, shape);
    return split_k(traits, shape, choose_register_tile(traits, shape), 3, 256);
}

gemm_plan gemm_choose(const adapter_traits *traits, gemm_shape shape)
{
    return (hopper_suits(traits, shape) ? hopper_choose : gemm_choose_shader)(traits, shape);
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
