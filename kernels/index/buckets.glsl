// Combines the updates of a scatter, in an order that timing cannot change. This is the body of
// buckets_add.comp and buckets_replace.comp. buckets.c tells how the stages follow each other.
//
// An update is a place in the output and a value. A bucket is SLOTS consecutive places, and the
// updates have been stably sorted by bucket. The kernel that includes this defines:
// - TOTAL, the type of what a slot has gathered, and EMPTY, the total of no update;
// - total_of(update), and combine(earlier, later) for two totals;
// - FETCHED and fetch(place, total), which loads what apply(place, total, fetched) needs to put a
//   total in the output. They are apart so that many loads can be in flight.
layout(local_size_x_id = 0) in;

const uint FIND_STARTS = 0, COMBINE = 1, JOIN_PARTS = 2;
layout(constant_id = 1) const uint STAGE = COMBINE;
layout(constant_id = 2) const uint LOADS_IN_FLIGHT = 1; // a power of two, at most SLOTS / LANES

VIEW(2, readonly, uint, places);
VIEW(3, , uint, starts); // each bucket's first update, and then the number of updates
// Two rows of SLOTS for each tile: for the heavy bucket that runs on into the tile, and for the one
// that starts in it.
VIEW(4, , TOTAL, parts);

const uint SLOTS = 1024;
const uint LANES = 32; // the threads of a workgroup of COMBINE, so that a mask of them is one word
const uint NOWHERE = ~0u;

// Updates that go nowhere were sorted into the last bucket, or after it.
uint bucket_of(uint update)
{
    return min(places[update] / SLOTS, bucket_count - 1);
}

void find_start(uint bucket)
{
    uint low = 0, high = update_count;
    while (low < high) {
        uint middle = (low + high) / 2;
        if (bucket_of(middle) < bucket)
            low = middle + 1;
        else
            high = middle;
    }
    starts[bucket] = low;
}

const uint SHARED_SLOTS = STAGE == COMBINE ? SLOTS : 1;
shared TOTAL totals[SHARED_SLOTS];
shared uint lanes_of_slot[SHARED_SLOTS];
shared TOTAL offered[LANES];

// Adds an update from each lane to `totals`. Of the lanes that share a slot, any one may win the
// exchange. Whichever does combines all their updates in the order of the lanes.
void combine_round(uint lane, uint place, TOTAL own)
{
    uint slot = place % SLOTS;
    offered[lane] = own;
    if (place != NOWHERE)
        atomicOr(lanes_of_slot[slot], 1u << lane);
    barrier();
    uint lanes = place != NOWHERE ? atomicExchange(lanes_of_slot[slot], 0) : 0;
    if (lanes != 0) {
        TOTAL total = totals[slot];
        [[dont_unroll]] for (; lanes != 0; lanes &= lanes - 1)
            total = combine(total, offered[findLSB(lanes)]);
        totals[slot] = total;
    }
    barrier();
}

void combine_updates(uint lane, uint start, uint end)
{
    for (uint slot = lane; slot < SLOTS; slot += LANES) {
        totals[slot] = EMPTY;
        lanes_of_slot[slot] = 0;
    }
    barrier();
    [[dont_unroll]] for (; start < end; start += LOADS_IN_FLIGHT * LANES) {
        uint place[LOADS_IN_FLIGHT];
        TOTAL own[LOADS_IN_FLIGHT];
        [[unroll]] for (uint i = 0; i < LOADS_IN_FLIGHT; i++) {
            uint update = min(start + i * LANES + lane, end - 1);
            place[i] = places[update];
            own[i] = total_of(update);
        }
        [[unroll]] for (uint i = 0; i < LOADS_IN_FLIGHT; i++)
            combine_round(lane, start + i * LANES + lane < end ? place[i] : NOWHERE, own[i]);
    }
}

void apply_totals(uint lane, uint bucket)
{
    [[dont_unroll]] for (uint slot = lane; slot < SLOTS; slot += LOADS_IN_FLIGHT * LANES) {
        TOTAL total[LOADS_IN_FLIGHT];
        FETCHED fetched[LOADS_IN_FLIGHT];
        [[unroll]] for (uint i = 0; i < LOADS_IN_FLIGHT; i++) {
            total[i] = totals[slot + i * LANES];
            fetched[i] = FETCHED(0);
            if (total[i] != EMPTY)
                fetched[i] = fetch(bucket * SLOTS + slot + i * LANES, total[i]);
        }
        [[unroll]] for (uint i = 0; i < LOADS_IN_FLIGHT; i++) {
            if (total[i] != EMPTY)
                apply(bucket * SLOTS + slot + i * LANES, total[i], fetched[i]);
        }
    }
}

// The first tasks are one for each tile, and the rest one for each bucket. A bucket is heavy if it
// has more updates than a tile. Its own task then takes only those in the tile where it starts, and
// the tasks of the later tiles take the others.
void combine_task(uint lane, uint task)
{
    bool is_tile = task < tile_count;
    uint bucket = is_tile ? bucket_of(task * tile_length) : task - tile_count;
    uint start = starts[bucket], end = starts[bucket + 1];
    bool is_heavy = end - start > tile_length;
    if (is_tile ? !is_heavy || start == task * tile_length : start == end)
        return;
    uint tile = is_tile ? task : start / tile_length;
    combine_updates(lane, max(start, tile * tile_length),
                    is_heavy ? min(end, (tile + 1) * tile_length) : end);
    if (is_heavy) {
        for (uint slot = lane; slot < SLOTS; slot += LANES)
            parts[(2 * tile + uint(!is_tile)) * SLOTS + slot] = totals[slot];
    } else {
        apply_totals(lane, bucket);
    }
}

// Finishes one slot of the heavy bucket that starts in a tile, if there is one.
void join_parts(uint tile, uint slot)
{
    uint bucket = bucket_of(min((tile + 1) * tile_length, update_count) - 1);
    uint start = starts[bucket], end = starts[bucket + 1], last = (end - 1) / tile_length;
    if (end - start <= tile_length || start / tile_length != tile)
        return;
    TOTAL total = parts[(2 * tile + 1) * SLOTS + slot];
    [[dont_unroll]] for (uint next = tile + 1; next <= last; next += LOADS_IN_FLIGHT) {
        TOTAL part[LOADS_IN_FLIGHT];
        [[unroll]] for (uint i = 0; i < LOADS_IN_FLIGHT; i++)
            part[i] = parts[2 * min(next + i, last) * SLOTS + slot];
        [[unroll]] for (uint i = 0; i < LOADS_IN_FLIGHT; i++)
            total = next + i <= last && part[i] != EMPTY ? combine(total, part[i]) : total;
    }
    if (total != EMPTY)
        apply(bucket * SLOTS + slot, total, fetch(bucket * SLOTS + slot, total));
}

void main()
{
    uint thread = workgroup_index() * gl_WorkGroupSize.x + gl_LocalInvocationID.x;
    if (STAGE == FIND_STARTS && thread <= bucket_count)
        find_start(thread);
    if (STAGE == COMBINE && workgroup_index() < tile_count + bucket_count)
        combine_task(gl_LocalInvocationID.x, workgroup_index());
    if (STAGE == JOIN_PARTS && thread / SLOTS < tile_count)
        join_parts(thread / SLOTS, thread % SLOTS);
}
