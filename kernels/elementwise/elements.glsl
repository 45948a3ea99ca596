// Loads, converts and stores elements of any dtype, for the kernels of millrace_assign.
//
// The two dtypes are specialization constants, and an element is its bits, in a uvec4 with the
// lowest word first. A kernel's variants differ only in the storage features that they need: u8
// adds 8-bit access, and HALF_WORDS adds 16-bit access.
#extension GL_EXT_shader_8bit_storage : require
#extension GL_EXT_shader_16bit_storage : require
#include "../common/numbers.glsl"
#include "../common/workgroup.glsl"
#include "convert.glsl"

layout(constant_id = 2) const uint FROM = 0; // a millrace_dtype, as is TO
layout(constant_id = 3) const uint TO = 0;
const int FROM_BITS = DTYPE_WIDTH(FROM), TO_BITS = DTYPE_WIDTH(TO);

// A kernel that never works in place defines this as `restrict`.
#if !defined(ALIASING)
#define ALIASING
#endif

VIEW(0, writeonly ALIASING, uint, y32);
VIEW(0, writeonly ALIASING, uvec2, y64);
VIEW(0, writeonly ALIASING, uvec4, y128);
VIEW(1, readonly ALIASING, uint, x32);
VIEW(1, readonly ALIASING, uvec2, x64);
VIEW(1, readonly ALIASING, uvec4, x128);
#if defined(DTYPE_u8)
VIEW(0, writeonly ALIASING, uint8_t, y8);
VIEW(1, readonly ALIASING, uint8_t, x8);
#endif
#if defined(HALF_WORDS)
VIEW(0, writeonly ALIASING, uint16_t, y16);
VIEW(1, readonly ALIASING, uint16_t, x16);
#endif

uvec4 load(uint at)
{
#if defined(DTYPE_u8)
    if (FROM_BITS == 8)
        return uvec4(uint(x8[at]), 0, 0, 0);
#endif
#if defined(HALF_WORDS)
    if (FROM_BITS == 16)
        return uvec4(uint(x16[at]), 0, 0, 0);
#endif
    if (FROM_BITS == 32)
        return uvec4(x32[at], 0, 0, 0);
    return FROM_BITS == 64 ? uvec4(x64[at], 0, 0) : x128[at];
}

void store(uint at, uvec4 bits)
{
#if defined(DTYPE_u8)
    if (TO_BITS == 8)
        y8[at] = uint8_t(bits.x);
#endif
#if defined(HALF_WORDS)
    if (TO_BITS == 16)
        y16[at] = uint16_t(bits.x);
#endif
    if (TO_BITS == 32)
        y32[at] = bits.x;
    if (TO_BITS == 64)
        y64[at] = bits.xy;
    if (TO_BITS == 128)
        y128[at] = bits;
}

#define PART_OF(d) (d == MILLRACE_C64 ? MILLRACE_F32 : d == MILLRACE_C128 ? MILLRACE_F64 : d)
const uint FROM_PART = PART_OF(FROM), TO_PART = PART_OF(TO);
const uint FROM_PARTS = FROM_PART == FROM ? 1 : 2;

uvec4 convert_element(uvec4 bits)
{
    if (FROM == TO)
        return bits;
    // A loop keeps to one copy of convert() in the SPIR-V, which every pipeline has to read.
    uvec2 parts[] = {bits.xy, FROM == MILLRACE_C64 ? bits.yy : bits.zw};
    [[unroll]] for (uint i = 0; i < FROM_PARTS; i++)
        parts[i] = convert(parts[i], FROM_PART, TO_PART);
    uvec2 real = parts[0], imaginary = FROM_PARTS == 2 ? parts[1] : WORDS_ZERO;
    if (DTYPE_IS_BOOL(TO))
        return uvec4(real.x | imaginary.x, 0, 0, 0);
    return TO == MILLRACE_C64 ? uvec4(real.x, imaginary.x, 0, 0) : uvec4(real, imaginary);
}
