/* Plans and launches a least-significant-digit radix sort.
 *
 * A digit is one byte of the keys. Each digit takes a pass of three steps, so that no workgroup
 * ever waits for another:
 * - sort_count.comp counts the digit's values in each workgroup's run of keys.
 * - A prefix sum turns those counts into offsets in the output.
 * - sort_scatter.comp moves each key, and its value, to its offset.
 *
 * Lines that each fit in one tile are instead sorted by a single launch of sort_scatter.comp. */
#include "kernels/sort/radix.h"

#include "kernels/scan/prefix_sum.h"
#include "kernels/sort/order.h"
#include "kernels/sort/sort_count.inc"
#include "kernels/sort/sort_scatter.inc"
#include "kernels/sort/sort_scatter_narrow.inc"

enum {
    DIGITS = 1 << RADIX_DIGIT_BITS,
    PORTABLE_ITEMS = 4, /* keys for each thread, in a tile that fits any device's shared memory */
    WARPS = 8, /* subgroups in a workgroup; each needs a count of every digit in shared memory */
    /* A run is the consecutive tiles that one workgroup takes. Longer runs make fewer counts, but
     * scatter their stores over more of the cache, so only the smallest tiles have them. */
    MOST_RUN_TILES = 2,
    /* Runs grow past one tile only if that leaves each compute unit this many workgroups. With
     * fewer, the last ones to start would leave much of the device idle. */
    WORKGROUPS_PER_UNIT = 16
};

/* Matches the flags in scatter.glsl. */
enum {
    NUMBERS_KEYS = 1,
    DROPS_KEYS = 2,
    DROPS_VALUES = 4
};

/* Matches the push constants in keys.glsl. */
typedef struct radix_push {
    uint32_t keys_first, out_first, values_first, out_values_first;
    uint32_t key_count, line_length;
    uint32_t workgroup_keys, workgroup_count, line_runs;
    uint32_t first_shift, end_shift;
    uint32_t flip;
    uint32_t flags;
} radix_push;

typedef struct plan {
    uint32_t variant; /* the unsigned dtype of the keys' size */
    key_order order;
    uint32_t threads, items; /* a tile has `items` keys for each thread */
    uint32_t value_bytes;
    bool numbers_keys; /* the values are the keys' indices, which the kernel makes */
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
static void choose_tile(plan *p, const adapter_traits *traits, const operand *keys)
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
    if (traits->is_cpu || keys->count <= (uint64_t)p->threads * p->items)
        return;
    p->items =
        (traits_fit(traits, most_items(dtype_bytes(keys->array.dtype), p->value_bytes)) - 1) | 1;
    while (shared_bytes(p->threads, traits->subgroup_size, p->items) >
           traits->info.max_shared_memory)
        p->items -= 2;
}

/* Gives each workgroup as many whole lines as fit in its tile. */
static void plan_whole_lines(plan *p, const radix_sort *s)
{
    uint64_t lines = p->numbers_keys ? (uint64_t)p->threads * p->items / s->line_length : 1;
    p->push.workgroup_keys = (uint32_t)(lines * s->line_length);
    p->push.workgroup_count = (uint32_t)divide_up(s->in.keys.count, p->push.workgroup_keys);
}

/* Cuts each line into runs of tiles. */
static void plan_runs(plan *p, const adapter_traits *traits, const radix_sort *s)
{
    uint64_t count = s->in.keys.count, tile = (uint64_t)p->threads * p->items;
    uint64_t run =
        count / (tile * traits->compute_units * (traits->is_cpu ? 1 : WORKGROUPS_PER_UNIT));
    p->push.workgroup_keys =
        (uint32_t)(p->items == PORTABLE_ITEMS ? tile * smaller(larger(run, 1), MOST_RUN_TILES)
                                              : tile);
    p->push.line_runs = (uint32_t)divide_up(s->line_length, p->push.workgroup_keys);
    p->push.workgroup_count = (uint32_t)(count / s->line_length * p->push.line_runs);
}

static plan make_plan(const adapter_traits *traits, const radix_sort *s)
{
    static const uint32_t variants[] = {
        [1] = MILLRACE_U8, [2] = MILLRACE_U16, [4] = MILLRACE_U32, [8] = MILLRACE_U64};
    const operand *keys = &s->in.keys;
    uint32_t key_bytes = dtype_bytes(keys->array.dtype);
    uint32_t passes = (uint32_t)divide_up(s->bits ? s->bits : 8 * key_bytes, RADIX_DIGIT_BITS);
    plan p = {variants[key_bytes], key_order_of(keys->array.dtype),
              .tries_adding = traits->has_full_subgroups && !traits->is_cpu,
              .push = {.key_count = (uint32_t)keys->count,
                       .line_length = (uint32_t)s->line_length,
                       .first_shift = s->lowest_bit,
                       .end_shift = s->lowest_bit + passes * RADIX_DIGIT_BITS,
                       .flip = s->descending ? DIGITS - 1 : 0}};
    p.value_bytes = s->result == RADIX_PAIRS ? dtype_bytes(s->in.values.array.dtype) : 4;
    choose_tile(&p, traits, keys);
    /* Lines can share a tile only if their keys are numbered. */
    bool share_tiles =
        keys->count > s->line_length && 2 * s->line_length <= (uint64_t)p.threads * p.items;
    p.numbers_keys = s->result == RADIX_INDICES || (s->result == RADIX_KEYS && share_tiles);
    if (s->result == RADIX_KEYS && !share_tiles) {
        p.value_bytes = 0;
        choose_tile(&p, traits, keys);
    }
    p.one_tile = s->line_length <= (uint64_t)p.threads * p.items;
    if (p.one_tile)
        plan_whole_lines(&p, s);
    else
        plan_runs(&p, traits, s);
    return p;
}

static millrace_status count_digits(const call *c, const plan *p, const operand *counts,
                                    const operand *keys)
{
    radix_push push = p->push;
    push.keys_first = keys->first;
    return call_launch(
        c, &(launch){&sort_count_shader, p->variant,
                     .constants = {p->threads, 1, p->items, p->order.sign, p->order.infinity},
                     .workgroups = push.workgroup_count, LAUNCH_ARGS(counts->arg, keys->arg),
                     LAUNCH_PUSH(push)});
}

/* Launches sort_scatter.comp. Where keys or values are not moved, the others stand in on their
 * bindings. The keys' input binding is not declared readonly (see scatter.glsl), so its argument
 * says that it is only read. */
static millrace_status scatter(const call *c, const plan *p, const pairs *to, const pairs *from,
                               const operand *offsets, uint32_t flags)
{
    const operand *to_keys = flags & DROPS_KEYS ? &to->values : &to->keys;
    const operand *to_values = !p->value_bytes || flags & DROPS_VALUES ? &to->keys : &to->values;
    const operand *from_values =
        !p->value_bytes || flags & NUMBERS_KEYS ? &from->keys : &from->values;
    radix_push push = p->push;
    push.keys_first = from->keys.first;
    push.out_first = to_keys->first;
    push.values_first = from_values->first;
    push.out_values_first = to_values->first;
    push.flags = flags;
    millrace_arg keys = from->keys.arg;
    keys.access = MILLRACE_ACCESS_READ;
    return call_launch(
        c,
        &(launch){p->value_bytes == 2 ? &sort_scatter_narrow_shader : &sort_scatter_shader,
                  p->variant, c->traits->has_full_subgroups, c->traits->subgroup_size,
                  .constants = {p->threads, (uint32_t)larger(c->traits->subgroup_size, 1), p->items,
                                p->order.sign, p->order.infinity,
                                (uint32_t)divide_up(p->value_bytes, 4), p->one_tile,
                                p->tries_adding, p->numbers_keys},
                  .workgroups = push.workgroup_count,
                  LAUNCH_ARGS(to_keys->arg, keys, to_values->arg, from_values->arg, offsets->arg),
                  LAUNCH_PUSH(push)});
}

/* If the first pass would write the array that it reads, copies that to `spare` and reads it
 * there. */
static millrace_status move_aside(const call *c, operand *in, const operand *out,
                                  const operand *spare)
{
    uint64_t bytes = dtype_bytes(in->array.dtype);
    if (in->array.buffer.id != out->array.buffer.id || in->array.offset != out->array.offset)
        return MILLRACE_OK;
    *in = *spare;
    return millrace_copy(c->stream, spare->array.buffer, 0, out->array.buffer,
                         out->array.offset * bytes, out->count * bytes);
}

/* The passes write to the output and to spare memory in turn, so that the last has the output. */
static millrace_status launch_passes(call *c, plan *p, const radix_sort *s)
{
    uint32_t passes = (p->push.end_shift - p->push.first_shift) / RADIX_DIGIT_BITS;
    uint64_t count = s->in.keys.count;
    pairs from = s->in, out = s->out, spare = out;
    operand counts;
    TRY(call_scratch(c, from.keys.array.dtype, count, &spare.keys));
    if (p->value_bytes)
        TRY(call_scratch(c, out.values.array.dtype, count, &spare.values));
    if (s->result == RADIX_INDICES && passes > 2)
        TRY(call_scratch(c, from.keys.array.dtype, count, &out.keys));
    TRY(call_scratch(c, MILLRACE_U32, (uint64_t)DIGITS * p->push.workgroup_count, &counts));
    if (passes % 2 && s->result != RADIX_INDICES)
        TRY(move_aside(c, &from.keys, &out.keys, &spare.keys));
    if (passes % 2 && s->result == RADIX_PAIRS)
        TRY(move_aside(c, &from.values, &out.values, &spare.values));

    for (uint32_t left = passes; left > 0; left--, p->push.first_shift += RADIX_DIGIT_BITS) {
        const pairs *to = left % 2 ? &out : &spare;
        uint32_t flags = (left == passes ? NUMBERS_KEYS : 0) | (left == 1 ? DROPS_KEYS : 0);
        TRY(count_digits(c, p, &counts, &from.keys));
        TRY(prefix_sum_launch(
            c, &(prefix_sum){&counts, &counts, 1, counts.count, 1, .exclusive = true}));
        TRY(scatter(c, p, to, &from, &counts, p->numbers_keys ? flags : 0));
        from = *to;
    }
    return MILLRACE_OK;
}

millrace_status radix_sort_launch(call *c, const radix_sort *s)
{
    plan p = make_plan(c->traits, s);
    if (!p.one_tile)
        return launch_passes(c, &p, s);
    uint32_t flags = NUMBERS_KEYS | (s->result == RADIX_INDICES ? DROPS_KEYS : DROPS_VALUES);
    return scatter(c, &p, &s->out, &s->in, &s->in.keys, p.numbers_keys ? flags : 0);
}
