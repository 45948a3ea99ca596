// Defines the operations of a map's expression that every dtype has, and those for integers alone.
// expression.c writes calls to them, as op_NAME.
//
// Each operation is rounded by itself, as in NumPy. `precise` sees to that, and also keeps a driver
// from turning 0 * x into 0.
#if defined(DTYPE_f64)
#define number_of(low, high) packDouble2x32(uvec2(low, high))
#elif defined(IS_INTEGER)
#define number_of(low, high) NUMBER(low)
#else
#define number_of(low, high) uintBitsToFloat(low)
#endif

#if defined(HIDDEN_LITERALS)
// Lavapipe folds 0 * x to 0 even if it is `precise`, which loses a NaN. So literals are hidden from
// it behind a test of the grid's size, which it does not know is never 0.
#define literal(low, high) number_of(low | uint(gl_NumWorkGroups.x == 0), high)
#elif defined(HIDDEN_ZEROS)
// Mesa's drivers for GPUs share that optimiser. There the other literals are worth folding.
#define literal(low, high) \
    number_of(low | uint((low | high) == 0 && gl_NumWorkGroups.x == 0), high)
#else
#define literal number_of
#endif

#define BINARY(name, value) \
    NUMBER name(NUMBER a, NUMBER b) { precise NUMBER result = value; return result; }

BINARY(op_add, a + b)
BINARY(op_subtract, a + -b) // lavapipe folds x - x to 0, even for a NaN
BINARY(op_multiply, a * b)
BINARY(op_equal, NUMBER(a == b))
BINARY(op_unequal, NUMBER(!(a == b)))
BINARY(op_less, NUMBER(a < b))
BINARY(op_greater, NUMBER(a > b))
BINARY(op_at_most, NUMBER(a <= b))
BINARY(op_at_least, NUMBER(a >= b))
BINARY(op_and, NUMBER(!(a == 0 || b == 0)))
BINARY(op_or, NUMBER(!(a == 0 && b == 0)))

#define op_not(x) NUMBER(x == 0)
#define op_negate(x) (-x)
#define op_where(condition, a, b) (condition == 0 ? b : a)
#define op_relu(x) op_max(x, NUMBER(0))
#define op_clamp(x, low, high) op_min(op_max(x, low), high)

// Raises to a whole power by repeated squaring.
NUMBER whole_power(NUMBER base, uint exponent)
{
    precise NUMBER result = 1;
    for (; exponent != 0; exponent >>= 1) {
        result = (exponent & 1) != 0 ? result * base : result;
        base *= base;
    }
    return result;
}

#if defined(IS_INTEGER)
#define op_min min
#define op_max max
#define op_abs(x) (x < 0 ? -x : x)
#define op_sign(x) (NUMBER(x > 0) - NUMBER(x < 0))

// This divides the magnitudes, because GLSL leaves the remainder of negative operands undefined.
NUMBER op_floor_divide(NUMBER a, NUMBER b)
{
    uint top = uint(op_abs(a)), bottom = max(uint(op_abs(b)), 1u);
    return b == 0 ? 0 : NUMBER((a < 0) == (b < 0) ? top / bottom : -((top + bottom - 1) / bottom));
}

BINARY(op_remainder, b == 0 ? 0 : a - b * op_floor_divide(a, b))
BINARY(op_pow, b < 0 && op_abs(a) != 1 ? 0 : whole_power(a, uint(b)))
#endif
