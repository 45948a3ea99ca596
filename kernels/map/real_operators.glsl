// Defines the operations of a formula on a float type VALUE that the math library does not have
// under their own names. It follows operators.glsl.
BINARY(op_min, millrace_min(a, b))
BINARY(op_max, millrace_max(a, b))
#ifndef MILLRACE_ONLY_ALGEBRAIC_
UNARY(op_arg, millrace_atan2(VALUE(0), a))
#endif
ORDERED_OPERATIONS
