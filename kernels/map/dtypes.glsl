// Converts between the bits of an element and the GLSL type that its dtype is computed in.
//
// The bits are the first words of a uvec4. DTYPE_of() gives their value, and DTYPE_bits() the
// reverse. These are macros, so that a kernel needs no feature for the dtypes that it lacks.
#if defined(HAS_LONG_INTEGERS)
#extension GL_EXT_shader_explicit_arithmetic_types_int64 : require
#define i64_range i64vec2(0x8000000000000000ul, 0x7ffffffffffffffful)
#define u64_range u64vec2(0, 0xfffffffffffffffful)
// Lavapipe 22 gets a comparison of int64_t(an int) with a constant wrong, so this widens the bits.
#define SIGN_EXTENDED(value) packUint2x32(uvec2(value, value >> 31))
#endif

#define bool_of(bits) uint((bits).x != 0)
#define bool32_of bool_of
#define i8_of(bits) bitfieldExtract(int((bits).x), 0, 8)
#define u8_of(bits) ((bits).x & 0xffu)
#define i16_of(bits) bitfieldExtract(int((bits).x), 0, 16)
#define u16_of(bits) ((bits).x & 0xffffu)
#define i32_of(bits) int((bits).x)
#define u32_of(bits) (bits).x
#define i64_of(bits) int64_t(u64_of(bits))
#define u64_of(bits) packUint2x32((bits).xy)
#define f16_of(bits) f16_to_float((bits).x)
#define bf16_of(bits) bf16_to_float((bits).x)
#define f32_of(bits) uintBitsToFloat((bits).x)
#define f64_of(bits) packDouble2x32((bits).xy)
#define c64_of(bits) uintBitsToFloat((bits).xy)
#define c128_of(bits) dvec2(packDouble2x32((bits).xy), packDouble2x32((bits).zw))

#define bool_bits uvec4
#define bool32_bits uvec4
#define i8_bits(value) (uvec4(value) & 0xffu)
#define u8_bits i8_bits
#define i16_bits(value) (uvec4(value) & 0xffffu)
#define u16_bits i16_bits
#define i32_bits uvec4
#define u32_bits uvec4
#define i64_bits(value) u64_bits(uint64_t(value))
#define u64_bits(value) unpackUint2x32(value).xyxy
#define f16_bits(value) uvec4(float_to_f16(value))
#define bf16_bits(value) uvec4(float_to_bf16(value))
#define f32_bits(value) uvec4(floatBitsToUint(value))
#define f64_bits(value) unpackDouble2x32(value).xyxy
#define c64_bits(value) floatBitsToUint(value).xyxy
#define c128_bits(value) uvec4(unpackDouble2x32((value).x), unpackDouble2x32((value).y))

// The least and the greatest value of each dtype that has an order.
#define bool_range uvec2(0, 1)
#define i8_range ivec2(-128, 127)
#define u8_range uvec2(0, 255)
#define i16_range ivec2(-32768, 32767)
#define u16_range uvec2(0, 65535)
#define i32_range ivec2(0x80000000, 0x7fffffff)
#define u32_range uvec2(0, 0xffffffffu)
#define f32_range uintBitsToFloat(uvec2(0xff800000u, 0x7f800000u))
#define f64_range dvec2(f64_of(uvec2(0, 0xfff00000u)), f64_of(uvec2(0, 0x7ff00000u)))

// Converts a float to an integer as millrace_cast does; GLSL leaves NaN and a value out of range
// undefined. The two ends are zero or powers of two, so a float holds them exactly.
#define SATURATED(value, type, dtype)                                      \
    (isnan(value)                                     ? type(0)            \
     : value <= float(dtype##_range.x)                ? dtype##_range.x    \
     : value >= 2 * float((dtype##_range.y >> 1) + 1) ? dtype##_range.y    \
                                                      : type(value))

#if defined(HIDDEN_LITERALS)
// Lavapipe folds 0 * x to 0 even if it is `precise`, which loses a NaN. So literals are hidden from
// it behind a test of the grid's size, which it does not know is never 0.
#define LITERAL(low, high) uvec2(low | uint(gl_NumWorkGroups.x == 0), high)
#elif defined(HIDDEN_ZEROS)
// Mesa's drivers for GPUs share that optimiser. There the other literals are worth folding.
#define LITERAL(low, high) uvec2(low | uint((low | high) == 0 && gl_NumWorkGroups.x == 0), high)
#else
#define LITERAL uvec2
#endif
