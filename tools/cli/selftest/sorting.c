/* Checks sort and sort_pairs against qsort. */
#include "tools/cli/selftest/tensor.h"

#include <math.h>
#include <stdlib.h>

typedef struct entry {
    double key;
    int direction;
    uint32_t index;
} entry;

/* NaN is the largest key, and equal keys keep their order. */
static int compare(const void *first, const void *second)
{
    const entry *a = first, *b = second;
    int order = isnan(a->key) || isnan(b->key) ? !!isnan(a->key) - !!isnan(b->key)
                                               : (a->key > b->key) - (a->key < b->key);
    return order ? order * a->direction : (a->index > b->index) - (a->index < b->index);
}

/* Every byte of the keys varies, and a quarter of them repeat an earlier one. */
static tensor *new_keys(trial *t)
{
    tensor *keys = tensor_random(t, t->dtype, t->sample->size);
    for (size_t i = 0; i < keys->count; i++) {
        if (i % 4 == 3)
            keys->values[i] = keys->values[draw_below(t, i)];
        else if (dtype_is_float(t->dtype))
            keys->values[i] = ldexp(keys->values[i], (int)draw_below(t, 24) - 12);
        else
            keys->values[i] = (uint32_t)draw_bits(t);
    }
    tensor_spoil(t, keys, 20, 1);
    return keys;
}

static void check_sorting(trial *t, bool has_values)
{
    const sample *s = t->sample;
    tensor *keys = new_keys(t), *out = tensor_blank(t, t->dtype, s->size);
    tensor *values = tensor_random(t, MILLRACE_U32, s->size);
    entry *sorted = trial_memory(t, keys->count, sizeof *sorted);
    tensor_send(t, keys);
    for (uint32_t i = 0; i < keys->count; i++) {
        sorted[i] = (entry){keys->values[i], s->variant ? -1 : 1, i};
        values->values[i] = i;
    }
    if (has_values)
        must(t, millrace_sort_pairs(t->streams[0], out->array, tensor_send(t, values), keys->array,
                                    tensor_send(t, values), s->variant));
    else
        must(t, millrace_sort(t->streams[0], out->array, keys->array, s->variant));
    qsort(sorted, keys->count, sizeof *sorted, compare);
    for (size_t i = 0; i < keys->count; i++) {
        tensor_expect(t, out, i, sorted[i].key, 0);
        if (has_values)
            tensor_expect(t, values, i, sorted[i].index, 0);
    }
}

static void check_sort(trial *t)
{
    check_sorting(t, false);
}

static void check_sort_pairs(trial *t)
{
    check_sorting(t, true);
}

static const sample key_samples[] = {
    {"one tile", {300}, .dtypes = ARITHMETIC},
    {"many tiles, descending", {20011}, F32, .variant = MILLRACE_SORT_DESCENDING},
    {"the largest tiles", {1500007}, U32, .flags = GPU_ONLY},
    {0},
};
static const sample pair_samples[] = {
    {"one tile, descending", {300}, ARITHMETIC & ~F32, .variant = MILLRACE_SORT_DESCENDING},
    {"many tiles", {20011}, .dtypes = F32},
    {0},
};

const family sort_families[] = {
    {"sort", check_sort, key_samples, .moves_bits = true, .takes_non_finite = true},
    {"sort_pairs", check_sort_pairs, pair_samples, .moves_bits = true, .takes_non_finite = true},
    {0},
};
