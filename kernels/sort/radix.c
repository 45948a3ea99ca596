/* Plans and launches a least-significant-digit radix sort.
 *
 * A digit is one byte of the keys. Each digit takes a pass of three steps, so that no workgroup
 * ever waits for another:
 * - sort_count.comp counts the digit's values in each workgroup's run of keys.
 * - A prefix sum turns those counts into offsets in the output.
 * - sort_scatter.comp moves each key, and its value, to its offset.
 *
 * An array that fits in one tile is instead sorted by a single launch of sort_scatter.comp. */
#include "kernels/sort/radix.h"

#include "kernels/scan/prefix_sum.h"
#include "kernels/sort/sort_count.inc"
#include "kernels/sort/sort_scatter.inc"
#include "kernels/sort/sort_scatter_narrow.inc"

enum {
    DIGIT_BITS = 8,
    DIGITS = 1 << DIGIT_BITS,
    PORTABLE_ITEMS = 4, /* keys for each thread, in a tile that fits any device's shared memory */
    WARPS = 8, /* subgroups in a workgroup; each needs a count of every digit in shared memory */
    /* A run is the consecutive tiles that one workgroup takes. Longer runs make fewer counts, but
     * scatter their stores over more of the cache, so only the smallest tiles have them. */
    MOST_RUN_TILES = 2,
    /* Runs grow past one tile only if that leaves each compute unit this many workgroups. With
     * fewer, the last ones to start would leave much of the device idle. */
    WORKGROUPS_PER_UNIT = 16
};

/* For each dtype, the kernels' variant and the constants SIGN and INFINITY of keys.glsl. */
static const struct key_format {
    uint32_t variant, sign, infinity;
} key_formats[DTYPE_COUNT] = {
    [MILLRACE_U32] = {MILLRACE_U32, 0, 0},
    [MILLRACE_I32] = {MILLRACE_U32, 0x80000000, 0},
    [MILLRACE_F32] = {MILLRACE_U32, 0x80000000, 0x7f800000},
    [MILLRACE_F64] = {MILLRACE_F64, 0x80000000, 0x7ff00000},
    [MILLRACE_F16] = {MILLRACE_F16, 0x8000, 0x7c00},
    [MILLRACE_BF16] = {MILLRACE_F16, 0x8000, 0x7f80},
};

/* Matches the push constants in keys.glsl. */
typedef struct radix_push {
    uint32_t keys_first, out_first, values_first, out_values_first;
    uint32_t key_count;
    uint32_t workgroup_keys, workgroup_count;
    uint32_t first_shift;
    uint32_t flip;
} radix_push;

typedef struct plan {
    struct key_format format;
    uint32_t threads, items; /* a tile has `items` keys for each thread */
    uint32_t value_bytes;
    bool one_tile;
    bool tries_adding; /* the quick way to rank keys, which ranks.glsl explains */
    radix_push push;
} plan;

/* Returns the shared memory that sort_scatter.comp needs when it uses subgroups. */
static uint64_t shared_bytes(uint64_t threads, uint64_t lanes, uint64_t items)
{
    uint64_t warps = threads / lanes;
    return (threads * items + warps * DIGITS + DIGITS + warps + 2) * sizeof(uint32_t);
}

/* Returns how many keys a thread takes in the largest tile. A larger tile stores longer stretches
 * of each digit, but with more keys than this, an NVIDIA compute unit has the registers for only
 * two workgroups. The numbers are odd for the sake of rank_by_adding() in ranks.glsl. */
static uint32_t most_items(uint32_t key_bytes, uint32_t value_bytes)
{
    static const uint32_t by_words[] = {[1] = 23, 17, 13, 11};
    return by_words[divide_up(key_bytes, 4) + divide_up(value_bytes, 4)];
}

/* Sets the threads and the items. A GPU with subgroups gets the largest tile that fits in its
 * shared memory, unless the smallest already holds all the keys. */
static void choose_tile(plan *p, const adapter_traits *traits, const pairs *in)
{
    p->threads = PORTABLE_THREADS;
    p->items = PORTABLE_ITEMS;
    if (!traits->has_full_subgroups)
        return;
    p->threads = WARPS * traits->subgroup_size;
    while (p->threads > traits->most_threads ||
           shared_bytes(p->threads, traits->subgroup_size, p->items) >
               traits->info.max_shared_memory)
        p->threads /= 2;
    if (traits->is_cpu || in->keys.count <= (uint64_t)p->threads * p->items)
        return;
    p->items =
        (traits_fit(traits, most_items(dtype_bytes(in->keys.array.dtype), p->value_bytes)) - 1) | 1;
    while (shared_bytes(p->threads, traits->subgroup_size, p->items) >
           traits->info.max_shared_memory)
        p->items -= 2;
}

static plan make_plan(const adapter_traits *traits, const pairs *in, bool descending)
{
    plan p = {key_formats[in->keys.array.dtype],
              .value_bytes = in->has_values ? dtype_bytes(in->values.array.dtype) : 0};
    choose_tile(&p, traits, in);
    uint64_t count = in->keys.count, tile = (uint64_t)p.threads * p.items;
    uint64_t run =
        count / (tile * traits->compute_units * (traits->is_cpu ? 1 : WORKGROUPS_PER_UNIT));
    uint64_t workgroup_keys =
        p.items == PORTABLE_ITEMS ? tile * smaller(larger(run, 1), MOST_RUN_TILES) : tile;
    p.tries_adding = traits->has_full_subgroups && !traits->is_cpu;
    p.one_tile = count <= tile;
    p.push = (radix_push){.key_count = (uint32_t)count,
                          .workgroup_keys = (uint32_t)workgroup_keys,
                          .workgroup_count = (uint32_t)divide_up(count, workgroup_keys),
                          .flip = descending ? DIGITS - 1 : 0};
    return p;
}

static millrace_status count_digits(const call *c, const plan *p, const operand *counts,
                                    const operand *keys)
{
    radix_push push = p->push;
    push.keys_first = keys->first;
    return call_launch(
        c, &(launch){&sort_count_shader, p->format.variant,
                     .constants = {p->threads, 1, p->items, p->format.sign, p->format.infinity},
                     .workgroups = push.workgroup_count, LAUNCH_ARGS(counts->arg, keys->arg),
                     LAUNCH_PUSH(push)});
}

/* Launches sort_scatter.comp. Without values, the keys stand in on the values' bindings. The keys'
 * input binding is not declared readonly (see scatter.glsl), so its argument says that it is only
 * read. */
static millrace_status scatter(const call *c, const plan *p, const pairs *to, const pairs *from,
                               const operand *offsets)
{
    const operand *to_values = from->has_values ? &to->values : &to->keys;
    const operand *from_values = from->has_values ? &from->values : &from->keys;
    radix_push push = p->push;
    push.keys_first = from->keys.first;
    push.out_first = to->keys.first;
    push.values_first = from_values->first;
    push.out_values_first = to_values->first;
    millrace_arg keys = from->keys.arg;
    keys.access = MILLRACE_ACCESS_READ;
    return call_launch(
        c, &(launch){
               p->value_bytes == 2 ? &sort_scatter_narrow_shader : &sort_scatter_shader,
               p->format.variant, c->traits->has_full_subgroups, c->traits->subgroup_size,
               .constants = {p->threads, (uint32_t)larger(c->traits->subgroup_size, 1), p->items,
                             p->format.sign, p->format.infinity,
                             (uint32_t)divide_up(p->value_bytes, 4), p->one_tile, p->tries_adding},
               .workgroups = push.workgroup_count,
               LAUNCH_ARGS(to->keys.arg, keys, to_values->arg, from_values->arg, offsets->arg),
               LAUNCH_PUSH(push)});
}

millrace_status radix_sort_launch(call *c, const pairs *out, const pairs *in, bool descending)
{
    plan p = make_plan(c->traits, in, descending);
    if (p.one_tile)
        return scatter(c, &p, out, in, &in->keys);

    pairs spare = {.has_values = in->has_values};
    operand counts;
    TRY(call_scratch(c, in->keys.array.dtype, in->keys.count, &spare.keys));
    if (in->has_values)
        TRY(call_scratch(c, in->values.array.dtype, in->values.count, &spare.values));
    TRY(call_scratch(c, MILLRACE_U32, (uint64_t)DIGITS * p.push.workgroup_count, &counts));

    /* The passes write to scratch memory and to the output in turn. Their number is even, so the
     * last writes the output, and the first never writes what it reads, even in a sort in place. */
    const pairs *from = in;
    for (uint32_t pass = 0; pass < dtype_bytes(in->keys.array.dtype); pass++) {
        const pairs *to = pass % 2 ? out : &spare;
        p.push.first_shift = pass * DIGIT_BITS;
        TRY(count_digits(c, &p, &counts, &from->keys));
        TRY(prefix_sum_launch(
            c, &(prefix_sum){&counts, &counts, 1, counts.count, 1, .exclusive = true}));
        TRY(scatter(c, &p, to, from, &counts));
        from = to;
    }
    return MILLRACE_OK;
}
