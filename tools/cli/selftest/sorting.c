/* Checks the sorting calls against qsort, and search_sorted against counting. */
#include "tools/cli/selftest/tensor.h"

#include <math.h>
#include <stdlib.h>

typedef struct entry {
    double key;
    int direction;
    uint32_t index;
} entry;

/* NaN is the largest key. */
static int compare_keys(double a, double b)
{
    return isnan(a) || isnan(b) ? !!isnan(a) - !!isnan(b) : (a > b) - (a < b);
}

/* Equal keys keep their order. */
static int compare(const void *first, const void *second)
{
    const entry *a = first, *b = second;
    int order = compare_keys(a->key, b->key);
    return order ? order * a->direction : (a->index > b->index) - (a->index < b->index);
}

/* Returns the sorted entries of `length` keys that lie `stride` apart. */
static const entry *sort_line(trial *t, const double *keys, size_t length, size_t stride)
{
    int direction = t->sample->variant & MILLRACE_SORT_DESCENDING ? -1 : 1;
    entry *sorted = trial_memory(t, length, sizeof *sorted);
    for (uint32_t i = 0; i < length; i++)
        sorted[i] = (entry){keys[i * stride], direction, i};
    qsort(sorted, length, sizeof *sorted, compare);
    return sorted;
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
        else if (t->dtype == MILLRACE_I64)
            keys->values[i] = ldexp(floor(draw_fraction(t) * 0x1p53) - 0x1p52, (int)(i % 11));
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
    tensor_send(t, keys);
    for (uint32_t i = 0; i < keys->count; i++)
        values->values[i] = i;
    if (has_values)
        must(t, millrace_sort_pairs(t->streams[0], out->array, tensor_send(t, values), keys->array,
                                    tensor_send(t, values), s->variant));
    else
        must(t, millrace_sort(t->streams[0], out->array, keys->array, s->variant));
    const entry *sorted = sort_line(t, keys->values, keys->count, 1);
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

enum {
    DOWN_COLUMNS = MILLRACE_SORT_DESCENDING << 1 /* in a variant, beside that flag */
};

static void check_lines(trial *t, bool gives_indices)
{
    const sample *s = t->sample;
    int32_t axis = s->variant & DOWN_COLUMNS ? 0 : 1;
    size_t length = s->size[axis], stride = axis == 0 ? s->size[1] : 1;
    tensor *keys = new_keys(t);
    tensor *out = tensor_random(t, gives_indices ? MILLRACE_I32 : t->dtype, s->size);
    must(t, (gives_indices ? millrace_argsort : millrace_sort_axis)(
                t->streams[0], tensor_view(t, out), tensor_view(t, keys), axis,
                s->variant & MILLRACE_SORT_DESCENDING));
    for (size_t line = 0; line < keys->count / length; line++) {
        size_t first = axis == 0 ? line : line * length;
        const entry *sorted = sort_line(t, keys->values + first, length, stride);
        for (size_t i = 0; i < length; i++)
            out->values[first + i * stride] = gives_indices ? sorted[i].index : sorted[i].key;
    }
    tensor_expect_values(t, out);
}

static void check_sort_axis(trial *t)
{
    check_lines(t, false);
}

static void check_argsort(trial *t)
{
    check_lines(t, true);
}

/* Half of the values are among the keys. */
static void check_search_sorted(trial *t)
{
    const sample *s = t->sample;
    tensor *keys = new_keys(t), *values = new_keys(t), *sorted = new_keys(t);
    tensor *out = tensor_blank(t, MILLRACE_U32, s->size);
    tensor_send(t, keys);
    const entry *entries = sort_line(t, keys->values, keys->count, 1);
    for (size_t i = 0; i < keys->count; i++) {
        sorted->values[i] = entries[i].key;
        values->values[i] = (i % 2 ? keys : values)->values[i];
    }
    must(t, millrace_search_sorted(t->streams[0], tensor_view(t, out), tensor_view(t, sorted),
                                   tensor_view(t, values), 0));
    for (size_t i = 0; i < out->count; i++) {
        size_t less = 0;
        while (less < out->count && compare_keys(sorted->values[less], values->values[i]) < 0)
            less++;
        tensor_expect(t, out, i, (double)less, 0);
    }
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
static const sample line_samples[] = {
    {"short rows", {90, 37}, .dtypes = F32 | BF16 | I64},
    {"long columns, descending",
     {7001, 3},
     F32,
     .variant = DOWN_COLUMNS | MILLRACE_SORT_DESCENDING},
    {0},
};
static const sample searches[] = {{"a vector", {1501}, .dtypes = F32 | F64 | BF16 | I64}, {0}};

const family sort_families[] = {
    {"sort", check_sort, key_samples, .moves_bits = true, .takes_non_finite = true},
    {"sort_pairs", check_sort_pairs, pair_samples, .moves_bits = true, .takes_non_finite = true},
    {"sort_axis", check_sort_axis, line_samples, .takes_non_finite = true},
    {"argsort", check_argsort, line_samples, .takes_non_finite = true},
    {"search_sorted", check_search_sorted, searches, .moves_bits = true, .takes_non_finite = true},
    {0},
};
