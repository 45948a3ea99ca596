// Lets one kernel source serve every dtype. A macro such as DTYPE_f16 chooses the dtype, and this
// file defines:
// - STORED, the type of an element in memory, and NUMBER, the type that it is computed in;
// - decode() and encode(), which convert from the first to the second and back;
// - STORED4, NUMBER4, decode4() and encode4(), which are the same for four elements;
// - VIEW and ARRAY, which declare bindings.
//
// The f16 and bf16 conversions at the top exist for every dtype, for kernels that mix dtypes.
#extension GL_EXT_control_flow_attributes : require

float f16_to_float(uint bits)
{
    return unpackHalf2x16(bits).x;
}

#if defined(NATIVE_F16)
// A kernel that needs f16 arithmetic anyway lets the hardware round. The numbers are SPIR-V's
// RoundingModeRTE capability and execution mode, which make it round to the nearest, ties to even.
#extension GL_EXT_shader_explicit_arithmetic_types_float16 : require
#extension GL_EXT_spirv_intrinsics : require
spirv_execution_mode(capabilities = [4467], 4462, 16);

uint float_to_f16(float value)
{
    return packFloat2x16(f16vec2(value, 0));
}
#else
// Vulkan does not say how packHalf2x16 rounds, so this rounds by hand. f32 has 13 more bits of
// fraction than f16. Adding a power of two that is 13 places larger than the value therefore rounds
// it, ties to even, at just the bit where f16 ends.
uint float_to_f16(float value)
{
    uint bits = floatBitsToUint(value), magnitude = bits & 0x7fffffffu;
    uint exponent = max(magnitude >> 23, 113u);
    precise float sum = uintBitsToFloat(magnitude) + uintBitsToFloat((exponent + 13u) << 23);
    uint rounded = ((exponent - 113u) << 10) + (floatBitsToUint(sum) & 0xfffu);
    uint special = magnitude > 0x7f800000u ? 0x7e00u : 0x7c00u;
    return (bits >> 16 & 0x8000u) | (magnitude >= 0x47800000u ? special : rounded);
}
#endif

uint floats_to_f16(vec2 pair)
{
#if defined(NATIVE_F16)
    return packFloat2x16(f16vec2(pair));
#else
    return float_to_f16(pair.x) | float_to_f16(pair.y) << 16;
#endif
}

float bf16_to_float(uint bits)
{
    return uintBitsToFloat(bits << 16);
}

uint float_to_bf16(float value)
{
    uint bits = floatBitsToUint(value);
    if ((bits & 0x7fffffffu) > 0x7f800000u)
        return bits >> 16 | 0x40u;
    return (bits + 0x7fffu + (bits >> 16 & 1u)) >> 16;
}

#if defined(DTYPE_f64)
#define NUMBER double
#define NUMBER4 dvec4
#elif defined(DTYPE_i32)
#define NUMBER int
#define NUMBER4 ivec4
#define IS_INTEGER
#elif defined(DTYPE_u32)
#define NUMBER uint
#define NUMBER4 uvec4
#define IS_INTEGER
#else
#define NUMBER float
#define NUMBER4 vec4
#endif

#if defined(DTYPE_f16) || defined(DTYPE_bf16)
#extension GL_EXT_shader_16bit_storage : require
#define IS_NARROW
#define STORED uint16_t
#define STORED4 uvec2

#if defined(DTYPE_f16)
#define widen f16_to_float
#define narrow float_to_f16
#define widen_pair unpackHalf2x16
#else
#define widen bf16_to_float
#define narrow float_to_bf16
#define widen_pair(pair) uintBitsToFloat(uvec2((pair) << 16, (pair) & 0xffff0000u))
#endif

vec4 decode4(uvec2 stored)
{
    return vec4(widen_pair(stored.x), widen_pair(stored.y));
}

uvec2 encode4(vec4 v)
{
#if defined(DTYPE_f16)
    return uvec2(floats_to_f16(v.xy), floats_to_f16(v.zw));
#else
    return uvec2(narrow(v.x) | narrow(v.y) << 16, narrow(v.z) | narrow(v.w) << 16);
#endif
}

// These are macros because a device that can store 16-bit values need not be able to pass them to
// functions.
#define decode(stored) widen(uint(stored))
#define encode(number) uint16_t(narrow(number))
#else
#define STORED NUMBER
#define STORED4 NUMBER4
#define decode(stored) (stored)
#define encode(number) (number)
#define decode4(stored) (stored)
#define encode4(numbers) (numbers)
#endif

// Declares the array `name[]` on a binding. Several views may share one binding, to see its bytes
// as several types.
#define VIEW(index, qualifiers, type, name) \
    layout(binding = index) qualifiers buffer name##_block { type name[]; }

// Declares `name[]` and, for loads of four elements at once, `name4[]`. A binding starts at a
// multiple of 32 bytes, so `name4[i / 4]` serves wherever the index i is a multiple of 4.
#define ARRAY(index, qualifiers, name)     \
    VIEW(index, qualifiers, STORED, name); \
    VIEW(index, qualifiers, STORED4, name##4)
