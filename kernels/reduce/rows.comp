// Computes the softmax or a norm of each row, in the dtype of the input. rows.glsl has the code.
//
// dtypes: f32 f64 f16 bf16
// option: SUBGROUPS
#version 450
#include "rows.glsl"
