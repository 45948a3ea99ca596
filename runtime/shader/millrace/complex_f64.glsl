// The half of <millrace/complex.glsl> that is for dvec2.
#ifndef MILLRACE_COMPLEX_F64_GLSL
#define MILLRACE_COMPLEX_F64_GLSL
#include <millrace/math_f64.glsl>
#define MILLRACE_WIDTH 64
#include <millrace/parts/begin.glsl>
#include <millrace/parts/complex_basic.glsl>
#ifndef MILLRACE_ONLY_ALGEBRAIC_
#include <millrace/parts/complex_exponential.glsl>
#include <millrace/parts/complex_inverse.glsl>
#endif
#include <millrace/parts/end.glsl>
#endif
