// Copies or fills any range of bytes. Conditional sections need this, because Vulkan's transfer
// commands cannot be skipped. It rewrites the other bytes of the range's first and last words with
// the values that they have.
#version 450

const uint THREADS = 128;
const uint WORDS = 8; // A thread loads this many before it stores any.
const uint TILE = THREADS * WORDS;
layout(local_size_x = THREADS) in;

layout(binding = 0) buffer To { uint to[]; };
layout(binding = 1) readonly buffer From { uint from[]; };
layout(push_constant) uniform Push {
    uint to_begin, from_begin, size; // in bytes
    uint is_fill, fill_word;
};

// Returns the source's bytes for one word of the target. Those that are outside the range are
// unspecified.
uint word_for(uint index)
{
    if (is_fill != 0)
        return fill_word;
    int position = int(4 * index + from_begin - to_begin); // at least -3
    int low = position >> 2, last = int(from_begin + size - 1) / 4;
    uint shift = 8 * ((from_begin - to_begin) % 4), word = from[max(low, 0)];
    return shift == 0 ? word : word >> shift | from[min(low + 1, last)] << (32 - shift);
}

void store(uint index, uint word)
{
    uint end = to_begin + size, mask = ~0u;
    if (4 * index < to_begin)
        mask &= ~0u << 8 * (to_begin % 4);
    if (4 * index + 4 > end)
        mask &= ~(~0u << 8 * (end % 4));
    if (mask != ~0u)
        word = word & mask | to[index] & ~mask;
    to[index] = word;
}

void main()
{
    uint end = (to_begin + size + 3) / 4;
    uint first = to_begin / 4 + gl_WorkGroupID.x * TILE + gl_LocalInvocationID.x;
    for (; first + TILE - THREADS < end; first += gl_NumWorkGroups.x * TILE) {
        uint loaded[WORDS];
        for (uint i = 0; i < WORDS; i++)
            loaded[i] = word_for(first + i * THREADS);
        for (uint i = 0; i < WORDS; i++)
            store(first + i * THREADS, loaded[i]);
    }
    for (; first < end; first += THREADS)
        store(first, word_for(first));
}
