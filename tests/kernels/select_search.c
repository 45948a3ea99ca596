/* Selects by masks and searches sorted data, against loops on the host. */
#include "tests/kernels/mirrors.h"

typedef struct selection {
    millrace_dtype dtype, mask_dtype, count_dtype;
    millrace_array shape;
    size_t room; /* the length of the output */
    mirror_layout layout;
    bool gives_indices, as_graph;
} selection;

/* A third of the mask is 0, and a third has only its top bit set, which in a float is -0. The rest
 * has one other bit set. */
static void check_select(const fixture *f, selection s)
{
    if (!can_store_dtype(f, s.dtype) || !can_store_dtype(f, s.mask_dtype))
        return;
    mirror x = mirror_new(f, s.dtype, s.shape, s.layout);
    mirror mask = mirror_new(f, s.mask_dtype, s.shape, s.layout);
    mirror out = mirror_new(f, s.dtype, SHAPE(s.room), s.layout);
    mirror count = mirror_new(f, s.count_dtype, NO_SHAPE, s.layout);
    millrace_view to = mirror_put(&out), number = mirror_put(&count);
    bool is_float = s.mask_dtype == MILLRACE_F32 || s.mask_dtype == MILLRACE_F64;
    size_t top = 8 * mask.element_size - 1, chosen = 0;
    for (size_t i = 0; i < mask.count; i++) {
        uint64_t kind = mirror_random() % 3;
        mirror_set(&mask, i, (int64_t)((uint64_t)(kind > 0) << (kind == 1 ? top : i % top)));
        if (kind == 0 || (kind == 1 && is_float) || chosen++ >= s.room)
            continue;
        if (s.gives_indices)
            mirror_set(&out, chosen - 1, (int64_t)i);
        else
            memcpy(mirror_at(&out, chosen - 1), mirror_at(&x, i), x.element_size);
    }
    mirror_set(&count, 0, (int64_t)chosen);

    millrace_view from = mirror_put(&x), by = mirror_put(&mask);
    if (s.as_graph)
        OK(millrace_graph_begin(f->stream));
    OK(s.gives_indices ? millrace_nonzero(f->stream, to, number, by)
                       : millrace_select(f->stream, to, number, from, by));
    if (s.as_graph) {
        millrace_graph graph = end_graph(f->stream);
        OK(millrace_graph_launch(f->stream, graph));
        OK(millrace_graph_launch(f->stream, graph));
    }
    mirror_expect(&out);
    mirror_expect(&count);
    mirror_expect(&x);
    mirror_expect(&mask);
}

TEST(select_packs_what_fits_and_counts_all)
{
    static const size_t sizes[] = {0, 1, 1919, 1920, 1921, 9001};
    fixture f = fixture_open();
    f.stream = new_stream(&f, "recorder");
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        selection s = {MILLRACE_I32,    MILLRACE_F32, i % 2 ? MILLRACE_I64 : MILLRACE_U32,
                       SHAPE(sizes[i]), sizes[i],     .layout = MISALIGNED};
        check_select(&f, s);
        s.room /= 4;
        s.as_graph = true;
        check_select(&f, s);
    }
    check_select(&f, (selection){MILLRACE_I32, MILLRACE_F32, MILLRACE_I32, SHAPE(7, 5, 3), 105,
                                 .layout = TANGLED});
    check_select(&f, (selection){MILLRACE_I32, MILLRACE_F32, MILLRACE_I32, NO_SHAPE, .room = 1});
    fixture_close(&f);
}

TEST(masks_and_elements_may_have_any_size_on_the_smallest_gpu)
{
    fixture f = open_small_gpu(GPU_OF_RASPBERRY_PI);
    selection s = {MILLRACE_C128, MILLRACE_BOOL, MILLRACE_U32,
                   SHAPE(301),    301,           .layout = MISALIGNED};
    check_select(&f, s);
    s.dtype = MILLRACE_F16;
    s.shape = SHAPE(101);
    s.mask_dtype = MILLRACE_I64;
    check_select(&f, s);
    s.dtype = MILLRACE_I64;
    s.mask_dtype = MILLRACE_F64;
    s.gives_indices = true;
    check_select(&f, s);
    fixture_close(&f);
}

/* `ladder` has the bits of ascending values, of which those with one `rung` are equal. The sorted
 * vector repeats every other step of it. */
typedef struct step {
    int64_t bits;
    int rung;
} step;

static void check_search(const fixture *f, millrace_dtype dtype, millrace_dtype out_dtype,
                         const step *ladder, size_t steps, size_t length, uint32_t flags)
{
    mirror_layout layout = length % 2 ? TANGLED : MISALIGNED;
    mirror sorted = mirror_new(f, dtype, SHAPE(length), layout);
    mirror values = mirror_new(f, dtype, SHAPE(50, steps), layout);
    mirror out = mirror_new(f, out_dtype, SHAPE(50, steps), layout);
    millrace_view to = mirror_put(&out);
    for (size_t i = 0; i < length; i++)
        mirror_set(&sorted, i, ladder[i * steps / length / 2 * 2].bits);
    for (size_t v = 0; v < values.count; v++) {
        step value = ladder[mirror_random() % steps];
        int64_t before = 0;
        for (size_t i = 0; i < length; i++)
            before += ladder[i * steps / length / 2 * 2].rung < value.rung + (flags ? 1 : 0);
        mirror_set(&values, v, value.bits);
        mirror_set(&out, v, before);
    }
    OK(millrace_search_sorted(f->stream, to, mirror_put(&sorted), mirror_put(&values), flags));
    mirror_expect(&out);
    mirror_expect(&sorted);
    mirror_expect(&values);
}

TEST(search_counts_in_the_order_of_the_sort)
{
    /* These are -inf, -1, a denormal, both zeros, 1, inf and two NaNs. */
    static const step floats[] = {{0xff800000, 0}, {0xbf800000, 1}, {0x80000001, 2},
                                  {0x00000000, 3}, {0x80000000, 3}, {0x3f800000, 4},
                                  {0x7f800000, 5}, {0x7f800001, 6}, {0xffc00000, 6}};
    static const step wide[] = {{INT64_MIN, 0},  {-0x100000000, 1}, {-1, 2},       {0, 3},
                                {0xffffffff, 4}, {0x100000000, 5},  {INT64_MAX, 6}};
    static const step halves[] = {{0xfc00, 0}, {0xbc00, 1}, {0x8000, 2}, {0x3c00, 3}, {0xfe00, 4}};
    static const step bytes[] = {{-128, 0}, {-1, 1}, {0, 2}, {1, 3}, {127, 4}};
    static const size_t lengths[] = {0, 1, 2, 7, 8, 1001};
    fixture f = fixture_open();
    for (size_t i = 0; i < COUNT_OF(lengths); i++) {
        for (uint32_t flags = 0; flags <= MILLRACE_SEARCH_RIGHT; flags++)
            check_search(&f, MILLRACE_F32, MILLRACE_I32, floats, COUNT_OF(floats), lengths[i],
                         flags);
    }
    check_search(&f, MILLRACE_I64, MILLRACE_I64, wide, COUNT_OF(wide), 77, 0);
    if (can_store_dtype(&f, MILLRACE_F16))
        check_search(&f, MILLRACE_F16, MILLRACE_I32, halves, COUNT_OF(halves), 31, 0);
    if (can_store_dtype(&f, MILLRACE_I8))
        check_search(&f, MILLRACE_I8, MILLRACE_U32, bytes, COUNT_OF(bytes), 30,
                     MILLRACE_SEARCH_RIGHT);
    fixture_close(&f);
}

TEST(select_and_search_refuse_what_does_not_fit)
{
    const millrace_status invalid = MILLRACE_ERROR_INVALID_ARGUMENT;
    fixture f = fixture_open();
    millrace_buffer a = new_words(&f, "a", WORDS, 1), b = new_words(&f, "b", WORDS, 2);
    millrace_view x = millrace_view_of(millrace_vector(a, MILLRACE_I32, 6));
    millrace_view fewer = millrace_view_of(millrace_vector(a, MILLRACE_F32, 5));
    millrace_view matrix = millrace_view_of(millrace_matrix(a, MILLRACE_I32, 2, 3));
    millrace_view out = millrace_view_of(millrace_vector(b, MILLRACE_I32, 6));
    millrace_view count = millrace_view_of(millrace_element(b, MILLRACE_U32, 6)), inside = count;
    inside.offset = 5;
    FAILS(millrace_select(f.stream, out, count, x, fewer), invalid,
          "`mask` (f32 [5]) does not fit `x` (i32 [6])");
    FAILS(millrace_select(f.stream, out, count, fewer, fewer), invalid,
          "`out` (i32 [6]) does not fit `x` (f32 [5])");
    FAILS(millrace_select(f.stream, x, count, x, out), invalid, "overlaps `x`");
    FAILS(millrace_nonzero(f.stream, matrix, count, out), invalid, "is not a vector");
    FAILS(millrace_nonzero(f.stream, fewer, count, out), invalid, "`out` is f32");
    FAILS(millrace_nonzero(f.stream, out, out, x), invalid, "must have one element");
    FAILS(millrace_nonzero(f.stream, out, inside, x), invalid, "overlaps `count`");
    FAILS(millrace_search_sorted(f.stream, out, fewer, x, 0), invalid,
          "`values` (i32 [6]) does not fit `sorted` (f32 [5])");
    FAILS(millrace_search_sorted(f.stream, out, x, matrix, 0), invalid,
          "`out` (i32 [6]) does not fit `values` (i32 [2, 3])");
    FAILS(millrace_search_sorted(f.stream, out, matrix, x, 0), invalid, "is not a vector");
    FAILS(millrace_search_sorted(f.stream, out, x, out, 0), invalid, "overlaps `values`");
    FAILS(millrace_search_sorted(f.stream, out, x, x, 2), invalid, "flags 0x2");
    EXPECT_WORDS(b, 2);
    fixture_close(&f);
}
