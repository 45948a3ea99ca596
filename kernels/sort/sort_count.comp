// Counts how many keys have each value of one digit, for one pass of the radix sort.
//
// Each workgroup counts its own run of keys in shared memory.
//
// dtypes: u8 u16 u32 u64
#version 450
#include "keys.glsl"

layout(local_size_x_id = 0) in;
const uint THREADS = gl_WorkGroupSize.x, TILE = THREADS * ITEMS;

VIEW(0, writeonly, uint, counts);
VIEW(1, readonly, STORED_KEY, keys);

shared uint digit_counts[DIGITS];

void main()
{
    uint workgroup = workgroup_index(), thread = gl_LocalInvocationID.x;
    if (workgroup >= workgroup_count)
        return;
    for (uint digit = thread; digit < DIGITS; digit += THREADS)
        digit_counts[digit] = 0;
    barrier();

    run own = run_of(workgroup);
    uint start = keys_first + own.start, count = own.end - own.start, done = 0;
    for (; done + TILE <= count; done += TILE) {
        KEY key[ITEMS];
        [[unroll]] for (uint i = 0; i < ITEMS; i++)
            key[i] = KEY(keys[start + done + thread + i * THREADS]);
        [[unroll]] for (uint i = 0; i < ITEMS; i++)
            atomicAdd(digit_counts[digit_of(key[i], first_shift)], 1);
    }
    for (uint at = done + thread; at < count; at += THREADS)
        atomicAdd(digit_counts[digit_of(KEY(keys[start + at]), first_shift)], 1);
    barrier();

    for (uint digit = thread; digit < DIGITS; digit += THREADS)
        counts[own.first_count + digit * line_runs] = digit_counts[digit];
}
