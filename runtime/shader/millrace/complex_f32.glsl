// The half of <millrace/complex.glsl> that is for vec2.
#ifndef MILLRACE_COMPLEX_F32_GLSL
#define MILLRACE_COMPLEX_F32_GLSL
#include <millrace/math_f32.glsl>
#define MILLRACE_WIDTH 32
#include <millrace/parts/begin.glsl>
#include <millrace/parts/complex_basic.glsl>
#ifndef MILLRACE_ONLY_ALGEBRAIC_
#include <millrace/parts/complex_exponential.glsl>
#include <millrace/parts/complex_inverse.glsl>
#endif
#include <millrace/parts/end.glsl>
#endif
