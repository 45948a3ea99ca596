/* Checks gather, scatter, scatter_add, select and nonzero. */
#include "tools/cli/selftest/tensor.h"

/* ---- Gather and scatter --------------------------------------------------------------------- */

typedef enum movement {
    GATHER,
    SCATTER,
    SCATTER_ADD
} movement;

enum {
    STRAY_INDICES = 8 /* on either side of those that are in range */
};

/* The sizes are the rows that are indexed, the rows that move, and the columns of both. */
static const sample moves[] = {
    {"whole rows", {300, 1001, 4}, F32 | F64 | BF16 | I32, .flags = EXACT_SUMS},
    {"single elements", {1500, 6007, 3}, F32, MILLRACE_INDEX_ALONG_AXIS, .flags = EXACT_SUMS},
    {"the largest tiles", {300007, 1500007, 1}, F32, .flags = EXACT_SUMS | GPU_ONLY},
    {0},
};

/* Half of them are negative, a few are out of range, and a quarter are equal. So many equal ones
 * make several workgroups share the updates of one element. */
static tensor *new_indices(trial *t, millrace_dtype dtype, const uint32_t *shape, uint32_t rows)
{
    tensor *indices = tensor_random(t, dtype, shape);
    uint32_t reach = rows + STRAY_INDICES, crowded = rows / 3;
    for (size_t i = 0; i < indices->count; i++)
        indices->values[i] = i % 4 == 1 ? crowded : (double)draw_below(t, 2 * reach) - reach;
    return indices;
}

static void check_movement(trial *t, movement way)
{
    const sample *s = t->sample;
    uint32_t rows = s->size[0], columns = s->size[2];
    bool is_along = s->variant & MILLRACE_INDEX_ALONG_AXIS;
    tensor *indexed = tensor_random(t, t->dtype, SHAPE(rows, columns));
    tensor *moved = tensor_random(t, t->dtype, SHAPE(s->size[1], columns));
    tensor *indices = new_indices(t, is_along ? MILLRACE_I64 : MILLRACE_I32,
                                  SHAPE(s->size[1], is_along ? columns : 0), rows);
    tensor *out = way == GATHER ? moved : indexed, *in = way == GATHER ? indexed : moved;
    tensor_spoil(t, in, 20, 1);
    must(t, (way == GATHER    ? millrace_gather
             : way == SCATTER ? millrace_scatter
                              : millrace_scatter_add)(t->streams[0], tensor_view(t, out),
                                                      tensor_view(t, in), tensor_view(t, indices),
                                                      0, s->variant));
    for (size_t i = 0; i < moved->count; i++) {
        double index = indices->values[is_along ? i : i / columns], nowhere = 0;
        double row = index < 0 ? index + rows : index, *element = &nowhere;
        if (row >= 0 && row < rows)
            element = &indexed->values[(size_t)row * columns + i % columns];
        if (way == GATHER)
            moved->values[i] = *element;
        else
            *element = moved->values[i] + (way == SCATTER_ADD ? *element : 0);
    }
    tensor_expect_values(t, out);
}

static void check_gather(trial *t)
{
    check_movement(t, GATHER);
}

static void check_scatter(trial *t)
{
    check_movement(t, SCATTER);
}

static void check_scatter_add(trial *t)
{
    check_movement(t, SCATTER_ADD);
}

/* ---- Select and nonzero --------------------------------------------------------------------- */

static const sample masks[] = {{"many tiles", {20011}, .dtypes = F32 | F64 | BF16 | U8}, {0}};

/* The mask has the check's dtype. A third of it is zeros of either sign. */
static void check_packing(trial *t, bool gives_indices)
{
    const uint32_t *size = t->sample->size;
    tensor *x = tensor_random(t, t->dtype, size), *mask = tensor_random(t, t->dtype, size);
    tensor *out = tensor_random(t, gives_indices ? MILLRACE_U32 : t->dtype, size);
    tensor *count = tensor_blank(t, MILLRACE_U32, SHAPE(1));
    for (size_t i = 0; i < mask->count; i++)
        mask->values[i] *= draw_below(t, 3) != 0;
    tensor_spoil(t, mask, 20, 1);
    millrace_view to = tensor_view(t, out), counted = tensor_view(t, count);
    must(t, gives_indices ? millrace_nonzero(t->streams[0], to, counted, tensor_view(t, mask))
                          : millrace_select(t->streams[0], to, counted, tensor_view(t, x),
                                            tensor_view(t, mask)));
    size_t kept = 0;
    for (size_t i = 0; i < mask->count; i++)
        if (mask->values[i] != 0)
            out->values[kept++] = gives_indices ? (double)i : x->values[i];
    tensor_expect_values(t, out);
    tensor_expect(t, count, 0, (double)kept, 0);
}

static void check_select(trial *t)
{
    check_packing(t, false);
}

static void check_nonzero(trial *t)
{
    check_packing(t, true);
}

const family index_families[] = {
    {"gather", check_gather, moves, .moves_bits = true},
    {"scatter", check_scatter, moves, .moves_bits = true},
    {"scatter_add", check_scatter_add, moves, .takes_non_finite = true},
    {"select", check_select, masks, .moves_bits = true, .takes_non_finite = true},
    {"nonzero", check_nonzero, masks, .moves_bits = true, .takes_non_finite = true},
    {0},
};
