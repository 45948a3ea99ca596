// A millrace_scalar: the push member that scalar_bind fills, and a binding.
struct scalar {
    uint low, high; // the bits of its value, as a NUMBER
    uint first;
    uint source;
};

const uint SCALAR_ON_HOST = 0, SCALAR_STORED = 1, SCALAR_WIDE = 2;

NUMBER scalar_factor(scalar s)
{
#if defined(DTYPE_f64)
    return packDouble2x32(uvec2(s.low, s.high));
#elif defined(IS_INTEGER)
    return NUMBER(s.low);
#else
    return uintBitsToFloat(s.low);
#endif
}

// Declares the binding for the push member `name`, whose value SCALAR_VALUE(name) gives.
#define SCALAR(index, name) \
    VIEW(index, readonly, STORED, name##_stored); VIEW(index, readonly, NUMBER, name##_wide)

#define SCALAR_VALUE(name)                                                     \
    (name.source == SCALAR_ON_HOST ? scalar_factor(name)                       \
     : name.source == SCALAR_WIDE ? scalar_factor(name) * name##_wide[name.first] \
                                  : scalar_factor(name) * decode(name##_stored[name.first]))

// alpha * sum + beta * old as BLAS has it: a term with a factor of 0 is left out, and not read.
#define BLAS_BLEND(alpha, sum, beta, old)                       \
    (((alpha) == NUMBER(0) ? NUMBER(0) : (alpha) * (sum)) +     \
     ((beta) == NUMBER(0) ? NUMBER(0) : (beta) * (old)))
