// Counts the elements of an array into bins.
//
// Each workgroup takes `workgroup_length` consecutive elements. If the bins fit, it counts in
// shared memory and then adds its counts to the output. Otherwise each element is an atomic
// addition to the output.
//
// dtypes: f32 f64 f16 bf16 i32 u32
#version 450
#include "../common/workgroup.glsl"
#include "../common/numbers.glsl"

layout(local_size_x_id = 0) in;
layout(constant_id = 1) const uint SHARED_BINS = 1;
layout(constant_id = 2) const bool COUNTS_IN_SHARED = false;
layout(constant_id = 3) const uint LOADS_IN_FLIGHT = 4;
const uint THREADS = gl_WorkGroupSize.x;

layout(push_constant) uniform Push {
    uint out_first, x_first, count, workgroup_length, bins;
    float low, bins_per_unit;
};

#if defined(IS_INTEGER) || defined(DTYPE_f64)
#define KEY NUMBER
#define key_of(number) (number)
#else
// f32 values are compared as integers that have the same order, because a device may flush
// subnormal floats to 0.
#define KEY int
int key_of(float number)
{
    int bits = floatBitsToInt(number);
    return bits < 0 ? -(bits & 0x7fffffff) : bits;
}
#endif

VIEW(0, restrict, uint, counts);
VIEW(1, readonly, STORED, x);
VIEW(2, readonly, NUMBER, edges); // the least value of each bin, then the greatest of the last

shared uint shared_counts[SHARED_BINS];

// Returns the last bin that starts at or before the number. Arithmetic only guesses it, since that
// may round differently from NumPy. The host's edges decide, by a binary search if the guess is
// wrong.
uint bin_of(NUMBER number)
{
    KEY key = key_of(number);
    uint guess = min(uint(max((float(number) - low) * bins_per_unit, 0)), bins - 1);
    if (key >= key_of(edges[guess]) && (key < key_of(edges[guess + 1]) || guess == bins - 1))
        return guess;
    uint bin = 0;
    for (uint stride = 1u << findMSB(bins); stride > 0; stride /= 2) {
        if (bin + stride < bins && key >= key_of(edges[min(bin + stride, bins)]))
            bin += stride;
    }
    return bin;
}

void main()
{
    uint thread = gl_LocalInvocationID.x;
    if (COUNTS_IN_SHARED) {
        for (uint bin = thread; bin < bins; bin += THREADS)
            shared_counts[bin] = 0;
        barrier();
    }
    KEY lowest = key_of(edges[0]), highest = key_of(edges[bins]);
    uint begin = workgroup_index() * workgroup_length, end = min(begin + workgroup_length, count);
    for (uint at = begin + thread; at < end; at += LOADS_IN_FLIGHT * THREADS) {
        NUMBER loaded[LOADS_IN_FLIGHT];
        [[unroll]] for (uint i = 0; i < LOADS_IN_FLIGHT; i++)
            loaded[i] = decode(x[x_first + min(at + i * THREADS, end - 1)]);
        [[unroll]] for (uint i = 0; i < LOADS_IN_FLIGHT; i++) {
            KEY key = key_of(loaded[i]);
            if (at + i * THREADS < end && key >= lowest && key <= highest) {
                uint bin = bin_of(loaded[i]);
                if (COUNTS_IN_SHARED)
                    atomicAdd(shared_counts[bin], 1);
                else
                    atomicAdd(counts[out_first + bin], 1);
            }
        }
    }
    if (COUNTS_IN_SHARED) {
        barrier();
        for (uint bin = thread; bin < bins; bin += THREADS) {
            if (shared_counts[bin] != 0)
                atomicAdd(counts[out_first + bin], shared_counts[bin]);
        }
    }
}
