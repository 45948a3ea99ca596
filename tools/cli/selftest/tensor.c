/* Makes the arrays of the numeric checks, and compares their results. */
#include "tools/cli/selftest/tensor.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

enum {
    GUARD_ELEMENTS = 8, /* after each array, where a stray vector store would land */
    BLANK_BYTE = 0x7b   /* Repeated, it makes a large finite number of every dtype. */
};

/* Rounds a float and wraps an integer. */
static void store(millrace_dtype dtype, double value, void *element)
{
    number exact = number_from_double(value);
    if (!dtype_is_float(dtype))
        dtype_store_bits(dtype, number_bits(exact), element);
    else if (!dtype_store(dtype, exact, element))
        dtype_store(dtype, number_from_double(copysign(INFINITY, value)), element);
}

static double as_stored(millrace_dtype dtype, double value)
{
    /* The largest 64-bit integers are not doubles, and their nearest doubles must not wrap. */
    if (dtype_size(dtype) == 8)
        return value;
    char element[LARGEST_ELEMENT];
    store(dtype, value, element);
    return dtype_load(dtype, element).real;
}

static tensor *new_tensor(trial *t, millrace_dtype dtype, const uint32_t *shape)
{
    tensor *x = trial_memory(t, 1, sizeof *x);
    x->array = (millrace_array){.dtype = dtype, .offset = t->sample->flags & OFF_ALIGNMENT ? 1 : 0};
    for (x->count = 1; *shape; shape++) {
        x->array.shape[x->array.rank++] = *shape;
        x->count *= *shape;
    }
    return x;
}

static size_t buffer_size(const tensor *x)
{
    return ((size_t)x->array.offset + x->count + GUARD_ELEMENTS) * dtype_size(x->array.dtype);
}

tensor *tensor_random(trial *t, millrace_dtype dtype, const uint32_t *shape)
{
    tensor *x = new_tensor(t, dtype, shape);
    x->values = trial_memory(t, x->count, sizeof *x->values);
    for (size_t i = 0; i < x->count; i++) {
        double value = 0.5 + draw_fraction(t) / 2;
        if (!dtype_is_float(dtype))
            value = floor(value * 32768);
        else if (t->sample->flags & EXACT_SUMS)
            value = floor(value * 8) / 8;
        x->values[i] = dtype != MILLRACE_U32 && draw_bits(t) & 1 ? -value : value;
    }
    return x;
}

tensor *tensor_blank(trial *t, millrace_dtype dtype, const uint32_t *shape)
{
    tensor *x = new_tensor(t, dtype, shape);
    tensor_send(t, x);
    return x;
}

void tensor_spoil(trial *t, tensor *x, size_t length, size_t stride)
{
    static const double planted[] = {NAN, INFINITY, -INFINITY, INFINITY, -INFINITY};
    for (size_t line = 0; t->non_finite && line < 5 && line < x->count / length; line++) {
        double *first = x->values + line / stride * length * stride + line % stride;
        size_t at = draw_below(t, length);
        for (size_t i = 0; i < length; i++)
            if (line == 4 || (line == 3 && i == (at + length / 2) % length))
                first[i * stride] = -INFINITY;
        first[at * stride] = planted[line];
    }
}

millrace_array tensor_send(trial *t, tensor *x)
{
    if (x->array.buffer.id)
        return x->array;
    millrace_dtype dtype = x->array.dtype;
    char *bytes = trial_memory(t, buffer_size(x), 1);
    memset(bytes, BLANK_BYTE, buffer_size(x));
    for (size_t i = 0; x->values && i < x->count; i++) {
        char *element = bytes + ((size_t)x->array.offset + i) * dtype_size(dtype);
        store(dtype, x->values[i], element);
        x->values[i] = dtype_load(dtype, element).real;
    }
    x->array.buffer =
        trial_buffer(t, MILLRACE_DESC(millrace_buffer_desc, .size = buffer_size(x), .data = bytes));
    return x->array;
}

millrace_view tensor_view(trial *t, tensor *x)
{
    return millrace_view_of(tensor_send(t, x));
}

const double *tensor_results(trial *t, tensor *x)
{
    if (x->results)
        return x->results;
    size_t size = dtype_size(x->array.dtype), before = (size_t)x->array.offset * size;
    char *bytes = trial_memory(t, buffer_size(x), 1), blank[GUARD_ELEMENTS * LARGEST_ELEMENT];
    must(t, millrace_buffer_read(x->array.buffer, 0, bytes, buffer_size(x)));
    memset(blank, BLANK_BYTE, sizeof blank);
    expect_bytes(t, "before the output", bytes, blank, before);
    expect_bytes(t, "after the output", bytes + before + x->count * size, blank,
                 GUARD_ELEMENTS * size);
    x->results = trial_memory(t, x->count, sizeof *x->results);
    for (size_t i = 0; i < x->count; i++)
        x->results[i] = dtype_load(x->array.dtype, bytes + before + i * size).real;
    return x->results;
}

static bool is_close(millrace_dtype dtype, double got, double expected, double error)
{
    if (!isfinite(expected))
        return isnan(expected) ? isnan(got) : got == expected;
    if (!dtype_is_float(dtype) || error == 0)
        return got == as_stored(dtype, expected);
    if (fabs(got - expected) <= error)
        return true;
    /* Vulkan lets a device flush a subnormal f16 that it has computed. */
    if (dtype == MILLRACE_F16 && got == 0 && fabs(expected) - error < 0x1p-14)
        return true;
    return got >= as_stored(dtype, expected - error) && got <= as_stored(dtype, expected + error);
}

void tensor_expect(trial *t, tensor *x, size_t index, double expected, double error)
{
    millrace_dtype dtype = x->array.dtype;
    double got = tensor_results(t, x)[index];
    if (!is_close(dtype, got, expected, error))
        trial_fail(t, EXIT_UNMET, "%s element %" PRIu64 " of %" PRIu64 ": expected %s, got %s",
                   dtype_describe(dtype)->name, (uint64_t)index, (uint64_t)x->count,
                   dtype_format(dtype, number_from_double(as_stored(dtype, expected))).text,
                   dtype_format(dtype, number_from_double(got)).text);
}

void tensor_expect_values(trial *t, tensor *x)
{
    for (size_t i = 0; i < x->count; i++)
        tensor_expect(t, x, i, x->values[i], 0);
}

double roundings(const trial *t, double count)
{
    return count * (t->dtype == MILLRACE_F64 ? 0x1p-52 : 0x1p-23);
}

millrace_dtype output_dtype(const trial *t)
{
    return t->sample->flags & WIDE_OUTPUT ? MILLRACE_F32 : t->dtype;
}
