// Loads and stores elements of 1 to 16 bytes as raw bits, in the first words of a uvec4.
//
// A kernel that includes this has the variants "u32 u8" and the option HALF_WORDS. They differ only
// in the storage features that they need: u8 adds 8-bit access, and HALF_WORDS 16-bit access.
// bits_launch() in bits.h chooses among them.
#include "../common/numbers.glsl"
#include "../common/workgroup.glsl"

#if defined(DTYPE_u8)
#extension GL_EXT_shader_8bit_storage : require
#define WITH_BYTES(code) code
#else
#define WITH_BYTES(code)
#endif

#if defined(HALF_WORDS)
#extension GL_EXT_shader_16bit_storage : require
#define WITH_HALF_WORDS(code) code
#else
#define WITH_HALF_WORDS(code)
#endif

#define ELEMENT_VIEWS(index, qualifiers, name)                          \
    WITH_BYTES(VIEW(index, qualifiers, uint8_t, name##_8);)             \
    WITH_HALF_WORDS(VIEW(index, qualifiers, uint16_t, name##_16);)      \
    VIEW(index, qualifiers, uint, name##_32);                           \
    VIEW(index, qualifiers, uvec2, name##_64);                          \
    VIEW(index, qualifiers, uvec4, name##_128);

// Declares a binding of elements of so many bytes, and the function load_NAME(at).
#define LOADS(index, name, bytes)                                                     \
    ELEMENT_VIEWS(index, readonly, name)                                              \
    uvec4 load_##name(uint at)                                                        \
    {                                                                                 \
        WITH_BYTES(if (bytes == 1) return uvec4(uint(name##_8[at]), 0, 0, 0);)        \
        WITH_HALF_WORDS(if (bytes == 2) return uvec4(uint(name##_16[at]), 0, 0, 0);)  \
        if (bytes == 4)                                                               \
            return uvec4(name##_32[at], 0, 0, 0);                                     \
        if (bytes == 8)                                                               \
            return uvec4(name##_64[at], 0, 0);                                        \
        return name##_128[at];                                                        \
    }

// The same, with store_NAME(at, bits).
#define STORES(index, name, bytes)                                          \
    ELEMENT_VIEWS(index, writeonly, name)                                   \
    void store_##name(uint at, uvec4 bits)                                  \
    {                                                                       \
        WITH_BYTES(if (bytes == 1) name##_8[at] = uint8_t(bits.x);)         \
        WITH_HALF_WORDS(if (bytes == 2) name##_16[at] = uint16_t(bits.x);)  \
        if (bytes == 4)                                                     \
            name##_32[at] = bits.x;                                         \
        if (bytes == 8)                                                     \
            name##_64[at] = bits.xy;                                        \
        if (bytes == 16)                                                    \
            name##_128[at] = bits;                                          \
    }
