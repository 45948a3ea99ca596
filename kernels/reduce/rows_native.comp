// Computes the softmax or a norm of each row of f16, and lets the hardware round the results. It is
// apart from rows.comp because it needs f16 arithmetic. rows.glsl has the code.
//
// dtypes: f16
// option: SUBGROUPS
#version 450
#define NATIVE_F16
#include "rows.glsl"
