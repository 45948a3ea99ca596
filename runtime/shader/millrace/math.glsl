// The functions of C's math.h for float and double, each named millrace_NAME.
// specs/reference/math.md lists them with their error bounds.
#include <millrace/math_f32.glsl>
#include <millrace/math_f64.glsl>
