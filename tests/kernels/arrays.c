/* The 16-bit formats are converted by arithmetic on doubles, which shares nothing with the kernels'
 * work on bits. */
#include "tests/kernels/arrays.h"

#include <math.h>
#include <stdlib.h>

enum {
    GUARD_BYTE = 0xff, /* NaN in every float dtype, so a stray read shows too */
    GUARD_SIZE = 64
};

typedef struct narrow_format {
    int fraction_bits, bias;
} narrow_format;

static narrow_format format_of(millrace_dtype dtype)
{
    return dtype == MILLRACE_F16 ? (narrow_format){10, 15} : (narrow_format){7, 127};
}

static size_t size_of(millrace_dtype dtype)
{
    return dtype == MILLRACE_F64 ? 8 : dtype == MILLRACE_F16 || dtype == MILLRACE_BF16 ? 2 : 4;
}

bool can_test_dtype(const fixture *f, millrace_dtype dtype)
{
    if (dtype == MILLRACE_F64)
        return can_test_case(f, "f64", "shaderFloat64");
    if (dtype == MILLRACE_F16 || dtype == MILLRACE_BF16)
        return can_test_case(f, dtype == MILLRACE_F16 ? "f16" : "bf16", "storageBuffer16BitAccess");
    return true;
}

fixture open_small_gpu(small_gpu which)
{
    test_needs_staged_path();
    if (which == GPU_ON_MOLTENVK || which == GPU_OF_RASPBERRY_PI)
        spy_fake_profile(which == GPU_ON_MOLTENVK ? "moltenvk" : "raspberry-pi");
    else
        pose_as_a_gpu();
    if (which == GPU_OF_INTEL)
        spy_fake_vendor(0x8086);
    if (which == GPU_WITH_SUBGROUPS_OF_4)
        setenv("LP_NATIVE_VECTOR_WIDTH", "128", 1);
    fixture f = fixture_open();
    if (which == GPU_WITH_SUBGROUPS_OF_4 && f.info.subgroup_size != 4) {
        fixture_close(&f);
        test_skip("the driver has no subgroups of 4");
    }
    return f;
}

bool is_integer(millrace_dtype dtype)
{
    return dtype == MILLRACE_I32 || dtype == MILLRACE_U32;
}

double unit_roundoff(millrace_dtype dtype)
{
    if (size_of(dtype) == 2)
        return ldexp(1, -format_of(dtype).fraction_bits - 1);
    return is_integer(dtype) ? 0 : dtype == MILLRACE_F64 ? 0x1p-53 : 0x1p-24;
}

static uint16_t narrow_bits(narrow_format format, double value)
{
    unsigned infinity = (2U * format.bias + 1) << format.fraction_bits;
    unsigned sign = signbit(value) ? 0x8000 : 0;
    if (!isfinite(value))
        return (uint16_t)(sign | infinity | (isnan(value) ? 1U << (format.fraction_bits - 1) : 0));
    int exponent = value == 0 || ilogb(value) < 1 - format.bias ? 1 - format.bias : ilogb(value);
    double steps = nearbyint(ldexp(fabs(value), format.fraction_bits - exponent));
    double bits = ldexp(exponent + format.bias - 1, format.fraction_bits) + steps;
    return (uint16_t)(sign | (unsigned)fmin(bits, infinity));
}

static double narrow_value(narrow_format format, uint16_t bits)
{
    int one = 1 << format.fraction_bits, field = (bits & 0x7fff) / one, fraction = bits % one;
    double magnitude = ldexp(field ? one + fraction : fraction,
                             (field ? field : 1) - format.bias - format.fraction_bits);
    if (field == 2 * format.bias + 1)
        magnitude = fraction ? NAN : INFINITY;
    return bits & 0x8000 ? -magnitude : magnitude;
}

typedef union element {
    double f64;
    float f32;
    int32_t i32;
    uint32_t u32;
    uint16_t narrow;
} element;

static element encode(millrace_dtype dtype, double value)
{
    if (size_of(dtype) == 2)
        return (element){.narrow = narrow_bits(format_of(dtype), value)};
    if (is_integer(dtype))
        return (element){.u32 = (uint32_t)(int64_t)floor(value)};
    return dtype == MILLRACE_F64 ? (element){.f64 = value} : (element){.f32 = (float)value};
}

static double decode(millrace_dtype dtype, element e)
{
    if (size_of(dtype) == 2)
        return narrow_value(format_of(dtype), e.narrow);
    if (is_integer(dtype))
        return dtype == MILLRACE_I32 ? (double)e.i32 : (double)e.u32;
    return dtype == MILLRACE_F64 ? e.f64 : e.f32;
}

double round_to(millrace_dtype dtype, double value)
{
    return decode(dtype, encode(dtype, value));
}

static size_t buffer_size(const test_array *a)
{
    return (a->array.offset + a->count) * size_of(a->array.dtype) + GUARD_SIZE;
}

test_array array_random(const fixture *f, millrace_dtype dtype, millrace_array shape,
                        uint64_t offset, double low, double high)
{
    static uint64_t state = 1;
    test_array a = {shape, 1, NULL};
    a.array.dtype = dtype;
    a.array.offset = offset;
    for (uint32_t axis = 0; axis < shape.rank; axis++)
        a.count *= shape.shape[axis];
    a.values = test_allocate(a.count * sizeof *a.values);
    for (size_t i = 0; i < a.count; i++) {
        state = state * UINT64_C(6364136223846793005) + UINT64_C(1442695040888963407);
        a.values[i] = low + (high - low) * ldexp((double)(state >> 11), -53);
    }
    OK(millrace_buffer_create(
        f->device, MILLRACE_DESC(millrace_buffer_desc, .size = buffer_size(&a)), &a.array.buffer));
    array_put(&a);
    return a;
}

void array_put(test_array *a)
{
    size_t size = size_of(a->array.dtype);
    unsigned char *bytes = memset(test_allocate(buffer_size(a)), GUARD_BYTE, buffer_size(a));
    for (size_t i = 0; i < a->count; i++) {
        element e = encode(a->array.dtype, a->values[i]);
        memcpy(bytes + (a->array.offset + i) * size, &e, size);
        a->values[i] = decode(a->array.dtype, e);
    }
    OK(millrace_buffer_write(a->array.buffer, 0, bytes, buffer_size(a)));
    free(bytes);
}

void array_get(test_array *a)
{
    size_t size = size_of(a->array.dtype), begin = a->array.offset * size;
    unsigned char *bytes = test_allocate(buffer_size(a));
    OK(millrace_buffer_read(a->array.buffer, 0, bytes, buffer_size(a)));
    for (size_t i = 0; i < a->count; i++) {
        element e = {0};
        memcpy(&e, bytes + begin + i * size, size);
        a->values[i] = decode(a->array.dtype, e);
    }
    memset(bytes + begin, GUARD_BYTE, a->count * size);
    for (size_t i = 0; i < buffer_size(a); i++) {
        if (bytes[i] != GUARD_BYTE)
            ck_abort_msg("byte %zu, outside the array that starts at %zu, was written", i, begin);
    }
    free(bytes);
}

void array_free(test_array *a)
{
    OK(millrace_buffer_destroy(a->array.buffer));
    free(a->values);
    a->values = NULL;
}

void expect_near(double got, double wanted, double bound, const char *what, size_t index)
{
    if (got == wanted || (isnan(got) && isnan(wanted)) ||
        (isfinite(wanted) && fabs(got - wanted) <= bound))
        return;
    ck_abort_msg("%s: element %zu is %.17g, not %.17g within %.3g", what, index, got, wanted,
                 bound);
}
