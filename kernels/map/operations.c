/* Holds the table of a formula's operators and functions. */
#include "kernels/map/operations.h"

#include <string.h>

enum {
    BOOLS = DTYPE_BIT(MILLRACE_BOOL),
    BITS = BOOLS | INTEGER_DTYPES,
    REALS = INTEGER_DTYPES | FLOAT_DTYPES,
    ORDERED = BOOLS | REALS,
    INEXACT = FLOAT_DTYPES | COMPLEX_DTYPES,
    NUMBERS = REALS | COMPLEX_DTYPES,
    ANY = BOOLS | NUMBERS
};

#define REAL_FUNCTION(name, arity)                                                           \
    {                                                                                        \
        name, arity, FLOAT_DTYPES, .library_dtypes = FLOAT_DTYPES, .is_transcendental = true \
    }
#define ALGEBRAIC_FUNCTION(name, arity)                           \
    {                                                             \
        name, arity, FLOAT_DTYPES, .library_dtypes = FLOAT_DTYPES \
    }
#define ANALYTIC_FUNCTION(name)                                                \
    {                                                                          \
        name, 1, INEXACT, .library_dtypes = INEXACT, .is_transcendental = true \
    }
#define ROUNDING(name)                                 \
    {                                                  \
        name, 1, REALS, .library_dtypes = FLOAT_DTYPES \
    }

/* clang-format off */
static const operation operations[] = {
    {"add", 2, NUMBERS, .symbol = "+"},
    {"subtract", 2, NUMBERS, .symbol = "-"},
    {"negate", 1, NUMBERS, .symbol = "-"},
    {"multiply", 2, NUMBERS, .symbol = "*"},
    {"divide", 2, INEXACT, INEXACT, .symbol = "/"},
    {"floor_divide", 2, REALS, FLOAT_DTYPES, .symbol = "//"},
    {"remainder", 2, REALS, FLOAT_DTYPES, .symbol = "%"},
    {"bit_and", 2, BITS, .symbol = "&"},
    {"bit_or", 2, BITS, .symbol = "|"},
    {"bit_xor", 2, BITS, .symbol = "^"},
    {"bit_not", 1, BITS, .symbol = "~"},
    {"shift_left", 2, INTEGER_DTYPES, .symbol = "<<"},
    {"shift_right", 2, INTEGER_DTYPES, .symbol = ">>"},
    {"equal", 2, ANY, .kind = TEST, .symbol = "=="},
    {"unequal", 2, ANY, .kind = TEST, .symbol = "!="},
    {"less", 2, ORDERED, .kind = TEST, .symbol = "<"},
    {"greater", 2, ORDERED, .kind = TEST, .symbol = ">"},
    {"at_most", 2, ORDERED, .kind = TEST, .symbol = "<="},
    {"at_least", 2, ORDERED, .kind = TEST, .symbol = ">="},
    {"and", 2, BOOLS, .kind = LOGIC, .symbol = "&&"},
    {"or", 2, BOOLS, .kind = LOGIC, .symbol = "||"},
    {"not", 1, BOOLS, .kind = LOGIC, .symbol = "!"},
    {"convert", 1, ANY, .kind = CONVERSION, .symbol = "a conversion"},

    {"where", 3, ANY, .kind = CHOICE},
    {"min", 2, .dtypes = ORDERED},
    {"max", 2, .dtypes = ORDERED},
    {"clamp", 3, .dtypes = REALS},
    {"relu", 1, .dtypes = REALS},
    {"abs", 1, NUMBERS, INEXACT, .kind = REAL_PART},
    {"sign", 1, NUMBERS, .library_dtypes = INEXACT},
    {"pow", 2, NUMBERS, .library_dtypes = INEXACT, .is_transcendental = true},
    {"complex", 2, FLOAT_DTYPES, .kind = PAIRING},
    {"real", 1, NUMBERS, .kind = REAL_PART},
    {"imag", 1, NUMBERS, .kind = REAL_PART},
    {"arg", 1, INEXACT, COMPLEX_DTYPES, .kind = REAL_PART, .is_transcendental = true},
    {"conj", 1, .dtypes = NUMBERS},
    {"isnan", 1, INEXACT, FLOAT_DTYPES, .kind = TEST},
    {"isinf", 1, INEXACT, FLOAT_DTYPES, .kind = TEST},
    {"isfinite", 1, INEXACT, FLOAT_DTYPES, .kind = TEST},
    {"signbit", 1, FLOAT_DTYPES, FLOAT_DTYPES, .kind = TEST},
    ROUNDING("floor"), ROUNDING("ceil"), ROUNDING("trunc"),
    {"round", 1, NUMBERS, .library_dtypes = FLOAT_DTYPES},
    {"sqrt", 1, INEXACT, .library_dtypes = INEXACT},
    ANALYTIC_FUNCTION("exp"), ANALYTIC_FUNCTION("expm1"),
    ANALYTIC_FUNCTION("log"), ANALYTIC_FUNCTION("log1p"), ANALYTIC_FUNCTION("log2"),
    ANALYTIC_FUNCTION("log10"), ANALYTIC_FUNCTION("sin"), ANALYTIC_FUNCTION("cos"),
    ANALYTIC_FUNCTION("tan"), ANALYTIC_FUNCTION("asin"), ANALYTIC_FUNCTION("acos"),
    ANALYTIC_FUNCTION("atan"), ANALYTIC_FUNCTION("sinh"), ANALYTIC_FUNCTION("cosh"),
    ANALYTIC_FUNCTION("tanh"), ANALYTIC_FUNCTION("asinh"), ANALYTIC_FUNCTION("acosh"),
    ANALYTIC_FUNCTION("atanh"),
    REAL_FUNCTION("exp2", 1), REAL_FUNCTION("erf", 1), REAL_FUNCTION("erfc", 1),
    REAL_FUNCTION("lgamma", 1), REAL_FUNCTION("tgamma", 1), REAL_FUNCTION("sigmoid", 1),
    REAL_FUNCTION("silu", 1), REAL_FUNCTION("gelu", 1), REAL_FUNCTION("logaddexp", 2),
    REAL_FUNCTION("atan2", 2),
    ALGEBRAIC_FUNCTION("rsqrt", 1), ALGEBRAIC_FUNCTION("cbrt", 1), ALGEBRAIC_FUNCTION("fmod", 2),
    ALGEBRAIC_FUNCTION("fmin", 2), ALGEBRAIC_FUNCTION("fmax", 2), ALGEBRAIC_FUNCTION("fdim", 2),
    ALGEBRAIC_FUNCTION("hypot", 2), ALGEBRAIC_FUNCTION("copysign", 2),
    ALGEBRAIC_FUNCTION("nextafter", 2), ALGEBRAIC_FUNCTION("ldexp", 2),
    ALGEBRAIC_FUNCTION("fma", 3),

    {"sum", 1, NUMBERS, .kind = REDUCTION, .combines = "add"},
    {"product", 1, NUMBERS, .kind = REDUCTION, .combines = "multiply"},
    {"min", 1, ORDERED, .kind = REDUCTION, .combines = "min"},
    {"max", 1, ORDERED, .kind = REDUCTION, .combines = "max"},
    {"any", 1, BOOLS, .kind = REDUCTION, .combines = "bit_or"},
    {"all", 1, BOOLS, .kind = REDUCTION, .combines = "bit_and"},
};
/* clang-format on */

const operation *operation_of_function(const char *name, size_t length, uint32_t arity)
{
    const operation *found = NULL;
    for (const operation *o = operations; o < operations + COUNT_OF(operations); o++) {
        bool is_named = !o->symbol && strncmp(o->name, name, length) == 0 && o->name[length] == 0;
        if (is_named && (!found || o->arity == arity))
            found = o;
    }
    return found;
}

const operation *operation_named(const char *name)
{
    const operation *o = operations;
    while (strcmp(o->name, name) != 0)
        o++;
    return o;
}
