#version 450
// Counts one digit's values in each workgroup's run of keys. They are stored by value first, so
// that their running sum is where each run's keys of each value go.
// dtypes: f16 u32 f64
#include "keys.glsl"

layout(local_size_x_id = 0) in;
const uint THREADS = gl_WorkGroupSize.x, TILE = THREADS * ITEMS;

BINDING(0, writeonly, uint, counts);
BINDING(1, readonly, STORED_KEY, keys);

shared uint tally[DIGITS];

void main()
{
    uint group = group_number(), thread = gl_LocalInvocationID.x;
    if (group >= group_count)
        return;
    for (uint digit = thread; digit < DIGITS; digit += THREADS)
        tally[digit] = 0;
    barrier();

    uint start = keys_first + group * group_keys;
    uint count = min(group_keys, key_count - group * group_keys), done = 0;
    for (; done + TILE <= count; done += TILE) {
        KEY key[ITEMS];
        [[unroll]] for (uint i = 0; i < ITEMS; i++)
            key[i] = KEY(keys[start + done + thread + i * THREADS]);
        [[unroll]] for (uint i = 0; i < ITEMS; i++)
            atomicAdd(tally[digit_of(key[i], first_shift)], 1);
    }
    for (uint at = done + thread; at < count; at += THREADS)
        atomicAdd(tally[digit_of(KEY(keys[start + at]), first_shift)], 1);
    barrier();

    for (uint digit = thread; digit < DIGITS; digit += THREADS)
        counts[digit * group_count + group] = tally[digit];
}
