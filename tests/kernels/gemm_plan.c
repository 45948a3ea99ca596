/* The plans for matrix products, on made-up adapters. A kernel trusts its plan, and one that does
 * not fit it would read past its shared memory, so these restate what each kernel needs. */
#include "kernels/common/operand.h"
#include "kernels/gemm/plan.h"
#include "tests/support/test.h"

/* Unlike ck_assert, this costs nothing when it passes. It names the shape `s`. */
#define REQUIRE(condition) \
    ((condition) ? (void)0 : ck_abort_msg("%u x %u x %u: not %s", s.m, s.n, s.k, #condition))

static void check_fragments(const adapter_traits *t, gemm_shape s, const gemm_plan *p,
                            uint64_t *shared)
{
    uint32_t lanes = t->subgroup_size,
             subgroups = p->tile_m / p->block_m * (p->tile_n / p->block_n);
    REQUIRE(p->threads == lanes * subgroups && p->tile_k % p->fragment == 0);
    REQUIRE(p->block_m % p->fragment == 0 && p->block_n % p->fragment == 0);
    REQUIRE(lanes % (p->block_n / 4) == 0 && p->fragment * p->block_n / 4 % lanes == 0);
    for (int i = 0; i < 2; i++) {
        uint32_t side = i ? p->tile_n : p->tile_m;
        bool along_k = (i ? s.b : s.a).along_k;
        uint64_t width = (along_k ? p->tile_k : side) / 8, height = along_k ? side : p->tile_k;
        REQUIRE(p->threads % width == 0 && width * height % p->threads == 0);
        *shared += 16 * (width + 1) * height;
    }
    *shared = larger(*shared, UINT64_C(16) * subgroups * p->fragment * (p->block_n / 4 + 2));
}

static void check_plan(const adapter_traits *t, gemm_shape s, const gemm_plan *p)
{
    uint64_t shared = 0, number = dtype_bytes(dtype_widened(s.dtype));
    if (p->path == GEMM_COOPERATIVE_MATRIX) {
        REQUIRE(!s.a.wide);
        check_fragments(t, s, p, &shared);
    } else if (p->path == GEMM_THIN) {
        uint64_t vectors = smaller(p->tile_m, p->tile_n), teams = larger(p->tile_m, p->tile_n) / 4;
        REQUIRE(teams > 0 && p->threads % teams == 0 && p->tile_k / 4 % (p->threads / teams) == 0);
        shared = number * larger(2 * vectors * p->tile_k, 4 * smaller(vectors, 4) * p->threads);
    } else if (p->path == GEMM_SMALL) {
        REQUIRE(p->parts == 1 && (p->tile_m == 4 || s.a.along_k));
    } else {
        REQUIRE(p->threads == p->tile_m / p->block_m * (p->tile_n / p->block_n));
        REQUIRE(smaller(p->tile_m, p->tile_n) * p->tile_k / 4 % p->threads == 0);
        shared = 2 * number * p->tile_k * (p->tile_m + p->tile_n + 8);
    }
    REQUIRE(shared <= t->info.max_shared_memory && p->threads <= t->info.max_group_threads);
    REQUIRE(p->parts == divide_up(s.k, p->part_k) && (p->parts == 1 || p->part_k % p->tile_k == 0));
    REQUIRE(p->parts >= gemm_fewest_parts(t, s.k));
}

TEST_REPEATED(every_plan_fits_its_kernel_and_its_device, 8)
{
    static const struct {
        uint32_t fragment, subgroup_size, shared_memory, threads, registers;
        bool is_cpu;
    } devices[] = {{16, 32, 49152, 1024, 256, false}, {16, 64, 65536, 1024, 256, false},
                   {16, 16, 16384, 128, 256, false},  {16, 64, 32768, 128, 128, false},
                   {16, 16, 16384, 256, 64, false},   {16, 16, 16384, 256, 32, false},
                   {8, 32, 32768, 1024, 256, false},  {8, 8, 32768, 1024, 256, true}};
    static const uint32_t sides[] = {1, 3, 8, 17, 32, 64, 200, 4096, 14336};
    static const uint32_t dtypes[] = {MILLRACE_F16, MILLRACE_F16, MILLRACE_F32, MILLRACE_F64};
    uint32_t side = devices[_i].fragment;
    const millrace_matrix_shape square = {.m = side,
                                          .n = side,
                                          .k = side,
                                          .a_dtype = MILLRACE_F16,
                                          .b_dtype = MILLRACE_F16,
                                          .c_dtype = MILLRACE_F32,
                                          .result_dtype = MILLRACE_F32};
    const adapter_traits traits = {{.max_shared_memory = devices[_i].shared_memory,
                                    .max_group_threads = devices[_i].threads,
                                    .max_storage_binding = UINT32_MAX,
                                    .matrix_shapes = (const millrace_matrix_shape *[]){&square},
                                    .matrix_shape_count = 1},
                                   .is_cpu = devices[_i].is_cpu,
                                   .compute_units = 132,
                                   .has_full_subgroups = true,
                                   .subgroup_size = devices[_i].subgroup_size,
                                   .most_threads = devices[_i].threads,
                                   .thread_registers = devices[_i].registers,
                                   .has_native_f16 = true};
    const size_t count = COUNT_OF(sides);
    for (size_t i = 0; i < count * count * count; i++) {
        for (uint32_t bits = 0; bits < 32; bits++) {
            bool aligned = bits & 4, wide = bits >> 3 == 1;
            gemm_shape shape = {dtypes[bits >> 3],
                                sides[i % count],
                                sides[i / count % count],
                                sides[i / count / count],
                                i % 2 ? 1 : 100,
                                .a = {bits & 1, wide, aligned},
                                .b = {bits & 2, false, aligned}};
            gemm_plan plan = gemm_choose(&traits, shape);
            check_plan(&traits, shape, &plan);
        }
    }
}
END_TEST
