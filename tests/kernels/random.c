/* The random kernels against a Philox on the host, itself held to the published vectors. */
#include "tests/kernels/arrays.h"

#include <float.h>
#include <math.h>
#include <string.h>

static const uint64_t SEED = 0x0123456789abcdef;

static void philox(uint32_t words[4], uint64_t seed)
{
    for (uint32_t round = 0; round < 10; round++) {
        uint64_t one = words[0] * UINT64_C(0xd2511f53), other = words[2] * UINT64_C(0xcd9e8d57);
        words[0] = (uint32_t)(other >> 32) ^ words[1] ^ ((uint32_t)seed + round * 0x9e3779b9);
        words[1] = (uint32_t)other;
        words[2] = (uint32_t)(one >> 32) ^ words[3] ^ ((uint32_t)(seed >> 32) + round * 0xbb67ae85);
        words[3] = (uint32_t)one;
    }
}

/* The element's random bits, from the top down. */
static uint64_t bits_at(uint64_t position, bool wide)
{
    uint64_t block = position / (wide ? 2 : 4);
    uint32_t words[4] = {(uint32_t)block, (uint32_t)(block >> 32)};
    philox(words, SEED);
    return wide ? (uint64_t)words[position % 2 * 2 + 1] << 32 | words[position % 2 * 2]
                : (uint64_t)words[position % 4] << 32;
}

static double fraction_at(uint64_t position, millrace_dtype dtype)
{
    int digits = dtype == MILLRACE_F64 ? 53 : 24;
    return ldexp((double)(bits_at(position, digits == 53) >> (64 - digits)), -digits);
}

TEST(random_words_are_the_published_philox_sequence)
{
    /* Random123's known answers: counter, key, result. */
    static const struct {
        uint32_t counter[4];
        uint64_t key;
        uint32_t result[4];
    } known[] = {
        {{0}, 0, {0x6627e8d5, 0xe169c58d, 0xbc57ac4c, 0x9b00dbd8}},
        {{~0U, ~0U, ~0U, ~0U}, UINT64_MAX, {0x408f276d, 0x41c83b0e, 0xa20bc7c6, 0x6d5451fd}},
        {{0x243f6a88, 0x85a308d3, 0x13198a2e, 0x03707344},
         0x299f31d0a4093822,
         {0xd16cfe09, 0x94fdcceb, 0x5001e420, 0x24126ea1}},
    };
    for (size_t i = 0; i < COUNT_OF(known); i++) {
        uint32_t words[4];
        philox(memcpy(words, known[i].counter, sizeof words), known[i].key);
        ck_assert_mem_eq(words, known[i].result, sizeof words);
    }
    fixture f = fixture_open();
    test_array out = array_random(&f, MILLRACE_U32, SHAPE(1001), 1, 0, 1);
    OK(millrace_random_uniform(f.stream, out.array, 0, 0, 0, 0x1p32));
    array_get(&out);
    for (size_t i = 0; i < 4; i++)
        expect_near(out.values[i], known[0].result[i], 0, "the first block", i);
    static const uint64_t counters[] = {1, 2, (UINT64_C(1) << 34) - 9, UINT64_MAX - 9};
    for (size_t c = 0; c < COUNT_OF(counters); c++) {
        OK(millrace_random_uniform(f.stream, out.array, SEED, counters[c], 0, 0x1p32));
        array_get(&out);
        for (size_t i = 0; i < out.count; i++)
            expect_near(out.values[i], (double)(bits_at(counters[c] + i, false) >> 32), 0, "word",
                        i);
    }
    array_free(&out);
    out = array_random(&f, MILLRACE_I32, SHAPE(1001), 0, 0, 1);
    OK(millrace_random_uniform(f.stream, out.array, SEED, 3, -2e9, 2e9));
    array_get(&out);
    for (size_t i = 0; i < out.count; i++) {
        unsigned __int128 product = (unsigned __int128)bits_at(3 + i, true) * 4000000000U;
        expect_near(out.values[i], (double)(uint64_t)(product >> 64) - 2e9, 0, "integer", i);
    }
    array_free(&out);
    fixture_close(&f);
}

TEST(random_floats_follow_their_formulas_and_stay_in_range)
{
    fixture f = fixture_open();
    for (millrace_dtype dtype = MILLRACE_F32; dtype <= MILLRACE_BF16; dtype++) {
        if (!can_test_dtype(&f, dtype))
            continue;
        double stored = unit_roundoff(dtype), computed = fmin(stored, 0x1p-24);
        test_array out = array_random(&f, dtype, SHAPE(20001), 1, 0, 1);
        OK(millrace_random_uniform(f.stream, out.array, SEED, 5, -0.7, 1));
        array_get(&out);
        for (size_t i = 0; i < out.count; i++) {
            if (!(out.values[i] >= -0.7 && out.values[i] < 1))
                ck_abort_msg("%.17g is out of range", out.values[i]);
            expect_near(out.values[i], -0.7 + 1.7 * fraction_at(5 + i, dtype), 4 * stored,
                        "uniform", i);
        }
        OK(millrace_random_normal(f.stream, out.array, SEED, 7, 1, 2));
        array_get(&out);
        for (size_t i = 0; i < out.count; i++) {
            uint64_t pair = (7 + i) / 2 * 2;
            long double radius = 2 * sqrtl(-2 * logl(1 - fraction_at(pair, dtype)));
            long double angle = 2 * M_PIl * fraction_at(pair + 1, dtype);
            double wanted = (double)(1 + radius * (pair == 7 + i ? cosl(angle) : sinl(angle)));
            expect_near(out.values[i], wanted,
                        8 * computed * (double)(1 + radius) + stored * fabs(wanted), "normal", i);
        }
        array_free(&out);
    }
    fixture_close(&f);
}

TEST(random_takes_the_widest_range_and_refuses_an_empty_one)
{
    fixture f = fixture_open();
    test_array out = array_random(&f, MILLRACE_F32, SHAPE(99), 0, 0, 1);
    OK(millrace_random_uniform(f.stream, out.array, SEED, 0, -FLT_MAX, FLT_MAX));
    array_get(&out);
    for (size_t i = 0; i < out.count; i++)
        expect_near(out.values[i] / FLT_MAX, 2 * fraction_at(i, MILLRACE_F32) - 1, 1e-6, "wide", i);
    millrace_status invalid = MILLRACE_ERROR_INVALID_ARGUMENT;
    FAILS(millrace_random_uniform(f.stream, out.array, 0, 0, 1, 1), invalid, "must rise");
    FAILS(millrace_random_uniform(f.stream, out.array, 0, 0, 0, NAN), invalid, "must rise");
    FAILS(millrace_random_uniform(f.stream, out.array, 0, 0, 1 + 1e-9, 1 + 2e-9), invalid,
          "f32 has no value");
    FAILS(millrace_random_normal(f.stream, out.array, 0, 0, 0, -1), invalid, "`deviation` is -1");
    array_free(&out);
    fixture_close(&f);
}

/* Returns a counter that is the second element of its buffer. */
static millrace_array new_counter(const fixture *f, uint64_t value)
{
    const uint64_t contents[] = {11, value, 13};
    millrace_array counter = {.dtype = MILLRACE_U64, .offset = 1};
    OK(millrace_buffer_create(
        f->device, MILLRACE_DESC(millrace_buffer_desc, .size = sizeof contents, .data = contents),
        &counter.buffer));
    return counter;
}

static void expect_counter(millrace_array counter, uint64_t value)
{
    uint64_t got[3] = {0};
    OK(millrace_buffer_read(counter.buffer, 0, got, sizeof got));
    ck_assert(got[0] == 11 && got[2] == 13);
    ck_assert_uint_eq(got[1], value);
}

/* The array is cut into pieces. Its length is odd, so the replays start at every place in a block,
 * and the counter carries into its high word or wraps. */
TEST(each_replay_draws_the_next_numbers_from_a_counter_on_the_device)
{
    spy_fake_binding_limit(4096);
    fixture f = fixture_open();
    millrace_stream stream = new_stream(&f, "draws");
    test_array out = array_random(&f, MILLRACE_U32, SHAPE(2045), 3, 0, 1);
    static const uint64_t starts[] = {UINT32_MAX - 3000, UINT64_MAX - 5000};
    for (size_t s = 0; s < COUNT_OF(starts); s++) {
        millrace_array counter = new_counter(&f, starts[s]);
        OK(millrace_graph_begin(stream));
        OK(millrace_random_uniform_next(stream, out.array, SEED, counter, 0, 0x1p32));
        millrace_graph graph = end_graph(stream);
        for (uint64_t replay = 0; replay < 4; replay++) {
            uint64_t position = starts[s] + replay * out.count;
            OK(millrace_graph_launch(stream, graph));
            array_get(&out);
            for (size_t i = 0; i < out.count; i++)
                expect_near(out.values[i], (double)(bits_at(position + i, false) >> 32), 0, "word",
                            i);
            expect_counter(counter, position + out.count);
        }
    }
    array_free(&out);
    fixture_close(&f);
}

TEST(a_counter_on_the_device_gives_the_normal_numbers_of_one_on_the_host)
{
    fixture f = fixture_open();
    static const millrace_dtype dtypes[] = {MILLRACE_F32, MILLRACE_F64};
    for (size_t d = 0; d < COUNT_OF(dtypes) && can_test_dtype(&f, dtypes[d]); d++) {
        /* From an odd position, this many elements need one more workgroup. */
        test_array next = array_random(&f, dtypes[d], SHAPE(512), 1, 0, 1);
        test_array fixed = array_random(&f, dtypes[d], SHAPE(512), 1, 0, 1);
        millrace_array counter = new_counter(&f, 7);
        OK(millrace_random_normal_next(f.stream, next.array, SEED, counter, 1, 2));
        OK(millrace_random_normal(f.stream, fixed.array, SEED, 7, 1, 2));
        array_get(&next);
        array_get(&fixed);
        ck_assert_mem_eq(next.values, fixed.values, next.count * sizeof *next.values);
        expect_counter(counter, 7 + 512);
        array_free(&next);
        array_free(&fixed);
    }
    fixture_close(&f);
}

TEST(a_refused_or_empty_draw_leaves_the_counter_alone)
{
    fixture f = fixture_open();
    millrace_status invalid = MILLRACE_ERROR_INVALID_ARGUMENT;
    millrace_array counter = new_counter(&f, 7);
    millrace_array out = millrace_vector(new_words(&f, "out", WORDS, 0), MILLRACE_F32, WORDS);
    FAILS(millrace_random_uniform_next(f.stream, out, 0, counter, 1, 1), invalid, "must rise");
    FAILS(millrace_random_normal_next(f.stream, out, 0, out, 0, 1), invalid, "`counter` is f32");
    FAILS(millrace_random_normal_next(f.stream, out, 0,
                                      millrace_vector(counter.buffer, MILLRACE_U64, 2), 0, 1),
          invalid, "`counter` (u64 [2]) must have one element");
    FAILS(millrace_random_normal_next(f.stream, millrace_vector(counter.buffer, MILLRACE_F32, 3), 0,
                                      counter, 0, 1),
          invalid, "overlap");
    out.shape[0] = 0;
    OK(millrace_random_normal_next(f.stream, out, 0, counter, 0, 1));
    expect_counter(counter, 7);
    fixture_close(&f);
}
