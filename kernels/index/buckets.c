/* Plans and launches the kernels that apply a scatter's updates without float atomics.
 *
 * A stable radix sort by the high bits of the places brings together the updates of each bucket,
 * which is as many places as a workgroup keeps in shared memory. Then come the three stages of
 * buckets.glsl:
 * - FIND_STARTS searches for each bucket's first update.
 * - COMBINE gives each bucket a workgroup, which combines its updates in their order and then reads
 *   and writes the output in one sweep. A bucket with very many updates is shared among several
 *   workgroups, which leave their totals as parts.
 * - JOIN_PARTS combines those parts, again in their order. */
#include "kernels/index/buckets.h"

#include "kernels/index/bits.h"
#include "kernels/index/buckets_add.inc"
#include "kernels/index/buckets_replace.inc"

/* Matches the constants in buckets.glsl. */
typedef enum stage {
    FIND_STARTS,
    COMBINE,
    JOIN_PARTS
} stage;

enum {
    SLOT_BITS = 10,
    SLOTS = 1 << SLOT_BITS,
    LANES = 32,
    /* The bounds on a tile of updates. The lower one keeps the parts no larger than the list, and
     * the upper one bounds a thread's loops. */
    SHORTEST_TILE = 2 * SLOTS,
    LONGEST_TILE = 16 * SLOTS,
    TILES_PER_UNIT = 32, /* about as many workgroups as a compute unit runs at once */
    LOADS_IN_FLIGHT = 8
};

/* Matches buckets_push.glsl. */
typedef struct buckets_push {
    uint32_t out_first, values_first;
    uint32_t update_count, bucket_count;
    uint32_t tile_length, tile_count;
} buckets_push;

static millrace_status sort_by_bucket(call *c, const updates *u, uint32_t buckets, pairs *sorted)
{
    *sorted = u->list;
    if (buckets == 1)
        return MILLRACE_OK;
    uint64_t count = u->list.keys.count;
    uint32_t bits = 32 - (uint32_t)__builtin_clz(buckets - 1);
    /* An odd number of passes cannot end where it began without a copy. */
    bool is_odd = divide_up(bits, RADIX_DIGIT_BITS) % 2;
    if (is_odd)
        TRY(call_scratch(c, MILLRACE_U32, count, &sorted->keys));
    if (is_odd || !u->may_overwrite_values)
        TRY(call_scratch(c, u->list.values.array.dtype, count, &sorted->values));
    return radix_sort_launch(c, &(radix_sort){RADIX_PAIRS, *sorted, u->list, count,
                                              .lowest_bit = SLOT_BITS, .bits = bits});
}

static buckets_push plan_tiles(const adapter_traits *traits, const updates *u)
{
    uint64_t count = u->list.keys.count, out_bytes = dtype_bytes(u->out->array.dtype);
    uint32_t tile = power_of_two_for(
        larger(count / traits->compute_units / TILES_PER_UNIT, SHORTEST_TILE), LONGEST_TILE);
    return (buckets_push){
        .out_first = (uint32_t)(u->out->first * out_bytes / u->bytes),
        .update_count = (uint32_t)count,
        .bucket_count = (uint32_t)divide_up(u->out->span * out_bytes, (uint64_t)u->bytes * SLOTS),
        .tile_length = tile,
        .tile_count = count > tile ? (uint32_t)divide_up(count, tile) : 0};
}

static millrace_status launch_stage(const call *c, launch l, stage which, uint64_t threads)
{
    l.constants[0] = which == COMBINE ? LANES : PORTABLE_THREADS;
    l.constants[1] = which;
    /* A CPU gains nothing from the unrolled code, and is slow to compile it. */
    l.constants[2] = c->traits->is_cpu ? 1 : traits_loads(c->traits, LOADS_IN_FLIGHT);
    l.workgroups = divide_up(threads, l.constants[0]);
    return call_launch(c, &l);
}

millrace_status buckets_launch(call *c, const updates *u)
{
    buckets_push push = plan_tiles(c->traits, u);
    uint32_t dtype = u->list.values.array.dtype;
    operand starts, parts;
    pairs sorted;
    TRY(call_scratch(c, MILLRACE_U32, push.bucket_count + 1, &starts));
    parts = starts;
    if (push.tile_count)
        TRY(call_scratch(c, dtype_widened(dtype), (uint64_t)push.tile_count * 2 * SLOTS, &parts));
    TRY(sort_by_bucket(c, u, push.bucket_count, &sorted));
    push.values_first = sorted.values.first;

    millrace_arg args[] = {u->out->arg, sorted.values.arg, sorted.keys.arg,
                           starts.arg,  parts.arg,         {.size = 0}};
    /* The search reads only the places, so one variant of it serves all. */
    launch l = {&buckets_add_shader, MILLRACE_F32, .args = args, .arg_count = COUNT_OF(args) - 1,
                LAUNCH_PUSH(push)};
    TRY(launch_stage(c, l, FIND_STARTS, push.bucket_count + 1));
    l.dtype = dtype;
    if (u->replacements) {
        l = bits_launch(u->bytes, l);
        l.shader = &buckets_replace_shader;
        l.constants[3] = u->bytes;
        args[l.arg_count++] = u->replacements->arg;
    }
    TRY(launch_stage(c, l, COMBINE, ((uint64_t)push.tile_count + push.bucket_count) * LANES));
    return launch_stage(c, l, JOIN_PARTS, (uint64_t)push.tile_count * SLOTS);
}
