/* Makes and reads the views of signals.h, and transforms their points on the host. */
#include "tests/kernels/signals.h"

#include "runtime/base/dtype.h"

#include <math.h>
#include <stdlib.h>

enum {
    GUARD = 6 /* elements before and after a view */
};

static bool is_complex(uint32_t dtype)
{
    return dtype == MILLRACE_C64 || dtype == MILLRACE_C128;
}

static bool is_double(uint32_t dtype)
{
    return dtype == MILLRACE_F64 || dtype == MILLRACE_C128;
}

static long double number_at(const signal_view *s, size_t i)
{
    return is_double(s->view.dtype) ? ((double *)s->bytes)[i] : ((float *)s->bytes)[i];
}

static void set_number(signal_view *s, size_t i, long double value)
{
    if (is_double(s->view.dtype))
        ((double *)s->bytes)[i] = (double)value;
    else
        ((float *)s->bytes)[i] = (float)value;
}

static size_t place_of(const millrace_view *view, size_t index)
{
    int64_t place = (int64_t)view->offset;
    for (uint32_t axis = view->rank; axis-- > 0; index /= view->shape[axis])
        place += (int64_t)(index % view->shape[axis]) * view->strides[axis];
    return (size_t)place;
}

signal_view signal_random(const fixture *f, millrace_dtype dtype, millrace_array shape,
                          signal_layout layout)
{
    static uint64_t state = 1;
    shape.dtype = dtype;
    shape.offset = GUARD + (layout == LAID_AT_AN_ODD_OFFSET);
    signal_view s = {millrace_view_of(shape), .count = 1};
    bool scatters = layout == LAID_SCATTERED;
    uint64_t stride = scatters ? 2 : 1;
    for (uint32_t i = 0; i < shape.rank; i++) {
        uint32_t axis = layout == LAID_IN_COLUMNS ? i : shape.rank - 1 - i;
        bool is_reversed = scatters && i % 2 == 0;
        s.view.strides[axis] = is_reversed ? -(int64_t)stride : (int64_t)stride;
        s.view.offset += is_reversed ? (shape.shape[axis] - 1) * stride : 0;
        stride = stride * shape.shape[axis] + scatters;
        s.count *= shape.shape[axis];
    }
    s.buffer_size = (shape.offset + stride + GUARD) * dtype_bytes(dtype);
    s.bytes = test_allocate(s.buffer_size);
    for (size_t i = 0; i < s.buffer_size / (is_double(dtype) ? 8 : 4); i++) {
        state = state * UINT64_C(6364136223846793005) + 1;
        set_number(&s, i, (double)(state >> 11) * 0x1p-52 - 1);
    }
    OK(millrace_buffer_create(
        f->device, MILLRACE_DESC(millrace_buffer_desc, .size = s.buffer_size, .data = s.bytes),
        &s.view.buffer));
    return s;
}

void signal_put(signal_view *s, size_t index, point value)
{
    size_t place = place_of(&s->view, index);
    set_number(s, is_complex(s->view.dtype) ? 2 * place : place, value.re);
    if (is_complex(s->view.dtype))
        set_number(s, 2 * place + 1, value.im);
    OK(millrace_buffer_write(s->view.buffer, 0, s->bytes, s->buffer_size));
}

point *signal_points(const signal_view *s)
{
    point *points = test_allocate((s->count + 1) * sizeof *points);
    for (size_t i = 0; i < s->count; i++) {
        size_t place = place_of(&s->view, i);
        points[i] = is_complex(s->view.dtype)
                        ? (point){number_at(s, 2 * place), number_at(s, 2 * place + 1)}
                        : (point){number_at(s, place), 0};
    }
    return points;
}

void signal_get(signal_view *s, bool is_output)
{
    char *found = test_allocate(s->buffer_size);
    OK(millrace_buffer_read(s->view.buffer, 0, found, s->buffer_size));
    size_t bytes = dtype_bytes(s->view.dtype);
    for (size_t i = 0; is_output && i < s->count; i++) {
        size_t at = place_of(&s->view, i) * bytes;
        memcpy((char *)s->bytes + at, found + at, bytes);
    }
    ck_assert_msg(memcmp(found, s->bytes, s->buffer_size) == 0,
                  "a byte outside the output changed");
    free(found);
}

void signal_free(signal_view *s)
{
    OK(millrace_buffer_destroy(s->view.buffer));
    free(s->bytes);
}

/* A transform of `size` points along the middle axis of [outer, x_count, inner], which gives
 * [outer, out_count, inner]. Points past `x_count` are the conjugates of earlier ones. */
typedef struct host_transform {
    size_t outer, x_count, out_count, inner, size;
    long double sign, scale;
} host_transform;

static point *transform_on_host(const host_transform *t, point *x)
{
    size_t n = t->size;
    point *out = test_allocate(t->outer * t->out_count * t->inner * sizeof *out);
    point *roots = test_allocate(2 * n * sizeof *roots), *line = roots + n;
    for (size_t j = 0; j < n; j++) {
        long double angle = t->sign * 2 * acosl(-1) * (long double)j / (long double)n;
        roots[j] = (point){cosl(angle) * t->scale, sinl(angle) * t->scale};
    }
    for (size_t i = 0; i < t->outer * t->inner; i++) {
        size_t outer = i / t->inner, inner = i % t->inner;
        for (size_t j = 0; j < n; j++)
            line[j] = j < t->x_count ? x[(outer * t->x_count + j) * t->inner + inner]
                                     : (point){line[n - j].re, -line[n - j].im};
        for (size_t k = 0; k < t->out_count; k++) {
            point sum = {0, 0};
            for (size_t j = 0, r = 0; j < n; j++, r = r + k < n ? r + k : r + k - n) {
                sum.re += line[j].re * roots[r].re - line[j].im * roots[r].im;
                sum.im += line[j].re * roots[r].im + line[j].im * roots[r].re;
            }
            out[(outer * t->out_count + k) * t->inner + inner] = sum;
        }
    }
    free(roots);
    free(x);
    return out;
}

static host_transform describe(const millrace_view *from, const millrace_view *to, uint32_t axis,
                               const millrace_fft_desc *desc)
{
    bool is_inverse = desc->flags & MILLRACE_FFT_INVERSE;
    host_transform t = {1, from->shape[axis], to->shape[axis], 1, .sign = is_inverse ? 1 : -1};
    t.size = is_complex(to->dtype) ? t.x_count : t.out_count;
    for (uint32_t other = 0; other < from->rank; other++)
        *(other < axis ? &t.outer : &t.inner) *= other == axis ? 1 : from->shape[other];
    uint32_t dividing = is_inverse ? MILLRACE_FFT_NORM_BACKWARD : MILLRACE_FFT_NORM_FORWARD;
    t.scale = powl((long double)t.size, desc->norm == MILLRACE_FFT_NORM_ORTHO ? -0.5
                                        : desc->norm == dividing              ? -1
                                                                              : 0);
    return t;
}

void expect_transform(signal_view *out, const millrace_view *x, point *points,
                      const millrace_fft_desc *desc)
{
    double bound = 0;
    for (size_t i = 0; i < desc->axis_count; i++) {
        uint32_t axis = (uint32_t)(desc->axes[i] + (int32_t)x->rank) % x->rank;
        host_transform t = describe(x, &out->view, axis, desc);
        points = transform_on_host(&t, points);
        bound += 2 * (is_double(x->dtype) ? 0x1p-53 : 0x1p-24) * log2(2.0 * (double)t.size);
    }
    signal_get(out, true);
    point *got = signal_points(out);
    long double error = 0, norm = 0;
    for (size_t i = 0; i < out->count; i++) {
        point wanted = {points[i].re, is_complex(out->view.dtype) ? points[i].im : 0};
        point off = {got[i].re - wanted.re, got[i].im - wanted.im};
        error += off.re * off.re + off.im * off.im;
        norm += wanted.re * wanted.re + wanted.im * wanted.im;
    }
    ck_assert_msg(sqrtl(error / norm) <= bound, "%s to %s, %zu elements: the error is %g, over %g",
                  dtype_name(x->dtype), dtype_name(out->view.dtype), out->count,
                  (double)sqrtl(error / norm), bound);
    free(got);
    free(points);
}
