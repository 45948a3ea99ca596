/* Works out the dtype of each value of a formula.
 *
 * An operation on values that have dtypes is computed in their promotion. One on weak values alone,
 * such as 2 * pi, stays weak until it meets a dtype, which is then handed down to its arguments. So
 * the same constant is exact to f64 beside an f64, and needs no f64 beside an f32. */
#include "kernels/map/typing.h"

enum {
    NO_DTYPE = DTYPE_COUNT,
    DOUBLE_DTYPES = DTYPE_BIT(MILLRACE_F64) | DTYPE_BIT(MILLRACE_C128)
};

/* In the order of promotion. */
typedef enum category {
    BOOLEAN,
    INTEGER,
    REAL,
    COMPLEX
} category;

static bool is_in(uint32_t dtypes, uint32_t dtype)
{
    return dtypes & DTYPE_BIT(dtype);
}

static category category_of(uint32_t dtype)
{
    return is_in(COMPLEX_DTYPES, dtype)   ? COMPLEX
           : is_in(FLOAT_DTYPES, dtype)   ? REAL
           : is_in(INTEGER_DTYPES, dtype) ? INTEGER
                                          : BOOLEAN;
}

static category category_needed(weakness w)
{
    return w == WEAK_COMPLEX ? COMPLEX : w == WEAK_FLOAT ? REAL : w == STRONG ? BOOLEAN : INTEGER;
}

static uint32_t complex_of(uint32_t dtype)
{
    return is_in(DOUBLE_DTYPES, dtype) ? MILLRACE_C128 : MILLRACE_C64;
}

/* Returns the float dtype for values that nothing else gives a precision. */
static uint32_t default_real(const formula *f)
{
    uint32_t dtypes = 0;
    for (uint32_t i = 0; i < f->input_count; i++)
        dtypes |= f->inputs[i].is_number ? 0 : DTYPE_BIT(f->inputs[i].dtype);
    for (uint32_t i = 0; i < f->output_count; i++)
        dtypes |= DTYPE_BIT(f->outputs[i].dtype);
    return dtypes & DOUBLE_DTYPES ? MILLRACE_F64 : MILLRACE_F32;
}

/* Returns the dtype of a weak value beside one of `dtype`, which may be NO_DTYPE. */
static uint32_t dtype_for_weak(const formula *f, weakness w, uint32_t dtype)
{
    category has = category_of(dtype), needs = category_needed(w);
    if (has >= needs)
        return dtype;
    if (needs == COMPLEX)
        return complex_of(has == REAL ? dtype : default_real(f));
    bool is_integer = needs == INTEGER && f->flags & FORMULA_KEEPS_INTEGERS;
    return is_integer ? f->outputs[0].dtype : default_real(f);
}

/* Returns the smallest dtype that holds both, except that a float counts as holding any integer.
 * For u64 and a signed integer it returns NO_DTYPE. */
static uint32_t promote(uint32_t a, uint32_t b)
{
    if (category_of(a) < category_of(b) ||
        (category_of(a) == category_of(b) && dtype_bytes(a) < dtype_bytes(b)))
        return promote(b, a);
    if (a == b || category_of(b) == BOOLEAN ||
        (category_of(b) == INTEGER && category_of(a) > INTEGER))
        return a;
    if (category_of(a) == COMPLEX)
        return is_in(DOUBLE_DTYPES, b) ? MILLRACE_C128 : a;
    if (category_of(a) == REAL)
        return dtype_bytes(a) > dtype_bytes(b) ? a : MILLRACE_F32;
    if (is_in(SIGNED_DTYPES, a) == is_in(SIGNED_DTYPES, b) ||
        (is_in(SIGNED_DTYPES, a) && dtype_bytes(a) > dtype_bytes(b)))
        return a;
    uint32_t bytes = dtype_bytes(a);
    return bytes == 1   ? MILLRACE_I16
           : bytes == 2 ? MILLRACE_I32
           : bytes == 4 ? MILLRACE_I64
                        : NO_DTYPE;
}

/* Gives a weak value, and the weak values that it is made of, the dtype to go with `beside`. */
static void settle(compiled_formula *compiled, uint16_t which, uint32_t beside)
{
    value *v = &compiled->values[which];
    if (v->weakness == STRONG)
        return;
    uint32_t dtype = dtype_for_weak(compiled->f, v->weakness, beside);
    dtype = v->weakness == WEAK_COMPLEX ? dtype : dtype_of_parts(dtype);
    v->weakness = STRONG;
    v->dtype = v->computed_in = (uint8_t)dtype;
    if (v->source != FROM_OPERATION)
        return;
    if (v->operation->kind == PAIRING)
        v->computed_in = (uint8_t)dtype_of_parts(dtype);
    else if (!is_in(v->operation->dtypes, dtype)) /* a bit operator beside a float */
        v->dtype = v->computed_in = MILLRACE_I32;
    for (uint32_t i = 0; i < v->operation->arity; i++)
        settle(compiled, v->arguments[i], v->computed_in);
}

static millrace_status fail_too_long(const value *v)
{
    return FAIL_AT_COLUMN(v->column, MILLRACE_ERROR_COMPILE, "it has more than %d operations",
                          FORMULA_MOST_OPERATIONS);
}

millrace_status typing_add(compiled_formula *compiled, value v, uint16_t *made)
{
    compiled->operation_count += v.source == FROM_OPERATION;
    if (compiled->operation_count > FORMULA_MOST_OPERATIONS ||
        compiled->value_count == FORMULA_MOST_VALUES)
        return fail_too_long(&v);
    *made = (uint16_t)compiled->value_count++;
    compiled->values[*made] = v;
    return MILLRACE_OK;
}

millrace_status typing_use(compiled_formula *compiled, uint16_t named, uint16_t *made)
{
    value copy = compiled->values[named];
    *made = named;
    if (copy.weakness == STRONG)
        return MILLRACE_OK;
    for (uint32_t i = 0; copy.source == FROM_OPERATION && i < copy.operation->arity; i++)
        TRY(typing_use(compiled, copy.arguments[i], &copy.arguments[i]));
    return typing_add(compiled, copy, made);
}

static millrace_status fail_for_dtype(const value *v, uint32_t dtype)
{
    const operation *o = v->operation;
    const char *advice = category_of(dtype) == COMPLEX ? "take real() or abs() first"
                         : category_of(dtype) == REAL  ? "convert it, as in i32(x)"
                         : o->symbol                   ? "use `//`, or convert it, as in f32(x)"
                                                       : "convert it, as in f32(x)";
    return FAIL_AT_COLUMN(v->column, MILLRACE_ERROR_UNSUPPORTED, "there is no `%s` for %s; %s",
                          o->symbol ? o->symbol : o->name, dtype_name(dtype), advice);
}

/* Finds the promotion of the arguments that have dtypes, and the greatest weakness of the rest. */
static millrace_status promote_arguments(const compiled_formula *compiled, const value *v,
                                         uint32_t *dtype, weakness *weak)
{
    *dtype = MILLRACE_BOOL;
    *weak = STRONG;
    for (uint32_t i = v->operation->kind == CHOICE; i < v->operation->arity; i++) {
        const value *argument = &compiled->values[v->arguments[i]];
        uint32_t both = argument->weakness ? *dtype : promote(*dtype, argument->dtype);
        if (both == NO_DTYPE)
            return FAIL_AT_COLUMN(v->column, MILLRACE_ERROR_UNSUPPORTED,
                                  "no dtype holds both %s and %s; convert one, as in i64(x)",
                                  dtype_name(*dtype), dtype_name(argument->dtype));
        *dtype = both;
        *weak = (weakness)larger(*weak, argument->weakness);
    }
    return MILLRACE_OK;
}

/* Sets what an operation is computed in, or else its weakness. */
static millrace_status choose_computation(compiled_formula *compiled, value *v)
{
    const formula *f = compiled->f;
    const operation *o = v->operation;
    uint32_t dtype;
    weakness weak;
    TRY(promote_arguments(compiled, v, &dtype, &weak));
    if (dtype == MILLRACE_BOOL && weak == STRONG && !is_in(o->dtypes, MILLRACE_BOOL))
        weak = WEAK_WHOLE;
    bool is_integer = category_of(dtype) <= INTEGER && category_needed(weak) <= INTEGER;
    if (is_integer && !(o->dtypes & INTEGER_DTYPES)) {
        if (f->flags & FORMULA_KEEPS_INTEGERS)
            return fail_for_dtype(v, f->outputs[0].dtype);
        weak = WEAK_FLOAT;
    }
    uint32_t computed_in = dtype_for_weak(f, weak, dtype);
    bool is_weak = dtype == MILLRACE_BOOL && weak != STRONG;
    if (!is_in(o->dtypes, computed_in) && !(is_weak && is_integer))
        return fail_for_dtype(v, computed_in);
    v->computed_in = (uint8_t)computed_in;
    if (is_weak && o->kind != TEST && !(o->kind == REAL_PART && weak == WEAK_COMPLEX))
        v->weakness = (uint8_t)(o->kind == PAIRING ? WEAK_COMPLEX : weak);
    return MILLRACE_OK;
}

static millrace_status type_promoted(compiled_formula *compiled, value *v)
{
    operation_kind kind = v->operation->kind;
    if (kind == CHOICE)
        settle(compiled, v->arguments[0], NO_DTYPE);
    TRY(choose_computation(compiled, v));
    for (uint32_t i = 0; !v->weakness && i < v->operation->arity; i++)
        settle(compiled, v->arguments[i], v->computed_in);
    v->dtype = (uint8_t)(kind == TEST        ? MILLRACE_BOOL
                         : kind == REAL_PART ? dtype_of_parts(v->computed_in)
                         : kind == PAIRING   ? complex_of(v->computed_in)
                                             : v->computed_in);
    return MILLRACE_OK;
}

static millrace_status type_conversion(compiled_formula *compiled, value *v)
{
    settle(compiled, v->arguments[0], v->dtype);
    uint32_t from = compiled->values[v->arguments[0]].dtype;
    v->computed_in = v->dtype;
    if (category_of(from) == COMPLEX && is_in(INTEGER_DTYPES | FLOAT_DTYPES, v->dtype))
        return FAIL_AT_COLUMN(v->column, MILLRACE_ERROR_INVALID_ARGUMENT,
                              "%s does not fit in %s; take real() or abs() first", dtype_name(from),
                              dtype_name(v->dtype));
    return MILLRACE_OK;
}

static bool is_sum_or_product(const value *v)
{
    return v->source == FROM_OPERATION && v->operation->kind == REDUCTION &&
           !is_in(v->operation->dtypes, MILLRACE_BOOL);
}

static millrace_status type_reduction(compiled_formula *compiled, value *v)
{
    const value *argument = &compiled->values[v->arguments[0]];
    if (compiled->f->flags & FORMULA_NO_REDUCTIONS)
        return FAIL_AT_COLUMN(v->column, MILLRACE_ERROR_COMPILE,
                              "`%s` of one argument is a reduction, which %s", v->operation->name,
                              compiled->f->flags & FORMULA_NO_INDICES ? "an epilogue cannot have"
                                                                      : "only evaluate has");
    if (argument->is_reduced)
        return FAIL_AT_COLUMN(
            v->column, MILLRACE_ERROR_COMPILE,
            "a reduction cannot use another's result; give it a formula of its own");
    settle(compiled, v->arguments[0], argument->weakness == WEAK_WHOLE ? MILLRACE_I32 : NO_DTYPE);
    uint32_t dtype = is_in(v->operation->dtypes, MILLRACE_I32) ? argument->dtype : MILLRACE_BOOL;
    if (is_sum_or_product(v) && category_of(dtype) <= INTEGER && dtype_bytes(dtype) < 4)
        dtype = is_in(UNSIGNED_DTYPES, dtype) ? MILLRACE_U32 : MILLRACE_I32;
    v->dtype = v->computed_in = (uint8_t)dtype;
    v->is_reduced = true;
    return is_in(v->operation->dtypes, dtype) ? MILLRACE_OK : fail_for_dtype(v, dtype);
}

millrace_status typing_add_operation(compiled_formula *compiled, value v, uint16_t *made)
{
    v.source = FROM_OPERATION;
    for (uint32_t i = 0; i < v.operation->arity; i++)
        v.is_reduced |= compiled->values[v.arguments[i]].is_reduced;
    switch (v.operation->kind) {
    case LOGIC:
        for (uint32_t i = 0; i < v.operation->arity; i++)
            settle(compiled, v.arguments[i], NO_DTYPE);
        v.dtype = v.computed_in = MILLRACE_BOOL;
        break;
    case CONVERSION:
        TRY(type_conversion(compiled, &v));
        break;
    case REDUCTION:
        TRY(type_reduction(compiled, &v));
        break;
    default:
        TRY(type_promoted(compiled, &v));
    }
    return typing_add(compiled, v, made);
}

millrace_status typing_set_output(compiled_formula *compiled, uint32_t output, uint16_t given,
                                  uint16_t *made)
{
    value *v = &compiled->values[given];
    compiled->outputs[output] = *made = given;
    if (compiled->f->flags & FORMULA_ASKS_DTYPE) {
        settle(compiled, given, v->weakness == WEAK_WHOLE ? MILLRACE_I32 : NO_DTYPE);
        return MILLRACE_OK;
    }
    /* A sum that goes straight to a wider output is added up in that. One with a name keeps its
     * dtype for its other uses. */
    uint32_t dtype = dtype_of_values(compiled->f->outputs[output].dtype);
    bool is_wider = category_of(dtype) == category_of(v->dtype)
                        ? dtype_bytes(dtype) >= dtype_bytes(v->dtype)
                        : promote(dtype, v->dtype) == dtype;
    if (is_sum_or_product(v) && is_wider && !v->is_named)
        v->dtype = v->computed_in = (uint8_t)dtype;
    /* The conversion is no operation of the user's, so it does not count toward their limit. */
    compiled->operation_count--;
    value stored = {operation_named("convert"), .arguments = {given}, .column = v->column,
                    .dtype = (uint8_t)dtype};
    return typing_add_operation(compiled, stored, made);
}
