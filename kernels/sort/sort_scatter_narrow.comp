#version 450
// A pass with values of two bytes, apart because not every device can store those.
// dtypes: f16 u32 f64
// option: SUBGROUPS
#define NARROW_VALUES
#include "scatter.glsl"
