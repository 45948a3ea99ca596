// Defines the operations of a formula that every type has. values.c writes this text once for each
// GLSL type, which it names VALUE, and writes calls to these functions as op_NAME.
//
// Each operation is rounded by itself, as in NumPy. `precise` sees to that, and also keeps a driver
// from turning 0 * x into 0.
#define UNARY(name, result) VALUE name(VALUE a) { precise VALUE c = result; return c; }
#define BINARY(name, result) VALUE name(VALUE a, VALUE b) { precise VALUE c = result; return c; }
#define COMPARISON(name, result) bool name(VALUE a, VALUE b) { return result; }

BINARY(op_add, a + b)
BINARY(op_subtract, a + -b) // lavapipe folds x - x to 0, even for a NaN
UNARY(op_negate, -a)
COMPARISON(op_equal, a == b)
COMPARISON(op_unequal, !(a == b))

VALUE op_where(uint condition, VALUE a, VALUE b)
{
    return condition == 0 ? b : a;
}

// The files for integers and for floats end with this.
#define ORDERED_OPERATIONS                                                   \
    BINARY(op_multiply, a * b)                                               \
    COMPARISON(op_less, a < b)                                               \
    COMPARISON(op_greater, a > b)                                            \
    COMPARISON(op_at_most, a <= b)                                           \
    COMPARISON(op_at_least, a >= b)                                          \
    UNARY(op_relu, op_max(a, VALUE(0)))                                      \
    UNARY(op_real, a)                                                        \
    UNARY(op_imag, VALUE(0))                                                 \
    UNARY(op_conj, a)                                                        \
    VALUE op_clamp(VALUE a, VALUE low, VALUE high) { return op_min(op_max(a, low), high); }
