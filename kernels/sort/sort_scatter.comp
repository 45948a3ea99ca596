#version 450
// A pass over keys alone, or with values of four or eight bytes.
// dtypes: f16 u32 f64
// option: SUBGROUPS
#include "scatter.glsl"
