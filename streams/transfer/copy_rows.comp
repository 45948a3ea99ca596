// Copies rows of bytes from one pitch to another, at any alignment.
//
// Each thread writes one word of the target, so the kernel needs no 8-bit access. A word that also
// has bytes of a gap is read first, and keeps those.
#version 450
layout(local_size_x = 128) in;

layout(binding = 0) restrict buffer To { uint to[]; };
layout(binding = 1) restrict readonly buffer From { uint from[]; };
layout(push_constant) uniform Push {
    uint to_first, to_pitch, from_first, from_pitch; // in bytes
    uint row_size, rows;
    uint words_per_row; // the most that a row of the target touches
};

uint load_byte(uint at)
{
    return from[at / 4] >> at % 4 * 8 & 0xffu;
}

uint load_word(uint at)
{
    uint shift = at % 4 * 8, low = from[at / 4];
    return shift == 0 ? low : low >> shift | from[at / 4 + 1] << (32 - shift);
}

// Returns the target's word at byte `at`, with the bytes of any rows that it has put in.
uint merge_word(uint at)
{
    uint word = to[at / 4];
    for (uint i = 0; i < 4; i++) {
        uint row = (at + i - to_first) / to_pitch, column = (at + i - to_first) % to_pitch;
        if (at + i >= to_first && row < rows && column < row_size)
            word = word & ~(0xffu << 8 * i) |
                   load_byte(from_first + row * from_pitch + column) << 8 * i;
    }
    return word;
}

void main()
{
    uint row = gl_GlobalInvocationID.x / words_per_row;
    uint begin = to_first + row * to_pitch, end = begin + row_size;
    uint at = (begin / 4 + gl_GlobalInvocationID.x % words_per_row) * 4;
    // A word that several rows share belongs to the first of them.
    if (row >= rows || at >= end || (row > 0 && at < end - to_pitch))
        return;
    if (at >= begin && at + 4 <= end)
        to[at / 4] = load_word(from_first + row * from_pitch + at - begin);
    else
        to[at / 4] = merge_word(at);
}
