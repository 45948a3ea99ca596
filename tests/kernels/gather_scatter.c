/* Gathers and scatters against loops on the host, compared as bytes, guards included. */
#include "runtime/base/dtype.h"
#include "tests/kernels/mirrors.h"

#include <math.h>
#include <stdlib.h>

typedef enum operation {
    GATHER,
    SCATTER,
    ADD
} operation;

typedef struct problem {
    millrace_dtype dtype, index_dtype;
    millrace_array shape, index_shape;
    int32_t axis; /* not negative, or MILLRACE_ALL_AXES */
    uint32_t flags;
    mirror_layout layout;
    size_t crowd;       /* if not 0, most indices are among so many in the middle of the axis */
    bool has_one_value; /* a scatter's values are one element, broadcast */
    bool as_graph;
} problem;

/* The indexed array as [outer, length, inner], and what is picked as [outer, picks, inner]. */
typedef struct extents {
    size_t outer, length, picks, inner;
    millrace_array picked;
} extents;

static extents extents_of(const problem *p)
{
    extents e = {1, 1, 1, 1, {.rank = 0}};
    bool is_flat = p->axis == MILLRACE_ALL_AXES;
    uint32_t begin = is_flat ? 0 : (uint32_t)p->axis, end = is_flat ? p->shape.rank : begin + 1;
    for (uint32_t axis = 0; axis < begin; axis++)
        e.outer *= e.picked.shape[e.picked.rank++] = p->shape.shape[axis];
    for (uint32_t axis = begin; axis < end; axis++)
        e.length *= p->shape.shape[axis];
    for (uint32_t axis = 0; axis < p->index_shape.rank; axis++) {
        if (!p->flags || axis == begin)
            e.picks *= e.picked.shape[e.picked.rank++] = p->index_shape.shape[axis];
    }
    for (uint32_t axis = end; axis < p->shape.rank; axis++)
        e.inner *= e.picked.shape[e.picked.rank++] = p->shape.shape[axis];
    return e;
}

/* Some are negative, some just past either end, and some in range only if cut to 32 bits. */
static int64_t random_index(const problem *p, int64_t length)
{
    int64_t usual = (int64_t)(mirror_random() % (uint64_t)(length + 1)), past = INT64_C(1) << 32;
    const int64_t odd[] = {-usual, -length, -length - 1, length, usual + past, -usual - past};
    if (mirror_random() % 4 == 0)
        return odd[mirror_random() % COUNT_OF(odd)];
    return p->crowd ? length / 2 + usual % (int64_t)p->crowd : usual;
}

/* Sets a float or both parts of a complex number to small whole numbers, which add exactly. */
static void set_whole_number(const mirror *m, size_t index)
{
    uint32_t dtype = m->view.dtype;
    double doubles[] = {(double)(mirror_random() % 5) - 2, (double)(mirror_random() % 3)};
    float floats[] = {(float)doubles[0], (float)doubles[1]};
    bool is_double = dtype == MILLRACE_F64 || dtype == MILLRACE_C128;
    memcpy(mirror_at(m, index), is_double ? (void *)doubles : (void *)floats, m->element_size);
}

static void add_element(const mirror *out, size_t place, const mirror *values, size_t index)
{
    uint32_t dtype = out->view.dtype;
    void *to = mirror_at(out, place), *from = mirror_at(values, index);
    if (DTYPE_BIT(dtype) & INTEGER_DTYPES) {
        uint64_t sum =
            (uint64_t)mirror_integer(out, place) + (uint64_t)mirror_integer(values, index);
        mirror_set(out, place, (int64_t)sum);
        return;
    }
    for (size_t part = 0; part < (DTYPE_BIT(dtype) & COMPLEX_DTYPES ? 2 : 1); part++) {
        if (dtype == MILLRACE_F64 || dtype == MILLRACE_C128)
            ((double *)to)[part] += ((double *)from)[part];
        else
            ((float *)to)[part] += ((float *)from)[part];
    }
}

static void compute_on_host(operation op, const problem *p, const mirror *indexed,
                            const mirror *moved, const mirror *indices)
{
    extents e = extents_of(p);
    for (size_t i = 0; i < e.outer * e.picks * e.inner; i++) {
        int64_t index = mirror_integer(indices, p->flags ? i : i / e.inner % e.picks);
        if (index < 0 && p->index_dtype != MILLRACE_U64)
            index += (int64_t)e.length;
        size_t place = (i / e.inner / e.picks * e.length + (size_t)index) * e.inner + i % e.inner;
        if (index < 0 || index >= (int64_t)e.length) {
            if (op == GATHER)
                memset(mirror_at(moved, i), 0, moved->element_size);
        } else if (op == GATHER) {
            memcpy(mirror_at(moved, i), mirror_at(indexed, place), moved->element_size);
        } else if (op == SCATTER) {
            memcpy(mirror_at(indexed, place), mirror_at(moved, i), moved->element_size);
        } else {
            add_element(indexed, place, moved, i);
        }
    }
}

static void check(const fixture *f, operation op, problem p)
{
    if (!can_store_dtype(f, p.dtype))
        return;
    extents e = extents_of(&p);
    mirror indexed = mirror_new(f, p.dtype, p.shape, p.layout);
    mirror moved = mirror_new(f, p.dtype, p.has_one_value ? NO_SHAPE : e.picked, p.layout);
    mirror indices = mirror_new(f, p.index_dtype, p.index_shape, p.layout);
    for (size_t i = 0; i < indices.count; i++)
        mirror_set(&indices, i, random_index(&p, (int64_t)e.length));
    if (op == ADD && !(DTYPE_BIT(p.dtype) & INTEGER_DTYPES)) {
        for (size_t i = 0; i < indexed.count; i++)
            set_whole_number(&indexed, i);
        for (size_t i = 0; i < moved.count; i++)
            set_whole_number(&moved, i);
    }
    millrace_view a = mirror_put(&indexed), b = mirror_put(&moved), at = mirror_put(&indices);

    if (p.as_graph)
        OK(millrace_graph_begin(f->stream));
    OK(op == GATHER    ? millrace_gather(f->stream, b, a, at, p.axis, p.flags)
       : op == SCATTER ? millrace_scatter(f->stream, a, b, at, p.axis, p.flags)
                       : millrace_scatter_add(f->stream, a, b, at, p.axis, p.flags));
    compute_on_host(op, &p, &indexed, &moved, &indices);
    if (p.as_graph) {
        millrace_graph graph = end_graph(f->stream);
        OK(millrace_graph_launch(f->stream, graph));
        OK(millrace_graph_launch(f->stream, graph));
        compute_on_host(op, &p, &indexed, &moved, &indices);
    }
    mirror_expect(&indexed);
    mirror_expect(&moved);
    mirror_expect(&indices);
}

static fixture open_on_one_path(void)
{
    return fixture_open();
}

TEST(gathers_and_scatters_take_any_axis_layout_and_size)
{
    const uint32_t along = MILLRACE_INDEX_ALONG_AXIS;
    const problem problems[] = {{.shape = SHAPE(700), SHAPE(1301)},
                                {.shape = SHAPE(9, 5), SHAPE(4, 3)},
                                {.shape = SHAPE(3, 6, 5), SHAPE(11), 1},
                                {.shape = SHAPE(3, 6, 5), NO_SHAPE, 1},
                                {.shape = SHAPE(3, 5, 6), SHAPE(2, 7), 2, .has_one_value = true},
                                {.shape = SHAPE(3, 5, 6), SHAPE(50), MILLRACE_ALL_AXES},
                                {.shape = SHAPE(3, 5, 6), SHAPE(3, 9, 6), 1, along},
                                {.shape = SHAPE(5, 6), SHAPE(40), MILLRACE_ALL_AXES, along},
                                {.shape = SHAPE(2, 2, 2, 3, 2, 2), SHAPE(2, 2, 3), 0},
                                {.shape = SHAPE(2, 0), SHAPE(3), 1},
                                {.shape = SHAPE(0, 3), SHAPE(3), 1},
                                {.shape = SHAPE(4), SHAPE(0)}};
    fixture f = open_on_one_path();
    for (size_t i = 0; i < COUNT_OF(problems); i++) {
        problem p = problems[i];
        p.index_dtype = MILLRACE_I32;
        for (p.layout = MISALIGNED; p.layout <= TANGLED; p.layout++) {
            p.dtype = MILLRACE_F32;
            for (operation op = GATHER; op <= ADD; op++) {
                if (op != GATHER || !p.has_one_value)
                    check(&f, op, p);
            }
            p.dtype = MILLRACE_U32;
            check(&f, ADD, p);
        }
    }
    fixture_close(&f);
}

TEST(elements_of_every_size_move_by_indices_of_every_dtype)
{
    static const millrace_dtype dtypes[][2] = {{MILLRACE_BOOL, MILLRACE_U64},
                                               {MILLRACE_BF16, MILLRACE_U32},
                                               {MILLRACE_F64, MILLRACE_I64},
                                               {MILLRACE_C128, MILLRACE_I64}};
    test_disable("shaderFloat64,shaderInt64");
    fixture f = open_on_one_path();
    for (operation op = GATHER; op <= SCATTER; op++) {
        for (size_t i = 0; i < COUNT_OF(dtypes); i++)
            check(&f, op,
                  (problem){dtypes[i][0], dtypes[i][1], SHAPE(90), SHAPE(200), .layout = TANGLED});
        /* Aligned rows move as wider elements. */
        check(&f, op, (problem){MILLRACE_U8, MILLRACE_I64, SHAPE(3, 9, 32), SHAPE(20), .axis = 1});
        check(&f, op, (problem){MILLRACE_F32, MILLRACE_I64, SHAPE(9, 6), SHAPE(20), .axis = 0});
    }
    check(&f, ADD, (problem){MILLRACE_I64, MILLRACE_I64, SHAPE(7), SHAPE(900), .layout = TANGLED});
    fixture_close(&f);
}

TEST(indices_broadcast_along_the_other_axes)
{
    fixture f = open_on_one_path();
    mirror x = mirror_new(&f, MILLRACE_U32, SHAPE(2, 1, 3), MISALIGNED);
    mirror indices = mirror_new(&f, MILLRACE_I32, SHAPE(1, 2, 1), MISALIGNED);
    mirror out = mirror_new(&f, MILLRACE_U32, SHAPE(2, 2, 1), MISALIGNED);
    mirror_set(&indices, 0, 2);
    mirror_set(&indices, 1, 0);
    OK(millrace_gather(f.stream, mirror_put(&out), mirror_put(&x), mirror_put(&indices), -1,
                       MILLRACE_INDEX_ALONG_AXIS));
    static const size_t picked[] = {2, 0, 5, 3};
    for (size_t i = 0; i < COUNT_OF(picked); i++)
        mirror_set(&out, i, mirror_integer(&x, picked[i]));
    mirror_expect(&out);
    mirror_expect(&x);
    mirror_expect(&indices);
    fixture_close(&f);
}

/* The lengths take no pass of the sort, one and two. A crowd makes buckets that span tiles, and
 * that of one index is more than a thread of lavapipe could loop over. */
TEST(every_update_counts_in_its_order_however_the_indices_crowd)
{
    static const size_t sizes[][3] = {
        {1024, 100003, 1}, {1025, 9001, 0}, {20000, 30011, 3000}, {300007, 20011, 2}};
    fixture f = open_on_one_path();
    f.stream = new_stream(&f, "recorder");
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        problem p = {MILLRACE_F32,       MILLRACE_I32,         SHAPE(sizes[i][0]),
                     SHAPE(sizes[i][1]), .layout = MISALIGNED, .crowd = sizes[i][2],
                     .as_graph = i == 2};
        check(&f, SCATTER, p);
        check(&f, ADD, p);
    }
    fixture_close(&f);
}

TEST(complex_numbers_add_part_by_part)
{
    fixture f = open_on_one_path();
    check(&f, ADD,
          (problem){MILLRACE_C64, MILLRACE_I32, SHAPE(2, 2, 3, 2, 2, 2), SHAPE(2, 2, 3), 2,
                    .layout = TANGLED});
    if (can_test_dtype(&f, MILLRACE_F64))
        check(&f, ADD,
              (problem){MILLRACE_C128, MILLRACE_I32, SHAPE(50), SHAPE(3001), .layout = MISALIGNED});
    fixture_close(&f);
}

TEST(float_sums_keep_their_bound_and_their_bits_and_are_rounded_once)
{
    enum {
        PLACES = 12,
        UPDATES = 3000
    };
    static const millrace_dtype dtypes[] = {MILLRACE_F32, MILLRACE_BF16};
    fixture f = open_on_one_path();
    for (size_t d = 0; d < COUNT_OF(dtypes) && can_test_dtype(&f, dtypes[d]); d++) {
        test_array indices = array_random(&f, MILLRACE_I32, SHAPE(UPDATES), 1, 0, PLACES - 1);
        test_array values = array_random(&f, dtypes[d], SHAPE(UPDATES), 2, -1, 3);
        test_array out = array_random(&f, dtypes[d], SHAPE(PLACES), 3, -1, 1);
        test_array again = array_random(&f, dtypes[d], SHAPE(PLACES), 3, -1, 1);
        const double special[][2] = {{0, NAN}, {1, INFINITY}, {2, INFINITY}, {2, -INFINITY}};
        for (size_t i = 0; i < COUNT_OF(special); i++) {
            indices.values[900 * i] = special[i][0];
            values.values[900 * i] = special[i][1];
        }
        memcpy(again.values, out.values, PLACES * sizeof(double));
        array_put(&indices);
        array_put(&values);
        array_put(&again);
        double sums[PLACES], magnitudes[PLACES], terms[PLACES] = {0};
        for (size_t i = 0; i < PLACES; i++)
            magnitudes[i] = fabs(sums[i] = out.values[i]);
        for (size_t i = 0; i < UPDATES; i++) {
            size_t place = (size_t)indices.values[i];
            sums[place] += values.values[i];
            magnitudes[place] += fabs(values.values[i]);
            terms[place]++;
        }
        for (size_t run = 0; run < 2; run++)
            OK(millrace_scatter_add(f.stream, millrace_view_of(run ? again.array : out.array),
                                    millrace_view_of(values.array), millrace_view_of(indices.array),
                                    0, 0));
        array_get(&out);
        array_get(&again);
        for (size_t i = 0; i < PLACES; i++) {
            double bound = terms[i] * unit_roundoff(MILLRACE_F32) * magnitudes[i] +
                           (d ? unit_roundoff(dtypes[d]) * fabs(sums[i]) : 0);
            expect_near(out.values[i], sums[i], isfinite(bound) ? bound : 0, "sum", i);
            expect_near(again.values[i], out.values[i], 0, "second run", i);
        }
        array_free(&indices);
        array_free(&values);
        array_free(&out);
        array_free(&again);
    }
    fixture_close(&f);
}

TEST(indexing_keeps_to_the_limits_of_the_smallest_gpu)
{
    fixture f = open_small_gpu(GPU_OF_RASPBERRY_PI);
    problem p = {MILLRACE_F32, MILLRACE_I32, SHAPE(1000), SHAPE(5003), .layout = MISALIGNED};
    for (operation op = GATHER; op <= ADD; op++)
        check(&f, op, p);
    fixture_close(&f);
}

TEST(gathers_and_scatters_refuse_what_does_not_fit)
{
    const millrace_status invalid = MILLRACE_ERROR_INVALID_ARGUMENT;
    const uint32_t along = MILLRACE_INDEX_ALONG_AXIS;
    spy_fake_binding_limit(16384);
    fixture f = open_on_one_path();
    millrace_buffer a = new_words(&f, "a", WORDS, 1), b = new_words(&f, "b", WORDS, 2);
    millrace_buffer c = new_words(&f, "c", WORDS, 0);
    millrace_view x = millrace_view_of(millrace_matrix(a, MILLRACE_F32, 4, 3));
    millrace_view y = millrace_view_of(millrace_matrix(b, MILLRACE_F32, 5, 3)), bytes = y;
    millrace_view at = millrace_view_of(millrace_vector(c, MILLRACE_I32, 5)), many = at, deep = at;
    millrace_view table = millrace_view_of(millrace_matrix(c, MILLRACE_I32, 5, 2));
    millrace_view one = millrace_view_of(millrace_element(b, MILLRACE_F32, 0));
    bytes.dtype = MILLRACE_U8;
    FAILS(millrace_gather(f.stream, y, x, at, 1, 0), invalid,
          "`out` (f32 [5, 3]) does not fit `x[indices]` (f32 [4, 5])");
    FAILS(millrace_scatter(f.stream, x, y, at, 1, 0), invalid,
          "`values` (f32 [5, 3]) does not fit `out[indices]` (f32 [4, 5])");
    FAILS(millrace_gather(f.stream, bytes, x, at, 0, 0), invalid,
          "`out` (u8 [5, 3]) does not fit `x`");
    FAILS(millrace_scatter(f.stream, x, bytes, at, 0, 0), invalid, "the same dtype");
    FAILS(millrace_scatter_add(f.stream, bytes, bytes, at, 0, 0), invalid, "`out` is u8");
    FAILS(millrace_gather(f.stream, y, x, one, 0, 0), invalid, "`indices` is f32");
    FAILS(millrace_gather(f.stream, y, x, at, 2, 0), invalid, "has no axis 2");
    FAILS(millrace_gather(f.stream, y, x, at, 0, 4), invalid, "flags 0x4");
    FAILS(millrace_gather(f.stream, y, x, at, 0, along), invalid, "the same rank");
    FAILS(millrace_gather(f.stream, y, x, table, 0, along), invalid,
          "`indices` (i32 [5, 2]) does not fit `x` (f32 [4, 3])");
    FAILS(millrace_gather(f.stream, y, y, at, 0, 0), invalid, "overlaps `x`");
    FAILS(millrace_scatter(f.stream, y, y, at, 0, 0), invalid, "overlaps `values`");
    OK(millrace_view_broadcast(&deep, (uint64_t[]){1, 1, 1, 1, 1, 1, 1, 5}, 8));
    FAILS(millrace_scatter(f.stream, x, one, deep, 0, 0), invalid, "too many axes");
    OK(millrace_view_broadcast(&many, (uint64_t[]){1000, 5}, 2));
    FAILS(millrace_scatter_add(f.stream, x, one, many, 0, 0), MILLRACE_ERROR_OUT_OF_RANGE,
          "needs a temporary array of 60000 bytes");
    many.shape[0] = UINT64_C(1) << 30;
    FAILS(millrace_scatter(f.stream, x, one, many, 0, 0), MILLRACE_ERROR_OUT_OF_RANGE,
          "2^31 elements or more");
    EXPECT_WORDS(a, 1);
    EXPECT_WORDS(b, 2);
    fixture_close(&f);
}
