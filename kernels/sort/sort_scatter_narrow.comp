// Scatters keys with values of two bytes, for one pass of the radix sort. It is apart from
// sort_scatter.comp because it needs 16-bit storage, which not every device has. scatter.glsl has
// the code, and says how the work is divided.
//
// dtypes: u8 u16 u32 u64
// option: SUBGROUPS
#version 450
#define NARROW_VALUES
#include "scatter.glsl"
