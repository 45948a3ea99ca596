// Functions of complex numbers, which are vec2 or dvec2 with the real part first. Each is named
// millrace_cNAME. This includes <millrace/math.glsl>, and specs/reference/math.md describes both.
#include <millrace/complex_f32.glsl>
#include <millrace/complex_f64.glsl>
