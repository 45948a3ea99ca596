/* Checks that the numbers of a formula fit the dtypes that they are used in. */
#include "kernels/common/scalar.h"
#include "kernels/map/formula.h"

#include <math.h>
#include <string.h>

millrace_status formula_encode_literal(const value *literal, uint32_t bits[2])
{
    uint32_t dtype = literal->dtype;
    bool is_signed = DTYPE_BIT(dtype) & SIGNED_DTYPES;
    if (literal->whole && (dtype == MILLRACE_I64 || dtype == MILLRACE_U64)) {
        memcpy(bits, &literal->whole, sizeof literal->whole);
        if (!is_signed || literal->whole - literal->is_negated <= INT64_MAX)
            return MILLRACE_OK;
    } else {
        /* The least integer is its own negation. */
        bool is_least = is_signed && literal->is_negated &&
                        literal->number == ldexp(1, 8 * (int)dtype_bytes(dtype) - 1);
        if (scalar_encode("", is_least ? -literal->number : literal->number, dtype, bits) ==
            MILLRACE_OK)
            return MILLRACE_OK;
    }
    return FAIL_AT_COLUMN(literal->column, MILLRACE_ERROR_COMPILE, "%s cannot hold %.15g",
                          dtype_name(dtype), literal->number);
}

/* Returns the exact result of an integer operation, or NaN if that depends on an array. A choice
 * counts as negative if it can be. */
static double fold(const value *v, const double *known)
{
    const char *name = v->operation->name;
    uint32_t count = v->operation->arity;
    double a = known[v->arguments[count == 3]], b = known[v->arguments[count - 1]];
    if (v->operation->kind == CHOICE)
        return fmin(a, b) < 0 ? fmin(a, b) : NAN;
    const struct {
        const char *name;
        double result;
    } folds[] = {{"add", a + b},
                 {"subtract", a - b},
                 {"multiply", a * b},
                 {"negate", -a},
                 {"min", fmin(a, b)},
                 {"max", fmax(a, b)},
                 {"abs", fabs(a)},
                 {"relu", fmax(a, 0)},
                 {"pow", pow(a, b)},
                 {"shift_left", a * exp2(b)},
                 {"floor_divide", b ? floor(a / b) : 0},
                 {"remainder", b ? fmod(a, b) : 0}};
    for (size_t i = 0; i < COUNT_OF(folds) && !isnan(a) && !isnan(b); i++) {
        if (strcmp(name, folds[i].name) == 0)
            return folds[i].result;
    }
    return NAN;
}

static bool is_sign_blind(const value *v)
{
    static const char *const sign_blind[] = {"add",     "subtract", "multiply", "negate",
                                             "where",   "bit_and",  "bit_or",   "bit_xor",
                                             "bit_not", "convert",  "sum",      "product"};
    for (size_t i = 0; i < COUNT_OF(sign_blind); i++) {
        if (strcmp(v->operation->name, sign_blind[i]) == 0)
            return true;
    }
    return false;
}

/* A negative number becomes a large one in an unsigned dtype, which would silently change a
 * comparison, a division or the like. */
static millrace_status check_signs(const value *v, const double *known)
{
    /* Of a power, only the exponent's sign matters. */
    for (uint32_t i = strcmp(v->operation->name, "pow") == 0; i < v->operation->arity; i++) {
        if (known[v->arguments[i]] < 0)
            return FAIL_AT_COLUMN(v->column, MILLRACE_ERROR_INVALID_ARGUMENT,
                                  "this operation depends on the sign of %.15g, which %s cannot "
                                  "hold; convert to a signed dtype, or give a number that is not "
                                  "negative",
                                  known[v->arguments[i]], dtype_name(v->computed_in));
    }
    return MILLRACE_OK;
}

/* Literals alone may make an integer that its dtype cannot hold, as in x / (1 << 53). Only a step
 * on the way may wrap around, as in (1 << 32) - 1. */
static millrace_status check_constants(const compiled_formula *compiled, const double *known)
{
    bool is_constant[FORMULA_MOST_VALUES], may_wrap[FORMULA_MOST_VALUES] = {false};
    for (uint32_t i = 0; i < compiled->value_count; i++) {
        const value *v = &compiled->values[i];
        is_constant[i] = v->source == FROM_LITERAL || v->source == FROM_OPERATION;
        uint32_t arity = v->source == FROM_OPERATION ? v->operation->arity : 0;
        for (uint32_t nth = 0; nth < arity; nth++)
            is_constant[i] &= is_constant[v->arguments[nth]];
        for (uint32_t nth = 0; is_constant[i] && nth < arity; nth++)
            may_wrap[v->arguments[nth]] = is_sign_blind(v) &&
                                          v->dtype == compiled->values[v->arguments[nth]].dtype &&
                                          !isnan(known[i]);
    }
    for (uint32_t i = 0; i < compiled->value_count; i++) {
        const value *v = &compiled->values[i];
        if (!v->is_used || !is_constant[i] || may_wrap[i] || v->source != FROM_OPERATION ||
            !(DTYPE_BIT(v->dtype) & INTEGER_DTYPES))
            continue;
        double half = ldexp(1, 8 * (int)dtype_bytes(v->dtype) - 1);
        if (known[i] < -half || known[i] > (DTYPE_BIT(v->dtype) & SIGNED_DTYPES ? 1 : 2) * half - 1)
            return FAIL_AT_COLUMN(v->column, MILLRACE_ERROR_COMPILE, "%s cannot hold %.17g",
                                  dtype_name(v->dtype), known[i]);
    }
    return MILLRACE_OK;
}

millrace_status formula_check_numbers(compiled_formula *compiled)
{
    const formula *f = compiled->f;
    double known[FORMULA_MOST_VALUES]; /* what each value is, or NaN if it depends on an array */
    for (uint32_t i = 0; i < compiled->value_count; i++) {
        const value *v = &compiled->values[i];
        known[i] = v->source == FROM_LITERAL     ? v->number
                   : v->source == FROM_OPERATION ? fold(v, known)
                   : v->index < f->input_count   ? f->inputs[v->index].value
                                                 : NAN;
        if (v->is_used && v->source == FROM_LITERAL)
            TRY(formula_encode_literal(v, (uint32_t[2]){0}));
        if (v->is_used && v->source == FROM_OPERATION &&
            DTYPE_BIT(v->computed_in) & UNSIGNED_DTYPES && !is_sign_blind(v)) {
            compiled->summary.has_unsigned = true;
            TRY(check_signs(v, known));
        }
    }
    /* Release 1.0 lets such constants wrap around. */
    return f->flags & FORMULA_KEEPS_INTEGERS ? MILLRACE_OK : check_constants(compiled, known);
}
