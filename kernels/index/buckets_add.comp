// Adds floats to their places in the output, as buckets.glsl describes.
//
// Totals are kept as bits, and an empty one is -0, which adding never changes a number by. So a
// place whose total has those bits is left alone, whatever the device does with the sign of zero.
//
// dtypes: f32 f64 f16 bf16
#version 450
#include "../common/numbers.glsl"
#include "../common/workgroup.glsl"
#include "buckets_push.glsl"

VIEW(0, , STORED, result);
VIEW(1, readonly, STORED, values);

#if defined(DTYPE_f64)
#define TOTAL uvec2
#define EMPTY uvec2(0, 0x80000000u)
#define bits_of unpackDouble2x32
#define number_of packDouble2x32
#else
#define TOTAL uint
#define EMPTY 0x80000000u
#define bits_of floatBitsToUint
#define number_of uintBitsToFloat
#endif

#define total_of(update) bits_of(decode(values[values_first + (update)]))
#define combine(earlier, later) bits_of(number_of(earlier) + number_of(later))

#define FETCHED NUMBER
#define fetch(place, total) decode(result[out_first + (place)])

void apply(uint place, TOTAL total, NUMBER old)
{
    result[out_first + place] = encode(old + number_of(total));
}

#include "buckets.glsl"
