/* Checks softmax, layer norm and RMS norm. */
#include "tools/cli/selftest/tensor.h"

#include <math.h>

#define EPSILON 0x1p-10

/* A long row does not fit in a workgroup's registers on any device. */
static const sample samples[] = {
    {"short rows", {37, 24}, .dtypes = FLOATS},
    {"rows for a whole workgroup", {7, 2001}, F32, .flags = GPU_ONLY | OFF_ALIGNMENT},
    {"long rows", {6, 40000}, .dtypes = F32},
    {0},
};

static tensor *new_rows(trial *t, double scale, double shift)
{
    tensor *x = tensor_random(t, t->dtype, t->sample->size);
    for (size_t i = 0; i < x->count; i++)
        x->values[i] = x->values[i] * scale + shift;
    tensor_spoil(t, x, t->sample->size[1], 1);
    tensor_send(t, x);
    return x;
}

static void check_softmax(trial *t)
{
    /* The exponentials of these values overflow f32 unless the maximum is taken off first. */
    tensor *x = new_rows(t, 3, 100), *out = tensor_blank(t, t->dtype, t->sample->size);
    size_t length = t->sample->size[1];
    must(t, millrace_softmax(t->streams[0], out->array, x->array));
    for (size_t first = 0; first < x->count; first += length) {
        const double *row = x->values + first;
        double most = -INFINITY, sum = 0;
        for (size_t i = 0; i < length; i++)
            most = fmax(most, row[i]);
        for (size_t i = 0; i < length; i++)
            sum += exp(row[i] - most);
        for (size_t i = 0; i < length; i++) {
            double share = exp(row[i] - most) / sum;
            tensor_expect(t, out, first + i, share, roundings(t, 64) * share);
        }
    }
}

static void check_norm(trial *t, bool centres)
{
    uint32_t length = t->sample->size[1];
    tensor *x = new_rows(t, 2, 1), *out = tensor_blank(t, t->dtype, t->sample->size);
    tensor *weight = tensor_random(t, t->dtype, SHAPE(length));
    tensor *bias = tensor_random(t, t->dtype, SHAPE(length));
    millrace_array weights = tensor_send(t, weight), biases = tensor_send(t, bias);
    if (centres)
        must(t,
             millrace_layer_norm(t->streams[0], out->array, x->array, &weights, &biases, EPSILON));
    else
        must(t, millrace_rms_norm(t->streams[0], out->array, x->array, &weights, EPSILON));
    for (size_t first = 0; first < x->count; first += length) {
        const double *row = x->values + first;
        double mean = 0, variance = 0;
        for (size_t i = 0; centres && i < length; i++)
            mean += row[i] / length;
        for (size_t i = 0; i < length; i++)
            variance += (row[i] - mean) * (row[i] - mean) / length;
        for (size_t i = 0; i < length; i++) {
            double value = (row[i] - mean) / sqrt(variance + EPSILON) * weight->values[i] +
                           (centres ? bias->values[i] : 0);
            tensor_expect(t, out, first + i, value, roundings(t, 64) * (1 + fabs(value)));
        }
    }
}

static void check_layer_norm(trial *t)
{
    check_norm(t, true);
}

static void check_rms_norm(trial *t)
{
    check_norm(t, false);
}

const family row_families[] = {
    {"softmax", check_softmax, samples, .takes_non_finite = true},
    {"layer_norm", check_layer_norm, samples, .takes_non_finite = true},
    {"rms_norm", check_rms_norm, samples, .takes_non_finite = true},
    {0},
};
