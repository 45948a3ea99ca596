/* Checks fft against a plain recursive transform, and then its inverse against the input. */
#include "tools/cli/selftest/tensor.h"

#include <math.h>
#include <string.h>

typedef struct point {
    double real, imaginary;
} point;

/* Transforms `count` points that lie `step` apart. Every `spacing`th of `roots` is a power of
 * the root of 1 for that count.
 */
static void transform(point *out, const point *x, size_t count, size_t step, const point *roots,
                      size_t spacing, point *spare)
{
    if (count == 1) {
        *out = *x;
        return;
    }
    size_t radix = 2;
    while (count % radix != 0)
        radix++;
    size_t part = count / radix;
    for (size_t i = 0; i < radix; i++)
        transform(out + i * part, x + i * step, part, step * radix, roots, spacing * radix, spare);
    for (size_t k = 0; k < count; k++) {
        spare[k] = (point){0};
        for (size_t i = 0; i < radix; i++) {
            point a = out[i * part + k % part], root = roots[i * k % count * spacing];
            spare[k].real += a.real * root.real - a.imaginary * root.imaginary;
            spare[k].imaginary += a.real * root.imaginary + a.imaginary * root.real;
        }
    }
    memcpy(out, spare, count * sizeof *out);
}

/* Transforms, in place, the rows of a matrix if `step` is 1, and otherwise its columns. */
static void transform_lines(trial *t, point *all, size_t lines, size_t length, size_t step)
{
    point *roots = trial_memory(t, 3 * length, sizeof *roots), *line = roots + length;
    for (size_t i = 0; i < length; i++) {
        double angle = TWO_PI * (double)i / (double)length;
        roots[i] = (point){cos(angle), -sin(angle)};
    }
    for (size_t nth = 0; nth < lines; nth++) {
        point *first = all + (step == 1 ? nth * length : nth);
        transform(line, first, length, step, roots, 1, line + length);
        for (size_t i = 0; i < length; i++)
            first[i * step] = line[i];
    }
}

/* A sample's variant is a set of these. */
enum {
    REAL = 1 << 0,
    BOTH_AXES = 1 << 1
};

/* The sizes are the rows and the columns. */
static const sample transforms[] = {
    {"a power of two", {21, 256}, .dtypes = F32 | F64},
    {"a prime", {9, 101}, .dtypes = F32 | F64},
    {"real, along both axes", {48, 70}, F32, .variant = REAL | BOTH_AXES},
    {"several passes", {2, 65536}, .dtypes = F32},
    {"the largest workgroups", {5, 4096}, F32 | F64, .flags = GPU_ONLY},
    {"a prime of several passes", {1, 5003}, F32, .flags = GPU_ONLY},
    {0},
};

/* Returns the view of a tensor whose last axis has a real part, and perhaps an imaginary one. */
static millrace_view view_of_points(trial *t, tensor *x)
{
    millrace_array array = tensor_send(t, x);
    if (array.shape[--array.rank] == 2)
        array.dtype = array.dtype == MILLRACE_F32 ? MILLRACE_C64 : MILLRACE_C128;
    return millrace_view_of(array);
}

static void check_fft(trial *t)
{
    const sample *s = t->sample;
    bool is_real = s->variant & REAL, has_both = s->variant & BOTH_AXES;
    uint32_t rows = s->size[0], columns = s->size[1], kept = is_real ? columns / 2 + 1 : columns;
    tensor *x = tensor_random(t, t->dtype, SHAPE(rows, columns, is_real ? 1 : 2));
    tensor *back = tensor_blank(t, t->dtype, SHAPE(rows, columns, is_real ? 1 : 2));
    tensor *out = tensor_blank(t, t->dtype, SHAPE(rows, kept, 2));
    static const int32_t both[] = {0, 1};
    millrace_fft_desc desc = {sizeof desc, .axes = both + !has_both, .axis_count = 1 + has_both};
    must(t, millrace_fft(t->streams[0], view_of_points(t, out), view_of_points(t, x), &desc));
    desc.flags = MILLRACE_FFT_INVERSE;
    must(t, millrace_fft(t->streams[0], view_of_points(t, back), view_of_points(t, out), &desc));

    size_t count = (size_t)rows * columns;
    point *expected = trial_memory(t, count, sizeof *expected);
    for (size_t i = 0; i < count; i++)
        expected[i] =
            is_real ? (point){x->values[i], 0} : (point){x->values[2 * i], x->values[2 * i + 1]};
    transform_lines(t, expected, rows, columns, 1);
    if (has_both)
        transform_lines(t, expected, columns, rows, columns);

    /* The error is relative to a typical result, which is the square root of the points. */
    double points = has_both ? (double)count : columns, error = roundings(t, 16 * log2(points));
    for (size_t row = 0, i = 0; row < rows; row++) {
        for (const point *p = expected + row * columns, *end = p + kept; p < end; p++) {
            tensor_expect(t, out, i++, p->real, error * sqrt(points));
            tensor_expect(t, out, i++, p->imaginary, error * sqrt(points));
        }
    }
    for (size_t i = 0; i < back->count; i++)
        tensor_expect(t, back, i, x->values[i], 2 * error);
}

const family fourier_families[] = {{"fft", check_fft, .samples = transforms}, {0}};
