/* Kernels on arrays that are larger than one binding. Most tests fake a small limit, so that short
 * arrays are cut into several pieces. */
#include "tests/kernels/arrays.h"

#include <math.h>
#include <stdlib.h>

enum {
    BINDING = 16384, /* bytes, which is 4,096 f32 */
    LONG = 10007     /* f32 elements that make three pieces */
};

static fixture open_with_small_bindings(void)
{
    spy_fake_binding_limit(BINDING);
    fixture f = fixture_open();
    ck_assert_uint_eq(f.info.max_storage_binding, BINDING);
    return f;
}

/* Small whole numbers, whose sums and products are exact in any order. */
static test_array whole_numbers(const fixture *f, millrace_dtype dtype, millrace_array shape,
                                uint64_t offset)
{
    test_array a = array_random(f, dtype, shape, offset, -9, 9);
    for (size_t i = 0; i < a.count; i++)
        a.values[i] = floor(a.values[i]);
    array_put(&a);
    return a;
}

TEST(axpy_and_cast_reach_every_element_of_arrays_past_a_binding)
{
    fixture f = open_with_small_bindings();
    test_array x = whole_numbers(&f, MILLRACE_F32, SHAPE(LONG), 5);
    test_array y = whole_numbers(&f, MILLRACE_F32, SHAPE(LONG), 67);
    test_array wide = whole_numbers(&f, MILLRACE_F64, SHAPE(LONG), 1);
    test_array alpha = whole_numbers(&f, MILLRACE_F32, NO_SHAPE, 2);
    f.stream = new_stream(&f, "recorder");
    OK(millrace_graph_begin(f.stream));
    OK(millrace_axpy(f.stream, y.array, millrace_number(3), x.array));
    OK(millrace_axpy(f.stream, y.array, millrace_number_at(alpha.array, 2), x.array));
    OK(millrace_cast(f.stream, wide.array, y.array));
    OK(millrace_graph_launch(f.stream, end_graph(f.stream)));
    array_get(&wide);
    for (size_t i = 0; i < LONG; i++)
        expect_near(wide.values[i], y.values[i] + (3 + 2 * alpha.values[0]) * x.values[i], 0,
                    "axpy", i);
    array_get(&y); /* for its guards */
    array_free(&x);
    array_free(&y);
    array_free(&wide);
    array_free(&alpha);
    fixture_close(&f);
}

TEST(random_numbers_past_a_binding_are_those_of_their_positions)
{
    const uint64_t counter = UINT64_MAX - 5000, step = 1000;
    fixture f = open_with_small_bindings();
    test_array whole = whole_numbers(&f, MILLRACE_F32, SHAPE(LONG), 3);
    test_array parts = whole_numbers(&f, MILLRACE_F32, SHAPE(LONG), 0);
    OK(millrace_random_uniform(f.stream, whole.array, 7, counter, 0, 1));
    for (uint64_t done = 0; done < LONG; done += step) {
        millrace_array part = parts.array;
        part.offset = done;
        part.shape[0] = LONG - done < step ? LONG - done : step;
        OK(millrace_random_uniform(f.stream, part, 7, counter + done, 0, 1));
    }
    array_get(&whole);
    array_get(&parts);
    for (size_t i = 0; i < LONG; i++)
        expect_near(whole.values[i], parts.values[i], 0, "random", i);
    array_free(&whole);
    array_free(&parts);
    fixture_close(&f);
}

/* The first shape is cut on its middle axis, and the second on its last. */
TEST_REPEATED(a_map_past_a_binding_broadcasts_along_the_cut_axes, 2)
{
    const uint64_t planes = 2, rows = _i ? 2 : 300, columns = _i ? 5000 : 28;
    fixture f = open_with_small_bindings();
    test_array x = whole_numbers(&f, MILLRACE_I32, SHAPE(planes, rows, columns), 4);
    test_array row = whole_numbers(&f, MILLRACE_I32, SHAPE(planes, 1, columns), 8);
    test_array column = whole_numbers(&f, MILLRACE_I32, SHAPE(rows, 1), 3);
    double *old = memcpy(test_allocate(x.count * sizeof *old), x.values, x.count * sizeof *old);
    const millrace_map_input inputs[] = {
        {"r", row.array, 0}, {.name = "k", .value = 7}, {"c", column.array, 0}, {"x", x.array, 0}};
    OK(millrace_map(f.stream, x.array, "x * k + r * 100 + c * 10000", inputs, COUNT_OF(inputs)));
    array_get(&x);
    for (size_t i = 0; i < x.count; i++)
        expect_near(x.values[i],
                    old[i] * 7 + row.values[i / (rows * columns) * columns + i % columns] * 100 +
                        column.values[i / columns % rows] * 10000,
                    0, "map", i);
    free(old);
    array_free(&x);
    array_free(&row);
    array_free(&column);
    fixture_close(&f);
}

/* Checks a dot product and the index of the greatest element, along the middle axis. */
static void check_reductions(const fixture *f, uint64_t outer, uint64_t length, uint64_t inner)
{
    test_array x =
        array_random(f, MILLRACE_I32, SHAPE(outer, length, inner), 3, 0, 2.0 * (double)length);
    test_array y = whole_numbers(f, MILLRACE_I32, SHAPE(outer, length, inner), 66);
    test_array dots = whole_numbers(f, MILLRACE_I32, SHAPE(outer, inner), 1);
    test_array places = whole_numbers(f, MILLRACE_I32, SHAPE(outer, inner), 2);
    OK(millrace_dot(f->stream, dots.array, x.array, y.array, 1));
    OK(millrace_reduce(f->stream, places.array, MILLRACE_REDUCE_ARGMAX, x.array, 1));
    array_get(&dots);
    array_get(&places);
    for (size_t i = 0; i < dots.count; i++) {
        size_t start = i / inner * length * inner + i % inner, best = 0;
        double sum = 0;
        for (size_t k = 0; k < length; k++) {
            sum += x.values[start + k * inner] * y.values[start + k * inner];
            best = x.values[start + k * inner] > x.values[start + best * inner] ? k : best;
        }
        expect_near(dots.values[i], round_to(MILLRACE_I32, sum), 0, "dot", i);
        expect_near(places.values[i], (double)best, 0, "argmax", i);
    }
    array_free(&x);
    array_free(&y);
    array_free(&dots);
    array_free(&places);
}

TEST(reductions_past_a_binding_work_along_every_axis)
{
    fixture f = open_with_small_bindings();
    check_reductions(&f, 1500, 7, 1); /* cut between the results */
    check_reductions(&f, 3, LONG, 1); /* cut along the axis */
    check_reductions(&f, 2, 50, 600); /* and into fewer results, whose partial results fit */
    check_reductions(&f, 1, 3, 5000); /* neither a row nor the output fits */
    fixture_close(&f);
}

TEST(a_softmax_past_a_binding_is_cut_between_its_rows)
{
    const size_t rows = 101, length = 99;
    fixture f = open_with_small_bindings();
    test_array x = array_random(&f, MILLRACE_F32, SHAPE(rows, length), 9, -3, 3);
    test_array out = array_random(&f, MILLRACE_F32, SHAPE(rows, length), 2, 0, 1);
    OK(millrace_softmax(f.stream, out.array, x.array));
    array_get(&out);
    for (size_t start = 0; start < x.count; start += length) {
        double total = 0;
        for (size_t i = start; i < start + length; i++)
            total += exp(x.values[i]);
        for (size_t i = start; i < start + length; i++)
            expect_near(out.values[i], exp(x.values[i]) / total, 1e-6, "softmax", i);
    }
    array_free(&x);
    array_free(&out);
    fixture_close(&f);
}

TEST(what_cannot_be_cut_is_refused_with_the_limit_and_launches_nothing)
{
    const millrace_status range = MILLRACE_ERROR_OUT_OF_RANGE;
    const char *limit = "this device's limit (max_storage_binding) is 16384";
    fixture f = open_with_small_bindings();
    test_array x = whole_numbers(&f, MILLRACE_F32, SHAPE(LONG), 0);
    test_array out = whole_numbers(&f, MILLRACE_F32, SHAPE(LONG), 0);
    double *old = memcpy(test_allocate(LONG * sizeof *old), out.values, LONG * sizeof *old);
    FAILS(millrace_sort(f.stream, out.array, x.array, 0), range, limit);
    FAILS(millrace_scan(f.stream, out.array, x.array, 0, 0), range, limit);
    FAILS(millrace_softmax(f.stream, out.array, x.array), range, limit);
    FAILS(millrace_map(f.stream, out.array, "x +", &(millrace_map_input){"x", x.array, 0}, 1),
          MILLRACE_ERROR_COMPILE, "column");
    /* No single piece of these two overlaps its own input. */
    millrace_array front = millrace_vector(out.array.buffer, MILLRACE_F32, 5500), back = front;
    back.offset = 4500;
    FAILS(millrace_scale(f.stream, back, millrace_number(2), front),
          MILLRACE_ERROR_INVALID_ARGUMENT, "overlaps");
    array_get(&out);
    ck_assert_mem_eq(out.values, old, LONG * sizeof *old);
    free(old);
    array_free(&x);
    array_free(&out);
    fixture_close(&f);
}

/* ---- At the device's own limits ------------------------------------------------------------- */

static millrace_array new_vector(const fixture *f, millrace_dtype dtype, uint64_t count,
                                 uint64_t bytes)
{
    millrace_buffer buffer;
    millrace_status status = millrace_buffer_create(
        f->device, MILLRACE_DESC(millrace_buffer_desc, .size = count * bytes), &buffer);
    if (status == MILLRACE_ERROR_OUT_OF_RANGE || status == MILLRACE_ERROR_OUT_OF_MEMORY)
        test_skip("the device gives no buffer that large");
    OK(status);
    return millrace_vector(buffer, dtype, count);
}

static uint32_t read_word(millrace_array a, uint64_t index)
{
    uint32_t word;
    OK(millrace_buffer_read(a.buffer, index * sizeof word, &word, sizeof word));
    return word;
}

TEST(a_scaling_and_a_sum_cross_the_end_of_the_devices_largest_binding)
{
    fixture f = fixture_open();
    uint64_t line = f.info.max_storage_binding / 4, count = line + 100003;
    millrace_array x = new_vector(&f, MILLRACE_U32, count, 4);
    millrace_array result = new_vector(&f, MILLRACE_U32, 1, 4);
    const uint32_t one = 1, mark = 1001;
    OK(millrace_fill(f.stream, x.buffer, 0, count * 4, &one, 4));
    OK(millrace_upload(f.stream, x.buffer, (line + 7) * 4, &mark, 4));
    OK(millrace_scale(f.stream, x, millrace_number(3), x));
    OK(millrace_reduce(f.stream, result, MILLRACE_REDUCE_SUM, x, 0));
    ck_assert_uint_eq(read_word(result, 0), (uint32_t)(3 * (count + mark - 1)));
    ck_assert_uint_eq(read_word(x, line + 7), 3 * mark);
    fixture_close(&f);
}

TEST(arrays_of_more_than_four_billion_elements_are_mapped_cast_and_reduced)
{
    const uint64_t line = UINT64_C(1) << 32, count = line + 70001, marked = line + 12345;
    fixture f = fixture_open();
    require_feature(&f, "storageBuffer8BitAccess");
    millrace_array x = new_vector(&f, MILLRACE_U32, count, 4);
    millrace_array bytes = new_vector(&f, MILLRACE_U8, count, 1);
    millrace_array result = new_vector(&f, MILLRACE_U32, 1, 4);
    const uint8_t pattern[] = {1, 2, 3}, mark = 200;
    OK(millrace_fill(f.stream, bytes.buffer, 0, count, pattern, sizeof pattern));
    OK(millrace_buffer_write(bytes.buffer, marked, &mark, 1));
    OK(millrace_cast(f.stream, x, bytes));
    OK(millrace_map(f.stream, x, "x * x", &(millrace_map_input){"x", x, 0}, 1));
    OK(millrace_reduce(f.stream, result, MILLRACE_REDUCE_SUM, x, 0));
    uint64_t replaced = marked % 3 + 1, rest = count % 3 == 2 ? 1 + 4 : count % 3;
    ck_assert_uint_eq(read_word(result, 0),
                      (uint32_t)(count / 3 * (1 + 4 + 9) + rest - replaced * replaced + 40000));
    for (uint64_t i = line - 3; i < line + 3; i++)
        ck_assert_uint_eq(read_word(x, i), (i % 3 + 1) * (i % 3 + 1));

    FAILS(millrace_reduce(f.stream, result, MILLRACE_REDUCE_ARGMAX, x, 0),
          MILLRACE_ERROR_OUT_OF_RANGE, "holds no index past 4294967295");
    millrace_array last = millrace_vector(x.buffer, MILLRACE_U32, line);
    last.offset = count - line;
    OK(millrace_reduce(f.stream, result, MILLRACE_REDUCE_ARGMAX, last, 0));
    ck_assert_uint_eq(read_word(result, 0), marked - last.offset);

    /* Back to bytes, and then copies of more than 4 GiB. A kernel makes the first. The second is
     * not aligned, so it is one of Vulkan's. */
    OK(millrace_cast(f.stream, bytes, x));
    for (uint64_t to = 2 * line + 256; to < 2 * line + 258; to++) {
        uint8_t got[2];
        OK(millrace_copy(f.stream, x.buffer, to, bytes.buffer, 0, count));
        OK(millrace_download(f.stream, x.buffer, to + marked - 1, got, sizeof got));
        OK(millrace_stream_synchronize(f.stream));
        ck_assert_uint_eq(got[0], ((marked - 1) % 3 + 1) * ((marked - 1) % 3 + 1));
        ck_assert_uint_eq(got[1], 40000 % 256);
    }
    fixture_close(&f);
}
