// Defines the operations of a formula on an integer type VALUE, which has VALUE_BITS bits. PART is
// the unsigned type of that width. A bool is a uint that is 0 or 1. It follows operators.glsl.
BINARY(op_min, min(a, b))
BINARY(op_max, max(a, b))
UNARY(op_abs, a < 0 ? -a : a)
UNARY(op_sign, VALUE(a > 0) - VALUE(a < 0))
UNARY(op_floor, a)
UNARY(op_ceil, a)
UNARY(op_trunc, a)
UNARY(op_round, a)
BINARY(op_bit_and, a & b)
BINARY(op_bit_or, a | b)
BINARY(op_bit_xor, a ^ b)
UNARY(op_bit_not, ~a)
BINARY(op_and, a & b)
BINARY(op_or, a | b)
UNARY(op_not, a ^ VALUE(1))
// GLSL leaves a shift by the whole width or more undefined. As in NumPy, it shifts every bit out.
BINARY(op_shift_left, PART(b) < PART(VALUE_BITS) ? a << uint(b) : VALUE(0))
BINARY(op_shift_right, PART(b) < PART(VALUE_BITS) ? a >> uint(b) : -VALUE(a < 0))

// This divides the magnitudes, because GLSL leaves the remainder of negative operands undefined.
VALUE op_floor_divide(VALUE a, VALUE b)
{
    PART top = PART(op_abs(a)), bottom = max(PART(op_abs(b)), PART(1));
    PART quotient = (a < 0) == (b < 0) ? top / bottom : -((top + bottom - 1) / bottom);
    return b == 0 ? VALUE(0) : VALUE(quotient);
}

BINARY(op_remainder, b == 0 ? VALUE(0) : a - b * op_floor_divide(a, b))

// Raises to a power by repeated squaring. A negative power is rounded toward zero.
VALUE op_pow(VALUE base, VALUE power)
{
    VALUE result = VALUE(power >= 0 || op_abs(base) == 1);
    for (PART bits = PART(op_abs(power)); bits != 0; bits >>= 1) {
        result = (bits & 1) != 0 ? result * base : result;
        base *= base;
    }
    return result;
}

ORDERED_OPERATIONS
