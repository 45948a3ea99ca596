// Scatters keys for one pass of the radix sort, alone or with values of four or eight bytes.
// scatter.glsl has the code, and says how the work is divided.
//
// dtypes: u8 u16 u32 u64
// option: SUBGROUPS
#version 450
#include "scatter.glsl"
