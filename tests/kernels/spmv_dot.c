/* A sparse product with a dot product in the same launch. */
#include "tests/kernels/arrays.h"

#include <math.h>

/* Row i has the entries from 3 * i on, and the last row takes all that are left. Small whole
 * numbers make every sum exact. */
static void check_product(fixture *f, millrace_dtype dtype, size_t rows)
{
    size_t entries = 3 * rows + 200;
    test_array starts = array_random(f, MILLRACE_I32, SHAPE(rows + 1), 1, 0, 0);
    test_array columns = array_random(f, MILLRACE_I32, SHAPE(entries), 0, 0, 50);
    test_array inputs[] = {array_random(f, dtype, SHAPE(entries), 2, -1, 2),
                           array_random(f, dtype, SHAPE(51), 3, -1, 3),
                           array_random(f, dtype, SHAPE(rows), 1, -3, 3)};
    test_array *values = &inputs[0], *x = &inputs[1], *w = &inputs[2];
    test_array y = array_random(f, dtype, SHAPE(rows), 5, 7, 7),
               dot = array_random(f, MILLRACE_F32, NO_SHAPE, 1, 7, 7);
    for (size_t i = 0; i <= rows; i++)
        starts.values[i] = (double)(i < rows ? 3 * i : entries);
    array_put(&starts);
    for (size_t i = 0; i < COUNT_OF(inputs); i++) {
        for (size_t at = 0; at < inputs[i].count; at++)
            inputs[i].values[at] = floor(inputs[i].values[at]);
        array_put(&inputs[i]);
    }
    millrace_csr a = {starts.array, columns.array, values->array};
    OK(millrace_graph_begin(f->stream));
    OK(millrace_spmv_dot(f->stream, y.array, dot.array, &a, x->array, w->array));
    millrace_graph graph = end_graph(f->stream);
    OK(millrace_graph_launch(f->stream, graph));
    array_put(&dot); /* so only a second launch that counts its workgroups anew is right */
    OK(millrace_graph_launch(f->stream, graph));
    array_get(&y);
    array_get(&dot);
    double total = 0;
    for (size_t row = 0; row < rows; row++) {
        double sum = 0;
        for (size_t at = (size_t)starts.values[row]; at < (size_t)starts.values[row + 1]; at++)
            sum += values->values[at] * x->values[(size_t)columns.values[at]];
        expect_near(y.values[row], sum, 0, "y", row);
        total += sum * w->values[row];
    }
    expect_near(dot.values[0], total, 0, "dot", rows);
    FAILS(millrace_spmv_dot(f->stream, y.array, dot.array, &a, x->array, x->array),
          MILLRACE_ERROR_INVALID_ARGUMENT, "[51]) does not fit `y`");
    test_array *all[] = {&starts, &columns, values, x, w, &y, &dot};
    for (size_t i = 0; i < COUNT_OF(all); i++)
        array_free(all[i]);
}

TEST(spmv_dot_gives_the_product_and_its_dot_in_each_launch_of_a_graph)
{
    fixture f = fixture_open();
    f.stream = new_stream(&f, "recorder");
    check_product(&f, MILLRACE_F32, 0);
    check_product(&f, MILLRACE_F32, 5003);
    if (can_test_dtype(&f, MILLRACE_F16))
        check_product(&f, MILLRACE_F16, 700);
    fixture_close(&f);
}

TEST(spmv_dot_takes_a_second_launch_on_moltenvk)
{
    fixture f = open_small_gpu(GPU_ON_MOLTENVK);
    f.stream = new_stream(&f, "recorder");
    check_product(&f, MILLRACE_F32, 700);
    fixture_close(&f);
}
