// Defines the operations of a formula on a complex type VALUE that the math library does not have
// under their own names. PART is the type of its two parts. It follows operators.glsl.
BINARY(op_multiply, millrace_cmultiply(a, b))
UNARY(op_conj, VALUE(a.x, -a.y))
UNARY(op_round, VALUE(millrace_round(a.x), millrace_round(a.y)))
PART op_real(VALUE a) { return a.x; }
PART op_imag(VALUE a) { return a.y; }
bool op_isnan(VALUE a) { return millrace_isnan(a.x) || millrace_isnan(a.y); }
bool op_isinf(VALUE a) { return millrace_isinf(a.x) || millrace_isinf(a.y); }
bool op_isfinite(VALUE a) { return millrace_isfinite(a.x) && millrace_isfinite(a.y); }
