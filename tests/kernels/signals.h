/* Views of real or complex points for the tests of millrace_fft, and a transform on the host that
 * sums the definition in long double. */
#ifndef TESTS_KERNELS_SIGNALS_H
#define TESTS_KERNELS_SIGNALS_H

#include "tests/kernels/arrays.h"

typedef enum signal_layout {
    LAID_IN_ROWS,
    LAID_AT_AN_ODD_OFFSET,
    LAID_IN_COLUMNS, /* the first axis is the fastest */
    LAID_SCATTERED   /* every axis has gaps, and every other one runs backward */
} signal_layout;

typedef struct point {
    long double re, im;
} point;

/* A view in a buffer of its own. The whole buffer holds random numbers, so that those around and
 * between the view's elements serve as guards. */
typedef struct signal_view {
    millrace_view view;
    size_t count, buffer_size;
    void *bytes; /* what the buffer holds, as of the last put or get */
} signal_view;

signal_view signal_random(const fixture *f, millrace_dtype dtype, millrace_array shape,
                          signal_layout layout);

/* Changes the element with this row-major index, on the host and on the device. */
void signal_put(signal_view *s, size_t index, point value);

/* Returns the elements as the host last knew them, in row-major order. The caller frees them. */
point *signal_points(const signal_view *s);

/* Reads the buffer. Only the view's elements may have changed, and those only if `is_output`. */
void signal_get(signal_view *s, bool is_output);
void signal_free(signal_view *s);

/* Reads `out`, and checks it against the transform of `points` within the manual's bound. They are
 * the elements of x before the call, which this frees. `desc` must list its axes. */
void expect_transform(signal_view *out, const millrace_view *x, point *points,
                      const millrace_fft_desc *desc);

#endif
