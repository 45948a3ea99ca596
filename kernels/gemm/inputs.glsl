// Declares the inputs of a product that is computed with ordinary arithmetic, and loads blocks of
// them. `a` is on binding 3 and `b` on binding 4.
//
// A row of a and a column of b are both called a line here, so that the two inputs can be treated
// alike. A block is four neighbouring lines at four steps along k.
layout(constant_id = 12) const bool A_WIDE = false; // a holds NUMBER, not STORED
layout(constant_id = 13) const bool B_WIDE = false;
layout(constant_id = 14) const bool A_ALIGNED = false; // a's rows in memory are whole vec4s
layout(constant_id = 15) const bool B_ALIGNED = false;

#define PRODUCT_INPUT(index, name)              \
    ARRAY(index, readonly, name);               \
    VIEW(index, readonly, NUMBER, name##_wide); \
    VIEW(index, readonly, NUMBER4, name##_wide4)

PRODUCT_INPUT(3, a);
PRODUCT_INPUT(4, b);

// Loads are kept as their bits until they are used. To decode one at once would be to wait for it,
// and a thread could then have only one load in flight.
#if defined(IS_NARROW)
#define BITS4 uvec4
#define BITS_OF_ONE(name, wide, at) (wide ? floatBitsToUint(name##_wide[at]) : uint(name[at]))
#define BITS_OF_FOUR(name, wide, at) \
    (wide ? floatBitsToUint(name##_wide4[(at) / 4]) : uvec4(name##4[(at) / 4], 0, 0))

vec4 numbers_of(uvec4 bits, bool wide, bool aligned)
{
    if (wide)
        return uintBitsToFloat(bits);
    return aligned ? decode4(bits.xy)
                   : vec4(widen(bits.x), widen(bits.y), widen(bits.z), widen(bits.w));
}
#else
#define BITS4 NUMBER4
#define BITS_OF_ONE(name, wide, at) name[at]
#define BITS_OF_FOUR(name, wide, at) name##4[(at) / 4]
#define numbers_of(bits, wide, aligned) (bits)
#endif

// A block as it was loaded: four pieces of rows in memory.
struct loaded_block {
    BITS4 rows[4];
};

// A block that is ready to use: for each step along k, the values of the four lines.
struct block {
    NUMBER4 steps[4];
};

// Defines two functions for an input. load_block_NAME loads the block at (`line`, `k_at`) of the
// matrix that starts at `first`, with zeros past the last line and from `k_end` on. Whichever of
// the two runs along a row in memory must be a multiple of 4. decode_block_NAME makes it ready.
#define BLOCK_LOADER(name, along_k, wide, aligned, line_count)                        \
    loaded_block load_block_##name(uint first, uint line, uint k_at, uint k_end)      \
    {                                                                                 \
        uvec2 at = along_k ? uvec2(k_at, line) : uvec2(line, k_at);                   \
        uvec2 end = along_k ? uvec2(k_end, line_count) : uvec2(line_count, k_end);    \
        uvec2 room = end - min(end, at);                                              \
        uint index = first + at.y * name##_at.leading + at.x;                         \
        loaded_block loaded;                                                          \
        [[unroll]] for (uint row = 0; row < 4; row++) {                               \
            loaded.rows[row] = BITS4(0);                                              \
            if (aligned) {                                                            \
                if (row < room.y && 0 < room.x)                                       \
                    loaded.rows[row] = BITS_OF_FOUR(name, wide, index);               \
            } else {                                                                  \
                [[unroll]] for (uint i = 0; i < 4; i++) {                             \
                    if (row < room.y && i < room.x)                                   \
                        loaded.rows[row][i] = BITS_OF_ONE(name, wide, index + i);     \
                }                                                                     \
            }                                                                         \
            index += name##_at.leading;                                               \
        }                                                                             \
        return loaded;                                                                \
    }                                                                                 \
    block decode_block_##name(loaded_block loaded)                                    \
    {                                                                                 \
        block decoded;                                                                \
        [[unroll]] for (uint row = 0; row < 4; row++)                                 \
            decoded.steps[row] = numbers_of(loaded.rows[row], wide, aligned);         \
        return along_k ? transposed(decoded) : decoded;                               \
    }

block transposed(block from)
{
    block to;
    [[unroll]] for (uint i = 0; i < 4; i++)
        to.steps[i] =
            NUMBER4(from.steps[0][i], from.steps[1][i], from.steps[2][i], from.steps[3][i]);
    return to;
}

BLOCK_LOADER(a, A_ALONG_K, A_WIDE, A_ALIGNED, m)
BLOCK_LOADER(b, B_ALONG_K, B_WIDE, B_ALIGNED, n)
