/* millrace_fft, against the definition summed in long double. Each length compiles a pipeline, so
 * the tests of layouts keep to a few short ones. */
#include "tests/kernels/signals.h"

#include <math.h>
#include <stdlib.h>

enum {
    BROADCOM = 0x14e4 /* the vendor whose GPUs have the fewest registers */
};

#define ALONG(...)                                                                    \
    ((millrace_fft_desc){sizeof(millrace_fft_desc), .axes = (int32_t[]){__VA_ARGS__}, \
                         .axis_count = COUNT_OF(((int32_t[]){__VA_ARGS__}))})

/* A call. The dtypes default to c64, and `shape` is that of the real side if there is one. */
typedef struct fft_case {
    millrace_array shape;
    millrace_fft_desc desc;
    bool is_double, has_real_x, has_real_out, has_full_out, is_in_place;
    signal_layout x_layout, out_layout;
} fft_case;

static signal_view make_side(const fixture *f, const fft_case *c, bool is_real, bool is_half,
                             signal_layout layout)
{
    static const millrace_dtype dtypes[2][2] = {{MILLRACE_C64, MILLRACE_F32},
                                                {MILLRACE_C128, MILLRACE_F64}};
    millrace_array shape = c->shape;
    if (is_half) {
        int32_t last = c->desc.axes[c->desc.axis_count - 1];
        uint64_t *length = &shape.shape[last < 0 ? last + (int32_t)shape.rank : last];
        *length = *length / 2 + 1;
    }
    return signal_random(f, dtypes[c->is_double][is_real], shape, layout);
}

static void check_once(const fixture *f, const fft_case *c)
{
    signal_view x = make_side(f, c, c->has_real_x, c->has_real_out, c->x_layout);
    signal_view out = c->is_in_place ? x
                                     : make_side(f, c, c->has_real_out,
                                                 c->has_real_x && !c->has_full_out, c->out_layout);
    OK(millrace_fft(f->stream, out.view, x.view, &c->desc));
    expect_transform(&out, &x.view, signal_points(&x), &c->desc);
    if (!c->is_in_place) {
        signal_get(&x, false);
        signal_free(&x);
    }
    signal_free(&out);
}

/* Both directions use the same pipelines. */
static void check(const fixture *f, fft_case c)
{
    check_once(f, &c);
    c.desc.flags = MILLRACE_FFT_INVERSE;
    check_once(f, &c);
}

#define CHECK(f, ...) check(f, (fft_case){.shape = __VA_ARGS__})

static fixture open_once(void)
{
    return fixture_open();
}

TEST(every_radix_transforms_a_batch_of_lines)
{
    /* Between them they have every radix from 8 to 16, and so the smaller ones within those. */
    static const uint64_t lengths[] = {126, 143, 180, 1280};
    fixture f = open_once();
    for (size_t i = 0; i < COUNT_OF(lengths); i++)
        CHECK(&f, SHAPE(1 + 600 / lengths[i], lengths[i]), ALONG(-1));
    fixture_close(&f);
}

/* The tables of a convolution are scratch memory, which the graph must keep. */
static void check_in_a_graph(const fixture *f, millrace_array shape)
{
    signal_view x = signal_random(f, MILLRACE_C64, shape, LAID_IN_ROWS);
    signal_view out = signal_random(f, MILLRACE_C64, shape, LAID_IN_ROWS);
    millrace_stream stream = new_stream(f, "recording");
    OK(millrace_graph_begin(stream));
    OK(millrace_fft(stream, out.view, x.view, NULL));
    millrace_graph graph = end_graph(stream);
    for (size_t i = 0; i < 2; i++) {
        signal_put(&x, i, (point){5, -7});
        OK(millrace_graph_launch(stream, graph));
        expect_transform(&out, &x.view, signal_points(&x), &ALONG(1));
    }
    OK(millrace_graph_destroy(graph));
    signal_free(&x);
    signal_free(&out);
}

TEST(a_length_with_a_large_prime_factor_is_transformed_also_in_a_graph)
{
    fixture f = open_once();
    CHECK(&f, SHAPE(35, 23), ALONG(1), .is_in_place = true);
    check_in_a_graph(&f, SHAPE(2, 23));
    fixture_close(&f);
}

TEST(f64_keeps_its_own_precision)
{
    fixture f = open_once();
    if (can_test_dtype(&f, MILLRACE_F64)) {
        CHECK(&f, SHAPE(3, 35), ALONG(1), .is_double = true, .has_real_x = true,
              .has_full_out = true);
        CHECK(&f, SHAPE(3, 11), ALONG(1), .is_double = true);
    }
    fixture_close(&f);
}

TEST(real_points_give_half_a_spectrum_and_come_back_from_it)
{
    fixture f = open_once();
    for (int to_real = 0; to_real < 2; to_real++) {
        fft_case c = {SHAPE(3, 4, 24), ALONG(1, 2), .has_real_x = !to_real,
                      .has_real_out = to_real};
        check(&f, c);
        /* Points that are not in aligned pairs take the same way as an odd number does. */
        c.x_layout = c.out_layout = LAID_AT_AN_ODD_OFFSET;
        c.shape = to_real ? SHAPE(3, 4, 2) : SHAPE(4, 4, 2);
        c.desc = ALONG(1, 0);
        check(&f, c);
    }
    fixture_close(&f);
}

TEST(any_axes_of_any_views_are_transformed_with_each_norm)
{
    fixture f = open_once();
    for (uint32_t i = 0; i < 16; i++) {
        fft_case c = {SHAPE(4, 5, 4, 4), ALONG(2, -1, 0), .is_in_place = i % 5 == 0 && i > 0,
                      .x_layout = i / 4, .out_layout = i % 4};
        c.desc.norm = i % 3;
        check(&f, c);
    }
    CHECK(&f, SHAPE(3, 4, 3, 3, 4), ALONG(1), .x_layout = LAID_SCATTERED);
    CHECK(&f, SHAPE(3, 2, 2, 4, 2, 2, 2, 1), ALONG(3, 7), .x_layout = LAID_IN_COLUMNS,
          .out_layout = LAID_SCATTERED);
    CHECK(&f, SHAPE(12, 70), ALONG(0), .out_layout = LAID_IN_COLUMNS);
    fixture_close(&f);
}

TEST(a_broadcast_input_and_no_description_transform_the_last_axis)
{
    fixture f = open_once();
    signal_view x = signal_random(&f, MILLRACE_C64, SHAPE(5, 4), LAID_IN_ROWS);
    signal_view out = signal_random(&f, MILLRACE_C64, SHAPE(5, 4), LAID_IN_ROWS);
    x.view.strides[0] = 0;
    OK(millrace_fft(f.stream, out.view, x.view, NULL));
    expect_transform(&out, &x.view, signal_points(&x), &ALONG(1));

    millrace_fft_desc no_axes = ALONG(0);
    no_axes.axis_count = 0;
    OK(millrace_fft(f.stream, out.view, x.view, &no_axes));
    expect_transform(&out, &x.view, signal_points(&x), &no_axes);
    signal_free(&x);
    signal_free(&out);
    fixture_close(&f);
}

/* A thread has only four points there, so short lengths reach the plans of very long ones. */
TEST(long_transforms_take_several_passes_where_registers_are_few)
{
    spy_fake_binding_limit(16384); /* the scratch memory of only four transforms of 512 points */
    spy_fake_vendor(BROADCOM);
    fixture f = open_once();
    ck_assert_uint_eq(f.info.max_storage_binding, 16384);
    CHECK(&f, SHAPE(5, 512), ALONG(1), .is_in_place = true);
    CHECK(&f, SHAPE(512, 3), ALONG(0));
    CHECK(&f, SHAPE(2, 1024), ALONG(1), .has_real_out = true);
    CHECK(&f, SHAPE(5, 251), ALONG(1), .has_real_x = true);
    fixture_close(&f);
}

TEST(a_line_of_four_stages_keeps_to_the_limits_of_a_small_gpu)
{
    fixture f = open_small_gpu(GPU_OF_RASPBERRY_PI);
    CHECK(&f, SHAPE(5, 128), ALONG(1));
    fixture_close(&f);
}

TEST(lines_pass_through_the_least_shared_memory_in_halves)
{
    spy_fake_least_limits(4);
    fixture f = fixture_open();
    CHECK(&f, SHAPE(128, 17), ALONG(0));
    fixture_close(&f);
}

TEST(a_batch_larger_than_a_binding_is_cut_into_pieces)
{
    spy_fake_binding_limit(16384);
    fixture f = fixture_open();
    CHECK(&f, SHAPE(1500, 4), ALONG(1), .x_layout = LAID_SCATTERED);
    CHECK(&f, SHAPE(4, 1500), ALONG(0), .is_in_place = true);
    CHECK(&f, SHAPE(1500, 4), ALONG(1), .has_real_out = true);

    /* Axis 0 would be transformed first, but axis 1 is refused before that. */
    signal_view x = signal_random(&f, MILLRACE_C64, SHAPE(4, 1031), LAID_IN_ROWS);
    FAILS(millrace_fft(f.stream, x.view, x.view, &ALONG(1, 0)), MILLRACE_ERROR_OUT_OF_RANGE,
          "one transform along axis 1 of `x` (c64 [4, 1031]) needs a binding of");
    signal_get(&x, false);
    signal_free(&x);
    fixture_close(&f);
}

TEST(a_nan_spoils_only_its_own_transform_unless_it_is_ignored)
{
    fixture f = open_once();
    for (signal_layout layout = LAID_IN_ROWS; layout <= LAID_AT_AN_ODD_OFFSET; layout++) {
        signal_view x = signal_random(&f, MILLRACE_C64, SHAPE(3, 3), LAID_IN_ROWS);
        signal_view out = signal_random(&f, MILLRACE_F32, SHAPE(3, 4), layout);
        signal_put(&x, 0, (point){1, NAN});
        signal_put(&x, 2, (point){1, INFINITY});
        signal_put(&x, 3, (point){NAN, 0});
        OK(millrace_fft(f.stream, out.view, x.view, NULL));
        signal_get(&out, true);
        point *got = signal_points(&out);
        for (size_t i = 0; i < out.count; i++)
            ck_assert(i / 4 == 1 ? isnan((double)got[i].re) : fabsl(got[i].re) < 6);
        free(got);
        signal_free(&x);
        signal_free(&out);
    }
    fixture_close(&f);
}

static millrace_view matrix(millrace_buffer buffer, millrace_dtype dtype, uint64_t rows,
                            uint64_t columns)
{
    return millrace_view_of(millrace_matrix(buffer, dtype, rows, columns));
}

TEST(empty_views_touch_nothing_and_no_real_points_sum_to_zero)
{
    fixture f = open_once();
    millrace_buffer x = new_words(&f, "x", WORDS, 1), out = new_words(&f, "out", WORDS, 2);
    OK(millrace_fft(f.stream, matrix(out, MILLRACE_C64, 0, 5), matrix(x, MILLRACE_C64, 0, 5),
                    NULL));
    OK(millrace_fft(f.stream, matrix(out, MILLRACE_C64, 5, 0), matrix(x, MILLRACE_C64, 5, 0),
                    NULL));
    OK(millrace_fft(f.stream, matrix(out, MILLRACE_F32, 5, 0), matrix(x, MILLRACE_C64, 5, 1),
                    NULL));
    EXPECT_WORDS(out, 2);
    OK(millrace_fft(f.stream, matrix(out, MILLRACE_C64, WORDS / 2, 1),
                    matrix(x, MILLRACE_F32, WORDS / 2, 0), NULL));
    EXPECT_WORDS(out, 0);
    fixture_close(&f);
}

#define REFUSES(out, x, desc, text) \
    FAILS(millrace_fft(f.stream, out, x, desc), MILLRACE_ERROR_INVALID_ARGUMENT, text)

TEST(a_transform_that_does_not_fit_is_refused_naming_both_sides)
{
    fixture f = open_once();
    millrace_buffer one = new_words(&f, "one", WORDS, 1), other = new_words(&f, "other", WORDS, 2);
    millrace_view x = matrix(one, MILLRACE_C64, 2, 4), out = matrix(other, MILLRACE_C64, 2, 4);
    millrace_view real = matrix(other, MILLRACE_F32, 2, 4);
    REFUSES(matrix(other, MILLRACE_C64, 2, 3), x, NULL,
            "`out` (c64 [2, 3]) does not fit `x` (c64 [2, 4])");
    REFUSES(matrix(other, MILLRACE_C128, 2, 4), x, NULL, "the same precision");
    REFUSES(matrix(other, MILLRACE_I32, 2, 4), x, NULL, "`out` is i32");
    REFUSES(matrix(one, MILLRACE_F32, 2, 4), real, NULL, "must be complex");
    REFUSES(real, x, NULL, "n real points come from n / 2 + 1 complex ones");
    REFUSES(matrix(one, MILLRACE_C64, 2, 2), real, NULL, "n real points give n / 2 + 1");
    REFUSES(matrix(one, MILLRACE_C64, 2, 3), real, &ALONG(1, 0), "only the last");
    REFUSES(millrace_view_of(millrace_vector(other, MILLRACE_C64, 8)), x, NULL, "number of axes");
    REFUSES(matrix(one, MILLRACE_F32, 2, 6), x, NULL, "overlaps `x`");
    REFUSES(out, x, &ALONG(2), "`x` (c64 [2, 4]) has no axis 2");
    REFUSES(out, x, &ALONG(1, -1), "names axis 1 of `x` (c64 [2, 4]) twice");
    REFUSES(out, x, MILLRACE_DESC(millrace_fft_desc, .axis_count = 2), "`axes` is NULL");
    REFUSES(out, x, MILLRACE_DESC(millrace_fft_desc, .flags = 2), "flags");
    REFUSES(out, x, MILLRACE_DESC(millrace_fft_desc, .norm = 3), "norm");
    EXPECT_WORDS(one, 1);
    EXPECT_WORDS(other, 2);
    fixture_close(&f);
}
