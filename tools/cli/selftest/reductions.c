/* Checks reduce, dot, scan and histogram. The first three work along the middle one of three axes.
 */
#include "tools/cli/selftest/tensor.h"

#include <math.h>

/* Returns the index of the first element of a line along the middle axis. */
static size_t start_of(const sample *s, size_t line)
{
    return line / s->size[2] * s->size[1] * s->size[2] + line % s->size[2];
}

static tensor *new_input(trial *t)
{
    tensor *x = tensor_random(t, t->dtype, t->sample->size);
    tensor_spoil(t, x, t->sample->size[1], t->sample->size[2]);
    return x;
}

/* Returns the error of a sum of terms of at most 1, which the manual bounds by `bound` u. */
static double sum_error(const trial *t, double bound, size_t terms)
{
    return t->sample->flags & EXACT_SUMS ? 0 : roundings(t, bound) * (double)terms;
}

/* ---- Reduce and dot ------------------------------------------------------------------------- */

static const sample reductions[] = {
    {"sums of short rows", {70, 36, 1}, ARITHMETIC, .variant = MILLRACE_REDUCE_SUM},
    {"sums of long rows", {6, 70001, 1}, F32, MILLRACE_REDUCE_SUM, .flags = EXACT_SUMS},
    {"minima of columns", {2, 300, 37}, F32 | I32, .variant = MILLRACE_REDUCE_MIN},
    {"maxima of rows", {7, 1000, 1}, F32 | F16, .variant = MILLRACE_REDUCE_MAX},
    {"indices of minima", {7, 999, 1}, F32 | BF16, .variant = MILLRACE_REDUCE_ARGMIN},
    {"indices of maxima", {6, 70001, 1}, F32, MILLRACE_REDUCE_ARGMAX, .flags = EXACT_SUMS},
    {"norms of rows", {7, 1000, 1}, F32 | F64, .variant = MILLRACE_REDUCE_NORM},
    {"one long sum", {1, 2000003, 1}, U32, MILLRACE_REDUCE_SUM, .flags = GPU_ONLY},
    {0},
};

/* Returns the index of the first NaN, or else of the first element that no other exceeds. */
static size_t find_extreme(const double *line, size_t length, size_t stride, double sign)
{
    size_t best = 0;
    for (size_t i = 1; i < length && !isnan(line[best * stride]); i++)
        if (!(sign * line[i * stride] <= sign * line[best * stride]))
            best = i;
    return best;
}

static double sum_products(const double *x, const double *y, size_t length, size_t stride)
{
    double sum = 0;
    for (size_t i = 0; i < length; i++)
        sum += x[i * stride] * (y ? y[i * stride] : 1);
    return sum;
}

static void check_reduce(trial *t)
{
    const sample *s = t->sample;
    millrace_reduction kind = s->variant;
    size_t length = s->size[1], stride = s->size[2];
    bool gives_index = kind == MILLRACE_REDUCE_ARGMIN || kind == MILLRACE_REDUCE_ARGMAX;
    double sign = kind == MILLRACE_REDUCE_MIN || kind == MILLRACE_REDUCE_ARGMIN ? -1 : 1;
    tensor *x = new_input(t);
    /* The last line's extreme lies deep within it, also where the other values repeat. */
    if (gives_index)
        x->values[x->count - length / 3] = 2 * sign;
    tensor *out =
        tensor_blank(t, gives_index ? MILLRACE_U32 : t->dtype, SHAPE(s->size[0], s->size[2]));
    must(t, millrace_reduce(t->streams[0], out->array, kind, tensor_send(t, x), 1));
    for (size_t i = 0; i < out->count; i++) {
        const double *line = x->values + start_of(s, i);
        if (kind == MILLRACE_REDUCE_SUM) {
            tensor_expect(t, out, i, sum_products(line, NULL, length, stride),
                          sum_error(t, 80, length));
        } else if (kind == MILLRACE_REDUCE_NORM) {
            double norm = sqrt(sum_products(line, line, length, stride));
            tensor_expect(t, out, i, norm, roundings(t, 80) * norm);
        } else {
            size_t at = find_extreme(line, length, stride, sign);
            tensor_expect(t, out, i, gives_index ? (double)at : line[at * stride], 0);
        }
    }
}

static const sample dots[] = {
    {"rows", {7, 500, 1}, .dtypes = ARITHMETIC},
    {"long rows", {6, 70001, 1}, F32, .flags = EXACT_SUMS | OFF_ALIGNMENT},
    {0},
};

static void check_dot(trial *t)
{
    const sample *s = t->sample;
    tensor *x = new_input(t), *y = tensor_random(t, t->dtype, s->size);
    tensor *out = tensor_blank(t, t->dtype, SHAPE(s->size[0], s->size[2]));
    must(t, millrace_dot(t->streams[0], out->array, tensor_send(t, x), tensor_send(t, y), 1));
    for (size_t i = 0; i < out->count; i++) {
        size_t at = start_of(s, i);
        tensor_expect(t, out, i,
                      sum_products(x->values + at, y->values + at, s->size[1], s->size[2]),
                      sum_error(t, 80, s->size[1]));
    }
}

/* ---- Scan ----------------------------------------------------------------------------------- */

static const sample scans[] = {
    {"rows", {7, 700, 1}, .dtypes = ARITHMETIC},
    {"long rows, exclusive", {4, 50001, 1}, F32, MILLRACE_SCAN_EXCLUSIVE, .flags = EXACT_SUMS},
    {"columns", {2, 300, 37}, .dtypes = F32},
    {"one long row", {1, 2000003, 1}, U32, .flags = GPU_ONLY},
    {0},
};

static void check_scan(trial *t)
{
    const sample *s = t->sample;
    tensor *x = new_input(t), *out = tensor_blank(t, t->dtype, s->size);
    must(t, millrace_scan(t->streams[0], out->array, tensor_send(t, x), 1, s->variant));
    for (size_t line = 0; line < (size_t)s->size[0] * s->size[2]; line++) {
        double sum = 0;
        for (size_t i = 0, at = start_of(s, line); i < s->size[1]; i++, at += s->size[2]) {
            tensor_expect(t, out, at, s->variant ? sum : sum + x->values[at],
                          sum_error(t, s->size[1], i + 1));
            sum += x->values[at];
        }
    }
}

/* ---- Histogram ------------------------------------------------------------------------------ */

/* The variant is the number of bins, which makes their width a power of two. */
static const sample histograms[] = {
    {"24 bins", {50001}, ARITHMETIC, .variant = 24},
    {"6,144 bins", {50001}, F32, .variant = 6144},
    {0},
};

static void check_histogram(trial *t)
{
    uint32_t bins = t->sample->variant;
    double low = 64, high = low + 3072, width = (high - low) / bins;
    tensor *x = tensor_random(t, t->dtype, t->sample->size);
    tensor *out = tensor_blank(t, MILLRACE_U32, SHAPE(bins));
    /* Some values lie outside the range, and many on an edge. */
    for (size_t i = 0; i < x->count; i++)
        x->values[i] = dtype_is_float(t->dtype) && i % 2 ? draw_fraction(t) * 3200
                                                         : (double)draw_below(t, 3200);
    tensor_spoil(t, x, 100, 1);
    must(t, millrace_histogram(t->streams[0], out->array, tensor_send(t, x), low, high));
    double *counts = trial_memory(t, bins, sizeof *counts);
    for (size_t i = 0; i < x->count; i++)
        if (x->values[i] >= low && x->values[i] <= high)
            counts[(size_t)fmin((x->values[i] - low) / width, bins - 1)]++;
    for (size_t i = 0; i < bins; i++)
        tensor_expect(t, out, i, counts[i], 0);
}

const family reduction_families[] = {
    {"reduce", check_reduce, reductions, .takes_non_finite = true},
    {"dot", check_dot, dots, .takes_non_finite = true},
    {"scan", check_scan, scans, .takes_non_finite = true},
    {"histogram", check_histogram, histograms, .takes_non_finite = true},
    {0},
};
