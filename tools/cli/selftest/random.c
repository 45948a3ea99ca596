/* Checks each random number against the same generator on the host. */
#include "tools/cli/selftest/tensor.h"

#include <math.h>

#define SEED UINT64_C(0x0123456789abcdef)
/* The block number's low word overflows within the array, which also starts within a block. */
#define COUNTER ((UINT64_C(1) << 34) - 1001)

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

/* Each of these two draws the numbers from `start` on. If `counter` is not NULL, the call finds
 * that position there. */
typedef void drawing(trial *t, uint64_t start, const tensor *counter);

static void draw_uniform(trial *t, uint64_t start, const tensor *counter)
{
    bool is_float = dtype_is_float(t->dtype);
    double low = t->dtype == MILLRACE_U32 ? 0 : -2, width = is_float ? 4 : 0x1p30;
    /* A number that would round up to the end of the range becomes the one before it. */
    double last = t->dtype == MILLRACE_F16    ? 2 - 0x1p-10
                  : t->dtype == MILLRACE_BF16 ? 2 - 0x1p-7
                                              : 2;
    tensor *out = tensor_blank(t, t->dtype, t->sample->size);
    must(t, counter ? millrace_random_uniform_next(t->streams[0], out->array, SEED, counter->array,
                                                   low, low + width)
                    : millrace_random_uniform(t->streams[0], out->array, SEED, start, low,
                                              low + width));
    for (size_t i = 0; i < out->count; i++) {
        double value = low + width * fraction_at(t->dtype, start + i);
        tensor_expect(t, out, i, is_float ? fmin(value, last) : floor(value),
                      roundings(t, 2) * width);
    }
}

static void draw_normal(trial *t, uint64_t start, const tensor *counter)
{
    const double mean = 1, deviation = 2;
    tensor *out = tensor_blank(t, t->dtype, t->sample->size);
    must(t, counter
                ? millrace_random_normal_next(t->streams[0], out->array, SEED, counter->array, mean,
                                              deviation)
                : millrace_random_normal(t->streams[0], out->array, SEED, start, mean, deviation));
    for (size_t i = 0; i < out->count; i++) {
        uint64_t position = start + i, pair = position - position % 2;
        double radius = deviation * sqrt(-2 * log(1 - fraction_at(t->dtype, pair)));
        double angle = TWO_PI * fraction_at(t->dtype, pair + 1);
        tensor_expect(t, out, i, mean + radius * (position % 2 ? sin(angle) : cos(angle)),
                      roundings(t, 32) * (mean + radius));
    }
}

static void draw_twice_from_the_device(trial *t, drawing *draw)
{
    uint64_t count = t->sample->size[0];
    tensor *counter = tensor_random(t, MILLRACE_U64, SHAPE(1));
    counter->values[0] = COUNTER;
    tensor_send(t, counter);
    draw(t, COUNTER, counter);
    draw(t, COUNTER + count, counter);
    tensor_expect(t, counter, 0, (double)(COUNTER + 2 * count), 0);
}

static void check_uniform(trial *t)
{
    draw_uniform(t, COUNTER, NULL);
}

static void check_normal(trial *t)
{
    draw_normal(t, COUNTER, NULL);
}

static void check_uniform_next(trial *t)
{
    draw_twice_from_the_device(t, draw_uniform);
}

static void check_normal_next(trial *t)
{
    draw_twice_from_the_device(t, draw_normal);
}

static const sample uniform_samples[] = {{"a vector", {5003}, .dtypes = ARITHMETIC}, {0}};
static const sample normal_samples[] = {{"a vector", {5003}, .dtypes = FLOATS}, {0}};
static const sample next_samples[] = {{"two vectors", {5003}, .dtypes = F32 | F64 | BF16}, {0}};

const family random_families[] = {
    {"random_uniform", check_uniform, .samples = uniform_samples},
    {"random_normal", check_normal, .samples = normal_samples},
    {"random_uniform_next", check_uniform_next, .samples = next_samples},
    {"random_normal_next", check_normal_next, .samples = next_samples},
    {0},
};
