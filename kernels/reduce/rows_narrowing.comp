// Computes the softmax or a norm of each row of f32, and stores it as the variant's dtype. It is
// apart from rows.comp because it needs 16-bit storage. rows.glsl has the code.
//
// dtypes: f16 bf16
// option: SUBGROUPS
#version 450
#extension GL_EXT_shader_16bit_storage : require

// Without the variant's macro, numbers.glsl describes the inputs.
#if defined(DTYPE_f16)
#undef DTYPE_f16
#define narrow_result float_to_f16
#else
#undef DTYPE_bf16
#define narrow_result float_to_bf16
#endif

#include "rows.glsl"
