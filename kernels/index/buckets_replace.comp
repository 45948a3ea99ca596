// Gives each place in the output the value of its last update, as buckets.glsl describes.
//
// An update holds only its source, which is the index of its value. So one sort serves elements of
// every size, and only the values that win are read.
//
// dtypes: u32 u8
// option: HALF_WORDS
#version 450
#include "buckets_push.glsl"
#include "bits.glsl"

layout(constant_id = 3) const uint BYTES = 4;

STORES(0, result, BYTES)
VIEW(1, readonly, uint, sources);
LOADS(5, values, BYTES)

#define TOTAL uint
#define EMPTY ~0u
#define total_of(update) sources[values_first + (update)]
#define combine(earlier, later) (later)

#define FETCHED uvec4
#define fetch(place, source) load_values(source)
#define apply(place, source, value) store_result(out_first + (place), value)

#include "buckets.glsl"
