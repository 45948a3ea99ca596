/* millrace_assign, against a loop over the indices on the host. */
#include "runtime/base/dtype.h"
#include "tests/kernels/arrays.h"

#include <stdlib.h>

/* The axes of a copy, and where its elements lie on each side. */
typedef struct layouts {
    uint64_t shape[MILLRACE_MAX_RANK]; /* ends at a 0 */
    struct side {
        uint64_t offset;
        int64_t strides[MILLRACE_MAX_RANK];
    } out, x;
} layouts;

static const layouts without_gaps[] = {{{0}, {3, {0}}, {5, {0}}}, {{1001}, {1, {1}}, {2, {1}}}};

static const layouts untiled[] = {{{0}, {3, {0}}, {5, {0}}},              /* one element */
                                  {{1001}, {1, {1}}, {2, {1}}},           /* no gaps */
                                  {{700}, {699, {-1}}, {1, {3}}},         /* reversed */
                                  {{30, 21}, {24, {23, 1}}, {0, {0, 1}}}, /* a repeated row */
                                  {{30, 21}, {0, {1, 30}}, {7, {2, 0}}},  /* a repeated column */
                                  {{9, 5}, {0, {5, 1}}, {2, {0, 0}}},     /* a repeated element */
                                  {{2, 3, 2, 2, 3, 2, 2, 3},
                                   {3, {1, 2, 6, 12, 24, 72, 144, 288}},
                                   {500, {432, 144, -72, 36, 12, -6, 3, 1}}}};

static const layouts tiled[] = {
    {{67, 33}, {1, {35, 1}}, {80, {-1, 70}}},
    {{40, 50}, {4000, {-101, 2}}, {200, {-3, 130}}},
    {{2, 33, 2, 3, 35}, {0, {8000, 230, 110, 36, 1}}, {9000, {-8000, 1, 33, 0, 70}}}};

/* All is a multiple of 4 in the first, and each of the others differs from it in one way. */
static const layouts nearly_aligned[] = {
    {{3, 2, 68, 72}, {12000, {11000, -5200, 76, 1}}, {5000, {5040, 16000, 1, -68}}},
    {{3, 2, 68, 72}, {12001, {11000, -5200, 76, 1}}, {5000, {5040, 16000, 1, -68}}},
    {{3, 2, 68, 72}, {12000, {11000, -5200, 76, 1}}, {5000, {5041, 16000, 1, -68}}},
    {{3, 2, 68, 72}, {12000, {11000, -5200, 76, 1}}, {5000, {5040, 16000, 1, -69}}},
    {{3, 2, 68, 72}, {12000, {11000, -5200, 76, 1}}, {5000, {5040, 16000, 2, -68}}},
    {{3, 2, 68, 70}, {12000, {11000, -5200, 76, 1}}, {5000, {5040, 16000, 1, -68}}}};

/* These are long enough for each thread to take its largest share. */
static const layouts long_ones[] = {{{513, 515}, {1, {517, 1}}, {520, {516, -1}}},
                                    {{1031, 1057}, {0, {1057, 1}}, {0, {1, 1031}}}};

typedef struct mirrored {
    millrace_view view;
    size_t count, size;
    unsigned char *bytes; /* all of the buffer */
} mirrored;

static mirrored mirror_random(const fixture *f, millrace_dtype dtype, const uint64_t *shape,
                              const struct side *side)
{
    static uint32_t state = 1;
    mirrored m = {{.offset = side->offset, .dtype = dtype}, .count = 1};
    uint64_t end = side->offset + 8;
    for (uint32_t axis = 0; axis < MILLRACE_MAX_RANK && shape[axis]; axis++, m.view.rank++) {
        m.count *= m.view.shape[axis] = shape[axis];
        m.view.strides[axis] = side->strides[axis];
        end += side->strides[axis] > 0 ? (shape[axis] - 1) * (uint64_t)side->strides[axis] : 0;
    }
    m.size = end * dtype_bytes(dtype);
    m.bytes = test_allocate(m.size);
    for (size_t i = 0; i < m.size; i++)
        m.bytes[i] = (unsigned char)((state = state * 1664525 + 1013904223) >> 24);
    OK(millrace_buffer_create(f->device,
                              MILLRACE_DESC(millrace_buffer_desc, .size = m.size, .data = m.bytes),
                              &m.view.buffer));
    return m;
}

static unsigned char *element_of(const mirrored *m, uint64_t index)
{
    uint64_t at = m->view.offset;
    for (uint32_t axis = m->view.rank; axis-- > 0; index /= m->view.shape[axis])
        at += index % m->view.shape[axis] * (uint64_t)m->view.strides[axis];
    return m->bytes + at * dtype_bytes(m->view.dtype);
}

/* Compares all of the buffer, so that a stray write shows, and frees it. */
static void expect_mirrored(const mirrored *m)
{
    unsigned char *got = test_allocate(m->size);
    OK(millrace_buffer_read(m->view.buffer, 0, got, m->size));
    ck_assert_msg(memcmp(got, m->bytes, m->size) == 0, "%zu elements of %s from %ju differ",
                  m->count, dtype_name(m->view.dtype), (uintmax_t)m->view.offset);
    OK(millrace_buffer_destroy(m->view.buffer));
    free(got);
    free(m->bytes);
}

/* The dtypes are the same, or are i32 to c128. A stream that is recording is replayed. */
static void check_assign(const fixture *f, millrace_dtype to, millrace_dtype from, const layouts *l)
{
    mirrored out = mirror_random(f, to, l->shape, &l->out);
    mirrored x = mirror_random(f, from, l->shape, &l->x);
    bool is_recording;
    OK(millrace_assign(f->stream, out.view, x.view));
    OK(millrace_stream_is_recording(f->stream, &is_recording));
    if (is_recording)
        OK(millrace_graph_launch(f->stream, end_graph(f->stream)));
    for (size_t i = 0; i < out.count; i++) {
        int32_t whole;
        memcpy(&whole, element_of(&x, i), sizeof whole);
        const double parts[] = {whole, 0};
        memcpy(element_of(&out, i), to == from ? element_of(&x, i) : (const void *)parts,
               dtype_bytes(to));
    }
    expect_mirrored(&out);
    expect_mirrored(&x);
}

#define CHECK_ALL(f, to, from, list)            \
    for (size_t n = 0; n < COUNT_OF(list); n++) \
    check_assign(f, to, from, &(list)[n])

TEST(views_with_any_strides_are_copied_for_every_size_of_element_and_converted)
{
    static const millrace_dtype pairs[][2] = {
        {MILLRACE_I8, MILLRACE_I8},     {MILLRACE_F16, MILLRACE_F16},
        {MILLRACE_F32, MILLRACE_F32},   {MILLRACE_C64, MILLRACE_C64},
        {MILLRACE_C128, MILLRACE_C128}, {MILLRACE_C128, MILLRACE_I32}};
    fixture f = fixture_open();
    for (size_t i = 0; i < COUNT_OF(pairs); i++) {
        if (pairs[i][0] == MILLRACE_I8 && !can_test_case(&f, "i8", "storageBuffer8BitAccess"))
            continue;
        if (!can_test_dtype(&f, pairs[i][0]))
            continue;
        CHECK_ALL(&f, pairs[i][0], pairs[i][1], untiled);
        CHECK_ALL(&f, pairs[i][0], pairs[i][1], tiled);
    }
    CHECK_ALL(&f, MILLRACE_C128, MILLRACE_C128, without_gaps);
    CHECK_ALL(&f, MILLRACE_F32, MILLRACE_F32, nearly_aligned);
    CHECK_ALL(&f, MILLRACE_F32, MILLRACE_F32, long_ones);
    fixture_close(&f);
}

TEST_REPEATED(views_are_copied_on_small_gpus, SMALL_GPU_COUNT)
{
    fixture f = open_small_gpu(_i);
    check_assign(&f, MILLRACE_C128, MILLRACE_C128, &tiled[1]);
    check_assign(&f, MILLRACE_F32, MILLRACE_F32, &nearly_aligned[0]);
    fixture_close(&f);
}

TEST(views_past_a_binding_are_copied_in_a_graph)
{
    static const layouts reversed[] = {{{9001}, {9003, {-1}}, {1, {2}}},
                                       {{9001}, {3, {1}}, {9002, {-1}}},
                                       {{3, 5000}, {10000, {-5000, 1}}, {4999, {0, -1}}},
                                       {{90, 70}, {69, {71, -1}}, {7000, {1, -100}}}};
    spy_fake_binding_limit(16384);
    fixture f = fixture_open();
    f.stream = new_stream(&f, "recorder");
    for (size_t i = 0; i < COUNT_OF(reversed); i++) {
        OK(millrace_graph_begin(f.stream));
        check_assign(&f, MILLRACE_F32, MILLRACE_F32, &reversed[i]);
    }
    fixture_close(&f);
}

TEST(assign_broadcasts_and_works_between_interleaved_views_and_in_place)
{
    fixture f = fixture_open();
    millrace_buffer buffer = new_words(&f, "both", WORDS, 0);
    millrace_view even = {buffer, 0, MILLRACE_I32, 2, {8, 4}, {8, 2}}, odd = even;
    odd.offset = 1;
    odd.dtype = MILLRACE_F32;
    millrace_array three = millrace_element(new_words(&f, "three", 1, 3), MILLRACE_I32, 0);
    OK(millrace_assign(f.stream, even, millrace_view_of(three)));
    OK(millrace_assign(f.stream, odd, even));
    odd.offset = 0;
    OK(millrace_assign(f.stream, odd, even));
    EXPECT_WORDS(buffer, 0x40400000);
    fixture_close(&f);
}

TEST(views_that_do_not_fit_are_refused_and_empty_ones_queue_nothing)
{
    fixture f = fixture_open_recorded(0);
    millrace_buffer one = new_words(&f, "one", WORDS, 0), other = new_words(&f, "other", WORDS, 1);
    forget_the_set_up(&f);
#define VIEW(buffer, offset, rows, columns, ...) \
    ((millrace_view){buffer, offset, MILLRACE_F32, 2, {rows, columns}, {__VA_ARGS__}})
    const millrace_view out = VIEW(one, 0, 4, 4, 4, 1), x = VIEW(other, 0, 4, 4, 4, 1);
    const millrace_status invalid = MILLRACE_ERROR_INVALID_ARGUMENT;
    FAILS(millrace_assign(f.stream, out, VIEW(other, 0, 4, 3, 4, 1)), invalid,
          "`x` (f32 [4, 3]) does not fit `out` (f32 [4, 4])");
    FAILS(millrace_assign(f.stream, out, VIEW(one, 0, 4, 4, 1, 4)), invalid, "overlaps `x`");
    FAILS(millrace_assign(f.stream, out, VIEW(one, 0, 1, 4, 4, 1)), invalid, "overlaps `x`");
    FAILS(millrace_assign(f.stream, VIEW(one, 0, 4, 4, 0, 1), x), invalid, "an element twice");
    FAILS(millrace_assign(f.stream, VIEW(one, 0, 4, 4, 3, 1), x), invalid, "an element twice");
    const millrace_status outside = MILLRACE_ERROR_OUT_OF_RANGE;
    FAILS(millrace_assign(f.stream, out, VIEW(other, 11, 4, 4, -4, 1)), outside, "before its");
    FAILS(millrace_assign(f.stream, out, VIEW(other, 49, 4, 4, 4, 1)), outside, "its buffer");
    FAILS(millrace_assign(f.stream, out, VIEW(other, 0, 4, 4, INT64_MAX, 1)), outside, "`x`");
    FAILS(millrace_assign(f.stream, out, VIEW(other, UINT64_MAX, 4, 4, INT64_MIN, 1)), outside,
          "`x`");
    OK(millrace_assign(f.stream, VIEW(one, 0, 0, 4, 4, 1), VIEW(other, 0, 1, 4, 4, 1)));
    OK(millrace_device_synchronize(f.device));
    ck_assert_uint_eq(spy_batch_count(), 0);
    fixture_close(&f);
}
