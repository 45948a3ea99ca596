// Extracts the digits of the radix sort's keys, and declares the constants that its kernels share.
//
// Keys are moved as raw bits, so each variant serves every dtype of its size. They lie in lines of
// one length, one after another, and each line is sorted by itself.
#extension GL_EXT_control_flow_attributes : require
#include "../common/workgroup.glsl"
#include "order.glsl"

layout(constant_id = 2) const uint ITEMS = 1; // the keys of each thread in one tile

layout(push_constant) uniform Push {
    uint keys_first, out_first, values_first, out_values_first;
    uint key_count, line_length;
    // A workgroup takes either a run of tiles from one line, or whole lines that fit in one tile.
    uint workgroup_keys, workgroup_count, line_runs;
    uint first_shift; // the position of this pass's digit, in bits
    uint end_shift;   // where the digits end
    uint flip;        // inverts each digit's bits for a descending sort, and is otherwise 0
    uint flags;       // scatter.glsl has them
};

const uint DIGIT_BITS = 8, DIGITS = 1 << DIGIT_BITS;

// The same as in numbers.glsl, which the sort does not include because it does no arithmetic on
// keys.
#define VIEW(index, qualifiers, type, name) \
    layout(binding = index) qualifiers buffer name##_block { type name[]; }

#if defined(DTYPE_u64)
#define KEY uvec2
#define STORED_KEY uvec2
#define ordered_word(key, shift) ordered(key, shift < 32) >> shift % 32
#else
#define KEY uint
#define ordered_word(key, shift) ordered(key) >> shift
#if defined(DTYPE_u8)
#extension GL_EXT_shader_8bit_storage : require
#define STORED_KEY uint8_t
#elif defined(DTYPE_u16)
#extension GL_EXT_shader_16bit_storage : require
#define STORED_KEY uint16_t
#else
#define STORED_KEY uint
#endif
#endif

// Returns the digit at bit `shift`.
uint digit_of(KEY key, uint shift)
{
    return (ordered_word(key, shift) ^ flip) % DIGITS;
}

struct run {
    uint line_start, start, end; // among all the keys
    // The index of its count of digit 0. The counts are stored as [line][digit][run], so that their
    // exclusive prefix sum is where each run's keys of each digit go.
    uint first_count;
};

run run_of(uint workgroup)
{
    uint line = workgroup / line_runs, nth = workgroup - line * line_runs;
    uint line_start = line * line_length, before = nth * workgroup_keys;
    return run(line_start, line_start + before,
               line_start + before + min(workgroup_keys, line_length - before),
               line * DIGITS * line_runs + nth);
}
