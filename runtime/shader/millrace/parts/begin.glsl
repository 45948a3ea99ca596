// Defines the macros that let one text serve float and double, by MILLRACE_WIDTH. end.glsl removes
// them again.
//
// The parts share their names with the shader that includes them, so they keep three rules:
// - every global name has the library's prefix, and a private function's name ends in `_`;
// - local names are in lower case, because the shader's own macros are likely to be in upper case;
// - no constant is global, because a global double would make every shader need shaderFloat64.
#extension GL_EXT_control_flow_attributes : require

#if MILLRACE_WIDTH == 64
#define MILLRACE_REAL double
#define MILLRACE_PAIR dvec2
#define MILLRACE_BY_WIDTH(for_float, for_double) for_double
#define MILLRACE_TOP_WORD(value) unpackDouble2x32(value).y
#define MILLRACE_FROM_TOP_WORD(word) packDouble2x32(uvec2(0, word))
#define MILLRACE_WITH_TOP_WORD(value, word) packDouble2x32(uvec2(unpackDouble2x32(value).x, word))
#else
#define MILLRACE_REAL float
#define MILLRACE_PAIR vec2
#define MILLRACE_BY_WIDTH(for_float, for_double) for_float
#define MILLRACE_TOP_WORD floatBitsToUint
#define MILLRACE_FROM_TOP_WORD uintBitsToFloat
#define MILLRACE_WITH_TOP_WORD(value, word) uintBitsToFloat(word)
#endif

#define MILLRACE_DIGITS MILLRACE_BY_WIDTH(24, 53)
#define MILLRACE_BIAS MILLRACE_BY_WIDTH(127, 1023)
// The position of the exponent's field in a number's top word.
#define MILLRACE_FIELD_SHIFT MILLRACE_BY_WIDTH(23, 20)
#define MILLRACE_TWO_TO(exponent) \
    MILLRACE_FROM_TOP_WORD(uint((exponent) + MILLRACE_BIAS) << MILLRACE_FIELD_SHIFT)
#define MILLRACE_LEAST_NORMAL MILLRACE_TWO_TO(1 - MILLRACE_BIAS)
#define MILLRACE_INFINITE MILLRACE_TWO_TO(MILLRACE_BIAS + 1)
#define MILLRACE_NOT_A_NUMBER MILLRACE_FROM_TOP_WORD(0x7ffc0000u)

#define MILLRACE_HALF_PI MILLRACE_REAL(1.5707963267948966lf)
#define MILLRACE_LOG10_E MILLRACE_REAL(0.4342944819032518lf)
#define MILLRACE_LN2 MILLRACE_REAL(0.6931471805599453lf)
#define MILLRACE_LOG2_E MILLRACE_REAL(1.4426950408889634lf)
// ln 2 is split in two. The high part has so few digits that its product with any exponent is
// exact.
#define MILLRACE_LN2_HIGH MILLRACE_BY_WIDTH(0.693145751953125, 0.69314718036912381649017333984375lf)
#define MILLRACE_LN2_LOW MILLRACE_BY_WIDTH(1.42860682e-6, 1.9082149292705877e-10lf)
