/* Checks each random number against the same generator on the host. */
#include "tools/cli/selftest/tensor.h"

#include <math.h>

#define SEED UINT64_C(0x0123456789abcdef)
/* The block number's low word overflows within the array, which also starts within a block. */
#define COUNTER ((UINT64_C(1) << 34) - 1001)
#define TWO_PI 6.283185307179586

/* Gives a block of Philox-4x32-10. */
static void philox(uint64_t block, uint32_t words[4])
{
    uint32_t key[2] = {(uint32_t)SEED, (uint32_t)(SEED >> 32)};
    words[0] = (uint32_t)block;
    words[1] = (uint32_t)(block >> 32);
    words[2] = words[3] = 0;
    for (int round = 0; round < 10; round++) {
        uint64_t first = UINT64_C(0xd2511f53) * words[0], second = UINT64_C(0xcd9e8d57) * words[2];
        words[0] = (uint32_t)(second >> 32) ^ words[1] ^ key[0];
        words[1] = (uint32_t)second;
        words[2] = (uint32_t)(first >> 32) ^ words[3] ^ key[1];
        words[3] = (uint32_t)first;
        key[0] += 0x9e3779b9;
        key[1] += 0xbb67ae85;
    }
}

/* Returns the number from 0 up to 1 at a position, with as many bits as the dtype takes. */
static double fraction_at(millrace_dtype dtype, uint64_t position)
{
    uint32_t words[4];
    philox(position / (dtype == MILLRACE_F64 ? 2 : 4), words);
    if (dtype == MILLRACE_F64)
        return words[position % 2 * 2 + 1] * 0x1p-32 + (words[position % 2 * 2] >> 11) * 0x1p-53;
    uint32_t word = words[position % 4];
    return dtype_is_float(dtype) ? (word >> 8) * 0x1p-24 : word * 0x1p-32;
}

static void check_uniform(trial *t)
{
    bool is_float = dtype_is_float(t->dtype);
    double low = t->dtype == MILLRACE_U32 ? 0 : -2, width = is_float ? 4 : 0x1p30;
    /* A number that would round up to the end of the range becomes the one before it. */
    double last = t->dtype == MILLRACE_F16    ? 2 - 0x1p-10
                  : t->dtype == MILLRACE_BF16 ? 2 - 0x1p-7
                                              : 2;
    tensor *out = tensor_blank(t, t->dtype, t->sample->size);
    must(t, millrace_random_uniform(t->streams[0], out->array, SEED, COUNTER, low, low + width));
    for (size_t i = 0; i < out->count; i++) {
        double value = low + width * fraction_at(t->dtype, COUNTER + i);
        tensor_expect(t, out, i, is_float ? fmin(value, last) : floor(value),
                      roundings(t, 2) * width);
    }
}

static void check_normal(trial *t)
{
    const double mean = 1, deviation = 2;
    tensor *out = tensor_blank(t, t->dtype, t->sample->size);
    must(t, millrace_random_normal(t->streams[0], out->array, SEED, COUNTER, mean, deviation));
    for (size_t i = 0; i < out->count; i++) {
        uint64_t position = COUNTER + i, pair = position - position % 2;
        double radius = deviation * sqrt(-2 * log(1 - fraction_at(t->dtype, pair)));
        double angle = TWO_PI * fraction_at(t->dtype, pair + 1);
        tensor_expect(t, out, i, mean + radius * (position % 2 ? sin(angle) : cos(angle)),
                      roundings(t, 32) * (mean + radius));
    }
}

static const sample uniform_samples[] = {{"a vector", {5003}, .dtypes = ARITHMETIC}, {0}};
static const sample normal_samples[] = {{"a vector", {5003}, .dtypes = FLOATS}, {0}};

const family random_families[] = {
    {"random_uniform", check_uniform, .samples = uniform_samples},
    {"random_normal", check_normal, .samples = normal_samples},
    {0},
};
