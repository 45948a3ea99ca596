/* millrace_cast against long doubles, which hold every value of every dtype. */
#include "tests/kernels/arrays.h"

#include <math.h>
#include <string.h>

enum {
    COUNT = 1301,
    BUFFER_BYTES = (COUNT + 8) * 8,
    GUARD = 0xa5
};

static const struct format {
    int bytes, fraction_bits, bias;
    bool is_signed;
} formats[] = {{4, 23, 127, true}, {8, 52, 1023, true}, {2, 10, 15, true}, {2, 7, 127, true},
               {1, 0, 0, true},    {1, 0, 0, false},    {2, 0, 0, true},   {2, 0, 0, false},
               {4, 0, 0, true},    {4, 0, 0, false},    {8, 0, 0, true},   {8, 0, 0, false},
               {4, 0, 0, false},   {1, 0, 0, false}};

static bool is_bool(uint32_t dtype)
{
    return dtype == MILLRACE_BOOL32 || dtype == MILLRACE_BOOL;
}

static long double value_of(uint32_t dtype, uint64_t bits)
{
    const struct format *f = &formats[dtype];
    bool negative = f->is_signed && bits >> (8 * f->bytes - 1);
    if (!f->bias)
        return (long double)bits - (negative ? ldexpl(1, 8 * f->bytes) : 0);
    uint64_t one = UINT64_C(1) << f->fraction_bits, fraction = bits % one;
    int field = (int)(bits / one) & (2 * f->bias + 1);
    long double magnitude =
        ldexpl(field ? one + fraction : fraction, (field ? field : 1) - f->bias - f->fraction_bits);
    if (field == 2 * f->bias + 1)
        magnitude = fraction ? NAN : INFINITY;
    return negative ? -magnitude : magnitude;
}

static long double converted(uint32_t to, uint32_t from, long double value)
{
    const struct format *f = &formats[to];
    if (is_bool(to) || is_bool(from))
        return value != 0;
    if (f->bias) {
        if (!isfinite(value) || value == 0)
            return value;
        int step = (ilogbl(value) < 1 - f->bias ? 1 - f->bias : ilogbl(value)) - f->fraction_bits;
        value = ldexpl(nearbyintl(ldexpl(value, -step)), step);
        return fabsl(value) >= ldexpl(2, f->bias) ? value * INFINITY : value;
    }
    long double span = ldexpl(1, 8 * f->bytes), lowest = f->is_signed ? -span / 2 : 0;
    if (formats[from].bias)
        return isnan(value) ? 0 : fminl(fmaxl(truncl(value), lowest), lowest + span - 1);
    value = fmodl(value, span);
    return value < lowest ? value + span : value >= lowest + span ? value - span : value;
}

/* Runs of equal bits make ties, near ties, zeros, infinities and the ends of each range. */
static uint64_t awkward_bits(uint32_t dtype)
{
    static uint64_t state = 1;
    uint64_t draws[6];
    for (size_t i = 0; i < COUNT_OF(draws); i++) {
        state = state * UINT64_C(6364136223846793005) + 1;
        draws[i] = state ^ state >> 32;
    }
    const struct format *f = &formats[dtype];
    uint64_t width = 8 * (uint64_t)f->bytes, bits = draws[0] % 3 ? draws[1] : 0;
    bits = (bits << draws[2] % width) + draws[3] % 3 - 1;
    if (f->bias > 15 && draws[4] % 4)
        bits = (bits & ((UINT64_C(1) << f->fraction_bits) - 1)) | (draws[1] & 1) << (width - 1) |
               (f->bias - 26 + draws[5] % 92) << f->fraction_bits;
    else if (draws[4] % 8 == 0)
        bits ^= UINT64_MAX << (f->bias ? (uint64_t)f->fraction_bits : draws[5] % width);
    return bits & UINT64_MAX >> (64 - width);
}

static void check_pair(const fixture *f, millrace_array out, millrace_array x)
{
    static unsigned char given[BUFFER_BYTES], got[BUFFER_BYTES];
    size_t in_size = formats[x.dtype].bytes, out_size = formats[out.dtype].bytes;
    long double values[COUNT];
    for (size_t i = 0; i < COUNT; i++) {
        uint64_t bits = awkward_bits(x.dtype);
        memcpy(given + (x.offset + i) * in_size, &bits, in_size);
        values[i] = value_of(x.dtype, bits);
    }
    OK(millrace_buffer_write(x.buffer, 0, given, sizeof given));
    OK(millrace_buffer_write(out.buffer, 0, memset(got, GUARD, sizeof got), sizeof got));
    OK(millrace_cast(f->stream, out, x));
    OK(millrace_buffer_read(out.buffer, 0, got, sizeof got));
    for (size_t i = 0; i < COUNT; i++) {
        uint64_t bits = 0;
        memcpy(&bits, got + (out.offset + i) * out_size, out_size);
        long double is = value_of(out.dtype, bits),
                    wanted = converted(out.dtype, x.dtype, values[i]);
        bool same_sign = !formats[out.dtype].bias || !signbit(is) == !signbit(wanted);
        if (isnan(wanted) ? !isnan(is) : is != wanted || !same_sign)
            ck_abort_msg("dtype %u to %u: %La became %La, not %La", x.dtype, out.dtype, values[i],
                         is, wanted);
    }
    ck_assert(got[out.offset * out_size - 1] == GUARD &&
              got[(out.offset + COUNT) * out_size] == GUARD);
}

static bool can_test_width(const fixture *f, uint32_t dtype)
{
    int bytes = formats[dtype].bytes;
    if (bytes == 1)
        return can_test_case(f, "8-bit dtypes", "storageBuffer8BitAccess");
    return bytes > 2 || can_test_case(f, "16-bit dtypes", "storageBuffer16BitAccess");
}

/* Each pair is a pipeline, and most take one reader and one writer, so not all are needed.
 * These go both ways: all floats, which have shortcuts; each integer with a float; each two widths
 * of integer, with like and unlike signs; and a dtype with itself. */
static const millrace_dtype pairs[][2] = {
    {MILLRACE_F32, MILLRACE_F64},  {MILLRACE_F32, MILLRACE_F16},    {MILLRACE_F32, MILLRACE_BF16},
    {MILLRACE_F64, MILLRACE_F16},  {MILLRACE_F64, MILLRACE_BF16},   {MILLRACE_F16, MILLRACE_BF16},
    {MILLRACE_I8, MILLRACE_F64},   {MILLRACE_U8, MILLRACE_F32},     {MILLRACE_I16, MILLRACE_BF16},
    {MILLRACE_U16, MILLRACE_F16},  {MILLRACE_I32, MILLRACE_F32},    {MILLRACE_U32, MILLRACE_F16},
    {MILLRACE_I64, MILLRACE_F64},  {MILLRACE_U64, MILLRACE_F32},    {MILLRACE_BOOL32, MILLRACE_F64},
    {MILLRACE_I8, MILLRACE_U16},   {MILLRACE_U8, MILLRACE_I32},     {MILLRACE_I8, MILLRACE_I64},
    {MILLRACE_I16, MILLRACE_I32},  {MILLRACE_U16, MILLRACE_U64},    {MILLRACE_I32, MILLRACE_U64},
    {MILLRACE_I32, MILLRACE_U32},  {MILLRACE_BOOL32, MILLRACE_I64}, {MILLRACE_F16, MILLRACE_F16},
    {MILLRACE_BOOL, MILLRACE_F32}, {MILLRACE_BOOL, MILLRACE_I16}};

TEST(cast_rounds_once_saturates_floats_and_wraps_integers_from_and_to_every_dtype)
{
    fixture f = fixture_open();
    millrace_buffer in = new_words(&f, "x", BUFFER_BYTES / 4, 0);
    millrace_buffer result = new_words(&f, "out", BUFFER_BYTES / 4, 0);
    for (size_t i = 0; i < 2 * COUNT_OF(pairs); i++) {
        millrace_array x = millrace_vector(in, pairs[i / 2][i % 2], COUNT);
        millrace_array out = millrace_vector(result, pairs[i / 2][1 - i % 2], COUNT);
        out.offset = 1 + out.dtype % 4;
        x.offset = out.offset + (i % 5 == 4);
        if (can_test_width(&f, x.dtype) && can_test_width(&f, out.dtype))
            check_pair(&f, out, x);
    }
    fixture_close(&f);
}

/* Casts three elements whose bytes are given, and compares the result's bytes. */
static void expect_cast(const fixture *f, millrace_dtype to, const void *wanted, size_t wanted_size,
                        millrace_dtype from, const void *given, size_t given_size)
{
    unsigned char got[BYTES];
    millrace_buffer x = new_words(f, "x", WORDS, 0), out = new_words(f, "out", WORDS, ~0U);
    OK(millrace_buffer_write(x, 0, given, given_size));
    OK(millrace_cast(f->stream, millrace_vector(out, to, 3), millrace_vector(x, from, 3)));
    OK(millrace_buffer_read(out, 0, got, sizeof got));
    ck_assert_msg(memcmp(got, wanted, wanted_size) == 0, "dtype %u to %u", from, to);
    ck_assert_uint_eq(got[wanted_size], 0xff);
}

#define EXPECT_CAST(to, wanted, from, given) \
    expect_cast(&f, MILLRACE_##to, wanted, sizeof(wanted), MILLRACE_##from, given, sizeof(given))

TEST(complex_numbers_are_cast_part_by_part_and_never_to_real_numbers)
{
    const double wide[] = {0.1, -1e300, -0.0, 0, 0, 1e-300};
    const float narrow[] = {0.1F, -INFINITY, -0.0F, 0, 0, 0};
    const double widened[] = {0.1F, -INFINITY, -0.0, 0, 0, 0}, whole[] = {-7, 0, 0, 0, 9, 0};
    const float reals[] = {-1.5F, 0, 3}, from_reals[] = {-1.5F, 0, 0, 0, 3, 0};
    const int32_t integers[] = {-7, 0, 9}, truths[] = {1, 0, 1};
    const float one_part[] = {0, NAN, -0.0F, -0.0F, 2, 0};
    fixture f = fixture_open();
    EXPECT_CAST(C64, narrow, C128, wide);
    EXPECT_CAST(C128, widened, C64, narrow);
    EXPECT_CAST(C64, from_reals, F32, reals);
    EXPECT_CAST(C128, whole, I32, integers);
    EXPECT_CAST(BOOL32, truths, C128, wide);
    EXPECT_CAST(BOOL32, truths, C64, one_part);
    FAILS(millrace_cast(f.stream, millrace_vector(new_words(&f, "out", WORDS, 0), MILLRACE_F32, 3),
                        millrace_vector(new_words(&f, "x", WORDS, 0), MILLRACE_C64, 3)),
          MILLRACE_ERROR_INVALID_ARGUMENT,
          "`out` (f32 [3]) does not fit `x` (c64 [3]): it would lose the imaginary parts; take "
          "real()");
    fixture_close(&f);
}

TEST(cast_works_in_place_only_between_dtypes_of_one_size)
{
    fixture f = fixture_open();
    millrace_buffer buffer = new_words(&f, "both", 270001, 3);
    millrace_array x = millrace_vector(buffer, MILLRACE_I32, 270001);
    OK(millrace_cast(f.stream, millrace_vector(buffer, MILLRACE_F32, 270001), x));
    EXPECT_WORDS(buffer, 0x40400000);
    FAILS(millrace_cast(f.stream, millrace_vector(buffer, MILLRACE_U8, 270001), x),
          MILLRACE_ERROR_INVALID_ARGUMENT, "`out` (u8 [270001]) overlaps `x` (i32 [270001])");
    fixture_close(&f);
}
