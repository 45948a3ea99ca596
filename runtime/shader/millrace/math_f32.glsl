// The half of <millrace/math.glsl> that is for float.
#ifndef MILLRACE_MATH_F32_GLSL
#define MILLRACE_MATH_F32_GLSL
#define MILLRACE_WIDTH 32
#include <millrace/parts/begin.glsl>
#include <millrace/parts/basic.glsl>
#include <millrace/parts/division.glsl>
#include <millrace/parts/pairs.glsl>
#include <millrace/parts/roots.glsl>
#ifndef MILLRACE_ONLY_ALGEBRAIC_ // A formula that needs none of these saves parsing them.
#include <millrace/parts/exponential.glsl>
#include <millrace/parts/power.glsl>
#include <millrace/parts/hyperbolic.glsl>
#include <millrace/parts/reduction.glsl>
#include <millrace/parts/trigonometric.glsl>
#include <millrace/parts/erf.glsl>
#include <millrace/parts/gamma.glsl>
#endif
#include <millrace/parts/end.glsl>
#endif
