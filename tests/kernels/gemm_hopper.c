/* Tests the matrix product for Hopper: its results on such a GPU, and elsewhere its PTX. */
#include "kernels/gemm/hopper/plan.h"
#include "kernels/gemm/hopper/template.h"
#include "tests/kernels/products.h"
#include "tests/support/application.h"
#include "tests/support/folder.h"
#include "tests/support/spy_cuda.h"

#include <math.h>
#include <stdlib.h>

static const millrace_dtype dtypes[] = {MILLRACE_F16, MILLRACE_BF16, MILLRACE_F32, MILLRACE_F64};

static fixture open_hopper(void)
{
    fixture f = fixture_open();
    if (f.info.cuda_architecture != 90)
        test_skip("the device is no Hopper GPU with cudaKernels");
    return f;
}

/* Between them, these go round the ring of stages, give a block several tiles, split k, and end
 * inside a tile and inside a vector on every side. A test below sees that they take every tile. */
static const product_case shapes[] = {
    {72, 136, 200, .alpha = 1},
    {131, 67, 93, .offset = 1, .gap = 3, .batch = 2, .alpha = 2, .beta = 3},
    {40, 72, 9000, .gap = 8, .alpha = -1, .beta = 1, .wide = true},
    {2200, 2056, 328, .alpha = 1},
    {1288, 1304, 520, .alpha = 1, .beta = 1, .wide = true},
    {200, 264, 72, .batch = 3, .alpha = 1, .epilogue = BIAS_AND_GELU},
    {1600, 2560, 136, .gap = 8, .alpha = 1, .beta = 2, .epilogue = EVERY_KIND_OF_INPUT},
    {77, 131, 64, .offset = 3, .gap = 2, .batch = 2, .alpha = 1, .epilogue = EVERY_KIND_OF_INPUT},
    {5, 8200, 1032, .alpha = 1},
    {1528, 2808, 136, .alpha = 1, .epilogue = BIAS_AND_GELU},
    {56, 30000, 264, .alpha = 1},
    {1016, 1000, 584, .alpha = 1},
    {16000, 56, 264, .alpha = 1},
};

TEST_REPEATED(products_on_hopper_match_the_reference_in_every_layout, 4 * COUNT_OF(dtypes))
{
    fixture f = open_hopper();
    for (size_t i = 0; i < COUNT_OF(shapes); i++) {
        product_case c = shapes[i];
        c.transpose_a = _i & 1;
        c.transpose_b = _i & 2;
        c.tf32 = dtypes[_i / 4] == MILLRACE_F32;
        if (dtypes[_i / 4] == MILLRACE_F64 && c.epilogue == BIAS_AND_GELU)
            c.epilogue = EVERY_KIND_OF_INPUT; /* There is no GELU of f64. */
        product_run_case(&f, dtypes[_i / 4], &c);
    }
    fixture_close(&f);
}
END_TEST

TEST(hopper_multiplies_the_pieces_of_arrays_past_a_binding)
{
    static const typed_case large[] = {
        {MILLRACE_F16, {200, 136, 64, .batch = 2, .alpha = 1, .epilogue = EVERY_KIND_OF_INPUT}},
        {MILLRACE_F16, {24, 1000, 64, .transpose_b = true, .alpha = 1, .epilogue = BIAS_AND_GELU}},
        {MILLRACE_BF16,
         {1, 1000, 64, .transpose_b = true, .gap = 8, .alpha = 1, .beta = 1,
          .epilogue = EVERY_KIND_OF_INPUT}},
        /* The inputs of these two are copied, and k is cut. */
        {MILLRACE_F32, {72, 136, 200, .alpha = 2, .beta = 1, .tf32 = true}},
        {MILLRACE_F64, {45, 131, 93, .offset = 1, .alpha = 1}},
    };
    spy_fake_binding_limit(65536);
    fixture f = open_hopper();
    for (size_t i = 0; i < COUNT_OF(large); i++)
        product_run_case(&f, large[i].dtype, &large[i].c);
    fixture_close(&f);
}
END_TEST

/* Moves matrices to a buffer of the application's that has no device address. */
static void move_to_application(application *app, const fixture *f, stored_matrices *moved)
{
    millrace_buffer own = moved->view.buffer, wrapped;
    uint64_t size;
    OK(millrace_buffer_size(own, &size));
    application_buffer *theirs = application_new_buffer(app, size, APPLICATION_BUFFER_USAGE);
    OK(millrace_vulkan_buffer_wrap(f->device,
                                   MILLRACE_DESC(millrace_vulkan_buffer_wrap_desc,
                                                 .buffer = theirs->buffer,
                                                 .create_info = &theirs->info),
                                   &wrapped));
    OK(millrace_vulkan_acquire(f->stream,
                               MILLRACE_DESC(millrace_vulkan_handover_desc, .buffers = &wrapped,
                                             .buffer_count = 1,
                                             .queue_family = VK_QUEUE_FAMILY_IGNORED),
                               NO_POINT));
    OK(millrace_copy(f->stream, wrapped, 0, own, 0, size));
    OK(millrace_buffer_destroy(own));
    moved->view.buffer = moved->memory.array.buffer = wrapped;
}

TEST_REPEATED(hopper_multiplies_by_shader_if_an_array_has_no_address, 2)
{
    const product_case c = {72, 136, 200, .alpha = 1, .beta = 2};
    application *app = application_open(NULL);
    fixture f = application_adopt(app, NULL);
    if (f.info.cuda_architecture != 90)
        test_skip("the device is no Hopper GPU with cudaKernels");
    stored_matrices a = product_store(&f, MILLRACE_F16, &c, 0, c.m, c.k);
    stored_matrices b = product_store(&f, MILLRACE_F16, &c, 0, c.k, c.n);
    stored_matrices out = product_store(&f, MILLRACE_F16, &c, 0, c.m, c.n);
    move_to_application(app, &f, _i ? &out : &b);
    product_multiply_and_check(&f, &c, &a, &b, &out);
    fixture_close(&f);
    application_close(app);
}
END_TEST

TEST_REPEATED(hopper_reads_scalars_from_the_device_and_drops_nan_with_a_factor_of_zero,
              COUNT_OF(dtypes))
{
    enum {
        SIDE = 136
    };
    millrace_dtype dtype = dtypes[_i], wide = dtype == MILLRACE_F64 ? dtype : MILLRACE_F32;
    fixture f = open_hopper();
    test_array a = array_random(&f, dtype, SHAPE(SIDE, SIDE), 0, 0.5, 0.5);
    test_array out = array_random(&f, dtype, SHAPE(SIDE, SIDE), 0, 0, 0);
    test_array alpha = array_random(&f, dtype, NO_SHAPE, 3, 0, 0);
    test_array beta = array_random(&f, wide, NO_SHAPE, 5, 0, 0);
    a.values[0] = NAN; /* It reaches the first row and column. */
    array_put(&a);
    for (int factors = 0; factors < 4; factors++) {
        alpha.values[0] = factors & 1;
        beta.values[0] = factors & 2;
        out.values[1] = out.values[out.count - 1] = 3;
        out.values[out.count - 2] = NAN;
        array_put(&alpha);
        array_put(&beta);
        array_put(&out);
        OK(millrace_gemm(f.stream, out.array, millrace_number_at(alpha.array, 2), a.array, a.array,
                         millrace_number_at(beta.array, -1),
                         MILLRACE_DESC(millrace_gemm_desc, .flags = MILLRACE_GEMM_TF32)));
        array_get(&out);
        double product = factors & 1 ? 2 * SIDE * 0.25 : 0, old = factors & 2 ? -6 : 0;
        expect_near(out.values[1], factors & 1 ? NAN : old, 0, "a sum with a NaN", 1);
        expect_near(out.values[out.count - 2], factors & 2 ? NAN : product, 0, "a former NaN", 0);
        expect_near(out.values[out.count - 1], product + old, 0, "an ordinary element", 0);
    }
    array_free(&a);
    array_free(&out);
    array_free(&alpha);
    array_free(&beta);
    fixture_close(&f);
}
END_TEST

/* ---- Without such a GPU --------------------------------------------------------------------- */

static const gemm_input along_k = {.along_k = true, .aligned = true}, across_k = {.aligned = true};

static adapter_traits traits_of_an_h100(void)
{
    return (adapter_traits){.info = {.cuda_architecture = 90,
                                     .max_storage_binding = UINT32_MAX,
                                     .max_buffer_size = UINT32_MAX,
                                     .binding_alignment = 16},
                            .compute_units = SPY_MULTIPROCESSORS,
                            .most_threads = 1024,
                            .thread_registers = AMPLE_REGISTERS,
                            .has_native_f16 = true};
}

TEST(hopper_takes_only_the_products_that_it_is_allowed_to)
{
    adapter_traits traits = traits_of_an_h100();
    gemm_shape shape = {MILLRACE_F32, 512, 512, 512, 1, .a = along_k, .b = across_k};
    ck_assert(!hopper_suits(&traits, shape));
    shape.tf32 = true;
    ck_assert(hopper_suits(&traits, shape));
    traits.has_native_f16 = false; /* `b` would have to be copied, 16 bits at a time. */
    ck_assert(!hopper_suits(&traits, shape));
    traits.has_native_f16 = true;
    shape.dtype = MILLRACE_I32;
    ck_assert(!hopper_suits(&traits, shape));
    shape.dtype = MILLRACE_F16;
    ck_assert(hopper_suits(&traits, shape));
    shape.a.wide = true;
    ck_assert(!hopper_suits(&traits, shape));
    shape.a.wide = false;
    traits.info.cuda_architecture = 100;
    ck_assert(!hopper_suits(&traits, shape));
}
END_TEST

TEST(every_plan_for_hopper_covers_k_and_fits_in_a_block)
{
    static const uint32_t sides[] = {1, 40, 64, 200, 1000, 4097, 40000};
    const size_t count = COUNT_OF(sides);
    adapter_traits traits = traits_of_an_h100();
    for (size_t i = 0; i < COUNT_OF(dtypes) * count * count * count; i++) {
        gemm_shape shape = {dtypes[i / count / count / count], sides[i % count],
                            sides[i / count % count], sides[i / count / count % count], .batch = 1};
        gemm_plan plan = hopper_choose(&traits, shape);
        ck_assert_uint_eq(plan.part_k % plan.tile_k, 0);
        ck_assert_uint_ge(plan.parts * plan.part_k, shape.k);
        ck_assert_uint_lt((plan.parts - 1) * plan.part_k, shape.k); /* no part is empty */
        ck_assert_uint_ge(hopper_stages(&plan), 3);
        ck_assert_uint_le(hopper_shared_size(&plan, hopper_stages(&plan)), 227 * 1024);
    }
}
END_TEST

TEST(the_shapes_that_run_on_hopper_take_every_tile)
{
    static const uint32_t tiles[][2] = {{128, 256}, {128, 192}, {128, 128}, {128, 64},
                                        {64, 256},  {64, 128},  {64, 64}};
    adapter_traits traits = traits_of_an_h100();
    for (size_t tile = 0; tile < COUNT_OF(tiles); tile++) {
        bool taken = false;
        for (const product_case *c = shapes; c < shapes + COUNT_OF(shapes); c++) {
            gemm_plan plan = hopper_choose(
                &traits, (gemm_shape){MILLRACE_F16, (uint32_t)c->m, (uint32_t)c->n, (uint32_t)c->k,
                                      .batch = c->batch ? (uint32_t)c->batch : 1});
            taken |= plan.tile_m == tiles[tile][0] && plan.tile_n == tiles[tile][1];
        }
        ck_assert_msg(taken, "no shape takes %u x %u", tiles[tile][0], tiles[tile][1]);
    }
}
END_TEST

TEST(a_template_expands_loops_conditions_macros_and_nested_names)
{
    text_buffer text = {0};
    template_expand("#define TYPE f32\n"
                    "#let a_COUNT 7 - 2 * (1 + 1) // a comment\n"
                    "#use list a\n"
                    "#macro list name\n"
                    "    #for i ${name}_COUNT\n"
                    "        #if i % 2 == 0 && !(2 < i + 1)\n"
                    "            first.${TYPE} ${${name}_COUNT};\n"
                    "        #else\n"
                    "            {%${name}${10 * i / 4}}\n"
                    "        #end\n"
                    "    #end\n"
                    "#end\n"
                    "last\n",
                    &text);
    ck_assert_str_eq(text.data, "first.f32 3;\n{%a2}\n{%a5}\nlast\n");
    free(text.data);
}
END_TEST

/* Returns the PTX of a product of 2048 x n x 128 on a faked H100, and counts all its launches. */
static const char *ptx_of(const fixture *f, millrace_dtype dtype, uint64_t n, bool transpose,
                          const char *expression, uint64_t *launches)
{
    millrace_buffer x = new_words(f, "x", 1 << 23, 0), y = new_words(f, "y", 1 << 23, 0);
    millrace_array out = millrace_matrix(y, dtype, 2048, n);
    millrace_array b =
        transpose ? millrace_matrix(x, dtype, n, 128) : millrace_matrix(x, dtype, 128, n);
    const millrace_map_input inputs[] = {{"row", millrace_vector(x, dtype, n), 0},
                                         {"column", millrace_matrix(x, dtype, 2048, 1), 0},
                                         {"old", out, 0},
                                         {"number", .value = 2}};
    millrace_counters_info before = {.struct_size = sizeof before}, after = before;
    size_t cuda_launches = spy_cuda_launch_count();
    OK(millrace_stream_counters(f->stream, &before));
    OK(millrace_gemm(
        f->stream, out, millrace_number(1), millrace_matrix(x, dtype, 2048, 128), b,
        millrace_number(expression != NULL),
        MILLRACE_DESC(millrace_gemm_desc, .transpose_b = transpose, .flags = MILLRACE_GEMM_TF32,
                      .epilogue = {expression, inputs, expression ? COUNT_OF(inputs) : 0})));
    OK(millrace_stream_counters(f->stream, &after));
    *launches = after.launches - before.launches;
    ck_assert_uint_eq(spy_cuda_launch_count(), cuda_launches + 1);
    return spy_cuda_launch_at(cuda_launches)->code;
}

static fixture open_faked_hopper(void)
{
    spy_fake_cuda(SPY_H100);
    return fixture_open();
}

TEST(hopper_fuses_an_epilogue_that_it_can_and_defers_any_other)
{
    fixture f = open_faked_hopper();
    uint64_t launches;
    const char *ptx = ptx_of(&f, MILLRACE_F16, 2048, false, "max(product + row, old)", &launches);
    ck_assert_uint_eq(launches, 1);
    ck_assert_ptr_nonnull(strstr(ptx, "m64n256k16.f32.f16.f16"));
    ck_assert_ptr_nonnull(strstr(ptx, "max.NaN.f32"));
    if (can_test_case(&f, "the finishing shader", "storageBuffer16BitAccess")) {
        ptx = ptx_of(&f, MILLRACE_F16, 2048, false, "max(floor(product), old)", &launches);
        ck_assert_uint_eq(launches, 2);
        ck_assert_ptr_null(strstr(ptx, "max.NaN.f32"));
    }
    fixture_close(&f);
}
END_TEST

TEST(nvidias_assembler_takes_the_ptx_with_no_spill_and_no_warning)
{
    static const char every_operation[] =
        "where(product < row, exp(old) / number, silu(column)) + tanh(gelu(-product)) * "
        "clamp(sqrt(abs(row)), 0, 1) - min(relu(old), max(product == 1, product != 2)) + "
        "(row <= old) + (row >= old) + (row > column)";
    static const struct {
        millrace_dtype dtype;
        bool transpose;
        uint64_t n;
        const char *expression;
    } cases[] = {{MILLRACE_F16, false, 2048, NULL},
                 {MILLRACE_BF16, true, 63, every_operation},
                 {MILLRACE_F32, true, 2048, "product * row + column + old"},
                 {MILLRACE_F64, false, 2048, NULL},
                 {MILLRACE_F64, true, 63, NULL}};
    /* NOLINTNEXTLINE(cert-env33-c) */
    if (system("PATH=$PATH:/usr/local/cuda/bin; command -v ptxas >/dev/null") != 0)
        test_skip("ptxas, of the CUDA toolkit, is not installed");
    enter_folder();
    fixture f = open_faked_hopper();
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        uint64_t launches;
        write_text("product.ptx", ptx_of(&f, cases[i].dtype, cases[i].n, cases[i].transpose,
                                         cases[i].expression, &launches));
        ck_assert_uint_eq(launches, 1);
        /* NOLINTNEXTLINE(cert-env33-c) */
        int status = system("PATH=$PATH:/usr/local/cuda/bin; "
                            "! ptxas -arch=sm_90a -warn-spills product.ptx 2>&1 | grep . >&2");
        ck_assert_msg(status == 0, "ptxas objects to case %zu", i);
    }
    fixture_close(&f);
}
END_TEST
