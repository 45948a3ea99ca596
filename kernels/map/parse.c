/* Parses a formula's statements and expressions, by precedence climbing with Python's order of
 * operators. The parsing functions add their values through typing.h, and give the number of the
 * last in `*made`. */
#include "kernels/map/parse.h"

#include "kernels/map/typing.h"
#include "runtime/base/plain_locale.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#define FAIL_SYNTAX(p, place, ...) \
    FAIL_AT_COLUMN(column_of(p, place), MILLRACE_ERROR_COMPILE, __VA_ARGS__)

/* From the loosest to the tightest. */
typedef enum precedence {
    CONDITIONAL,
    LOGICAL_OR,
    LOGICAL_AND,
    LOGICAL_NOT,
    COMPARISON,
    BIT_OR,
    BIT_XOR,
    BIT_AND,
    SHIFT,
    SUM,
    PRODUCT,
    SIGN,
    POWER
} precedence;

/* The first match is taken, so a symbol must come before any shorter one that it starts with. */
static const struct infix {
    const char *symbol, *name;
    precedence binds;
} infixes[] = {
    {"||", "or", LOGICAL_OR},       {"or", "or", LOGICAL_OR},
    {"&&", "and", LOGICAL_AND},     {"and", "and", LOGICAL_AND},
    {"|", "bit_or", BIT_OR},        {"^", "bit_xor", BIT_XOR},
    {"&", "bit_and", BIT_AND},      {"<<", "shift_left", SHIFT},
    {">>", "shift_right", SHIFT},   {"==", "equal", COMPARISON},
    {"!=", "unequal", COMPARISON},  {"<=", "at_most", COMPARISON},
    {">=", "at_least", COMPARISON}, {"<", "less", COMPARISON},
    {">", "greater", COMPARISON},   {"+", "add", SUM},
    {"-", "subtract", SUM},         {"**", "pow", POWER},
    {"*", "multiply", PRODUCT},     {"//", "floor_divide", PRODUCT},
    {"/", "divide", PRODUCT},       {"%", "remainder", PRODUCT},
};

static const struct {
    const char *name;
    double value;
} constants[] = {{"pi", M_PI}, {"inf", INFINITY}, {"nan", NAN}};

/* A name that a statement has set. It hides any earlier one, and any input. */
typedef struct assignment {
    uint16_t start, length; /* of the name, in the text */
    uint16_t value;
} assignment;

typedef struct parser {
    compiled_formula *compiled;
    const formula *f;
    const char *at; /* the next character to read, which is never a space */
    int depth;
    uint32_t outputs_set; /* a mask */
    assignment *assignments;
    size_t assignment_count;
} parser;

/* Parses an expression whose operators all bind at least as tightly as `loosest`. */
static millrace_status parse(parser *p, precedence loosest, uint16_t *made);

static uint16_t column_of(const parser *p, const char *place)
{
    return (uint16_t)(place - p->f->text + 1);
}

static void advance(parser *p, size_t length)
{
    p->at += length + strspn(p->at + length, " \t\r\n");
}

/* Steps over `token` and returns true if it comes next, unless it is only the start of a name. */
static bool take(parser *p, const char *token)
{
    size_t length = strlen(token);
    if (strncmp(p->at, token, length) != 0 ||
        (strchr(NAME_CHARACTERS, token[0]) && strspn(p->at, NAME_CHARACTERS) != length))
        return false;
    advance(p, length);
    return true;
}

static millrace_status fail_expecting(const parser *p, const char *wanted)
{
    unsigned char found = (unsigned char)*p->at;
    if (found == 0)
        return FAIL_SYNTAX(p, p->at, "expected %s, but it ends", wanted);
    if (found < ' ' || found > '~')
        return FAIL_SYNTAX(p, p->at, "expected %s, not the byte 0x%02x", wanted, found);
    return FAIL_SYNTAX(p, p->at, "expected %s, not `%c`", wanted, found);
}

static bool is_named(const char *place, size_t length, const char *name)
{
    return strncmp(place, name, length) == 0 && name[length] == 0;
}

static millrace_status add_operation(parser *p, const char *place, const char *name, value v,
                                     uint16_t *made)
{
    v.operation = operation_named(name);
    v.column = column_of(p, place);
    return typing_add_operation(p->compiled, v, made);
}

static millrace_status add_literal(parser *p, const char *place, value v, uint16_t *made)
{
    v.source = FROM_LITERAL;
    v.column = column_of(p, place);
    v.weakness = p->f->flags & FORMULA_KEEPS_INTEGERS ? WEAK_WHOLE : v.weakness;
    return typing_add(p->compiled, v, made);
}

static millrace_status parse_number(parser *p, uint16_t *made)
{
    PLAIN_LOCALE();
    const char *place = p->at;
    char *end, *whole_end;
    value v = {.number = strtod(place, &end), .weakness = WEAK_FLOAT};
    if (end == place)
        return fail_expecting(p, "a value");
    errno = 0;
    uint64_t whole =
        strtoull(place, &whole_end, strspn(place, "0xX") > strspn(place, "0") ? 16 : 10);
    if (whole_end == end) {
        v.weakness = WEAK_WHOLE;
        v.whole = errno == 0 && whole >> 53 ? whole : 0;
    }
    bool is_imaginary = *end == 'j' && strspn(end, NAME_CHARACTERS) == 1;
    advance(p, (size_t)(end - place) + is_imaginary);
    TRY(add_literal(p, place, v, made));
    if (!is_imaginary)
        return MILLRACE_OK;
    value pair = {.arguments = {0, *made}};
    TRY(add_literal(p, place, (value){.weakness = WEAK_WHOLE}, &pair.arguments[0]));
    return add_operation(p, place, "complex", pair, made);
}

/* Parses the rest of index() or index(axis), which is one more input unless it has come before. */
static millrace_status parse_index(parser *p, const char *place, uint16_t *made)
{
    formula_summary *summary = &p->compiled->summary;
    int axis = FLAT_INDEX;
    if (p->f->flags & FORMULA_NO_INDICES)
        return FAIL_SYNTAX(p, place, "an epilogue has no `index`");
    if (*p->at != ')') {
        int sign = take(p, "-") ? -1 : 1;
        if (strspn(p->at, DIGITS) != 1)
            return fail_expecting(p, "an axis of one digit");
        axis = sign * (*p->at - '0');
        advance(p, 1);
    }
    if (!take(p, ")"))
        return fail_expecting(p, "`)`");
    uint32_t nth = 0;
    while (nth < summary->index_count && summary->index_axes[nth] != axis)
        nth++;
    if (p->f->input_count + nth == FORMULA_MOST_INPUTS)
        return FAIL_SYNTAX(p, place, "inputs and indices together are more than %d",
                           FORMULA_MOST_INPUTS);
    summary->index_axes[nth] = (int8_t)axis;
    summary->index_count += nth == summary->index_count;
    *made = (uint16_t)(p->f->input_count + nth);
    bool is_long =
        p->f->flags & (axis == FLAT_INDEX ? FORMULA_LONG_FLAT_INDEX : FORMULA_LONG_AXIS_INDEX);
    p->compiled->values[*made].dtype = is_long ? MILLRACE_I64 : MILLRACE_I32;
    return MILLRACE_OK;
}

/* Finds a function, which may be the conversion to the dtype that it is named for. */
static void find_function(const char *name, size_t length, uint32_t arity, value *v)
{
    v->operation = operation_of_function(name, length, arity);
    for (uint32_t dtype = 0; dtype < DTYPE_COUNT; dtype++) {
        if (dtype == dtype_of_values(dtype) && is_named(name, length, dtype_name(dtype))) {
            v->operation = operation_named("convert");
            v->dtype = (uint8_t)dtype;
        }
    }
}

static millrace_status parse_call(parser *p, const char *place, size_t length, uint16_t *made)
{
    int shown = (int)smaller(length, FORMULA_LONGEST_NAME);
    value v = {.column = column_of(p, place)};
    if (is_named(place, length, "index"))
        return parse_index(p, place, made);
    find_function(place, length, 0, &v);
    if (!v.operation)
        return FAIL_SYNTAX(p, place, "there is no function `%.*s`", shown, place);
    uint32_t count = 0;
    bool more = *p->at != ')';
    for (; more && count < v.operation->arity; more = take(p, ","))
        TRY(parse(p, CONDITIONAL, &v.arguments[count++]));
    if (!more && !take(p, ")"))
        return fail_expecting(p, count < v.operation->arity ? "`,`" : "`)`");
    find_function(place, length, count, &v);
    if (more || count != v.operation->arity)
        return FAIL_SYNTAX(p, place, "`%.*s` takes %u argument%s", shown, place, v.operation->arity,
                           v.operation->arity == 1 ? "" : "s");
    return typing_add_operation(p->compiled, v, made);
}

static millrace_status parse_name(parser *p, size_t length, uint16_t *made)
{
    const char *place = p->at;
    advance(p, length);
    if (take(p, "("))
        return parse_call(p, place, length, made);
    for (size_t i = p->assignment_count; i-- > 0;) {
        const assignment *set = &p->assignments[i];
        if (set->length == length && strncmp(place, p->f->text + set->start, length) == 0)
            return typing_use(p->compiled, set->value, made);
    }
    for (uint32_t i = 0; i < p->f->input_count; i++) {
        if (is_named(place, length, p->f->inputs[i].name)) {
            p->compiled->values[i].column = column_of(p, place);
            return typing_use(p->compiled, (uint16_t)i, made);
        }
    }
    for (size_t i = 0; i < COUNT_OF(constants); i++) {
        if (is_named(place, length, constants[i].name))
            return add_literal(p, place,
                               (value){.number = constants[i].value, .weakness = WEAK_FLOAT}, made);
    }
    return FAIL_SYNTAX(p, place, "there is no input `%.*s`",
                       (int)smaller(length, FORMULA_LONGEST_NAME), place);
}

static millrace_status parse_prefixed(parser *p, const char *place, const char *name,
                                      precedence binds, uint16_t *made)
{
    TRY(parse(p, binds, made));
    p->compiled->values[*made].is_negated = *place == '-';
    return add_operation(p, place, name, (value){.arguments = {*made}}, made);
}

static millrace_status parse_operand(parser *p, precedence loosest, uint16_t *made)
{
    const char *place = p->at;
    if (take(p, "-"))
        return parse_prefixed(p, place, "negate", SIGN, made);
    if (take(p, "+"))
        return parse(p, SIGN, made);
    if (take(p, "~"))
        return parse_prefixed(p, place, "bit_not", SIGN, made);
    if (take(p, "!"))
        return parse_prefixed(p, place, "not", SIGN, made);
    if (loosest <= LOGICAL_NOT && take(p, "not"))
        return parse_prefixed(p, place, "not", LOGICAL_NOT, made);
    if (take(p, "(")) {
        TRY(parse(p, CONDITIONAL, made));
        return take(p, ")") ? MILLRACE_OK : fail_expecting(p, "`)`");
    }
    if (strspn(p->at, DIGITS ".") > 0)
        return parse_number(p, made);
    size_t length = strspn(p->at, NAME_CHARACTERS);
    return length ? parse_name(p, length, made) : fail_expecting(p, "a value");
}

static const struct infix *take_infix(parser *p, precedence loosest)
{
    parser ahead = *p;
    for (size_t i = 0; i < COUNT_OF(infixes); i++) {
        if (!take(&ahead, infixes[i].symbol))
            continue;
        if (infixes[i].binds < loosest)
            return NULL;
        *p = ahead;
        return &infixes[i];
    }
    return NULL;
}

static millrace_status parse_infixes(parser *p, precedence loosest, uint16_t *made)
{
    for (bool compared = false;;) {
        const char *place = p->at;
        const struct infix *found = take_infix(p, loosest);
        if (!found)
            return MILLRACE_OK;
        /* C and Python disagree on what a < b < c means, so it is refused. */
        if (compared && found->binds == COMPARISON)
            return FAIL_SYNTAX(p, place, "comparisons do not chain; join them with `&&`");
        compared = found->binds == COMPARISON;
        value v = {.arguments = {*made}};
        TRY(parse(p, found->binds == POWER ? SIGN : found->binds + 1, &v.arguments[1]));
        TRY(add_operation(p, place, found->name, v, made));
    }
}

static millrace_status parse(parser *p, precedence loosest, uint16_t *made)
{
    if (++p->depth > FORMULA_MOST_DEPTH)
        return FAIL_SYNTAX(p, p->at, "it is nested more than %d deep", FORMULA_MOST_DEPTH);
    TRY(parse_operand(p, loosest, made));
    TRY(parse_infixes(p, loosest, made));
    const char *place = p->at;
    if (loosest == CONDITIONAL && take(p, "?")) {
        value v = {.arguments = {*made}};
        TRY(parse(p, CONDITIONAL, &v.arguments[1]));
        if (!take(p, ":"))
            return fail_expecting(p, "`:`");
        TRY(parse(p, CONDITIONAL, &v.arguments[2]));
        TRY(add_operation(p, place, "where", v, made));
    }
    p->depth--;
    return MILLRACE_OK;
}

/* Steps over `name =` and returns the name's length, or returns 0 if no such thing comes next. */
static size_t take_target(parser *p)
{
    size_t length = strspn(p->at, DIGITS) ? 0 : strspn(p->at, NAME_CHARACTERS);
    parser ahead = *p;
    advance(&ahead, length);
    if (length == 0 || take(&ahead, "==") || !take(&ahead, "="))
        return 0;
    *p = ahead;
    return length;
}

static millrace_status parse_assignment(parser *p, const char *place, size_t length)
{
    assignment set = {(uint16_t)(place - p->f->text), (uint16_t)length, 0};
    if (p->assignment_count == FORMULA_MOST_OPERATIONS)
        return FAIL_SYNTAX(p, place, "it has more than %d statements", FORMULA_MOST_OPERATIONS);
    TRY(parse(p, CONDITIONAL, &set.value));
    for (uint32_t i = 0; i < p->f->output_count; i++) {
        if (is_named(place, length, p->f->outputs[i].name)) {
            TRY(typing_set_output(p->compiled, i, set.value, &set.value));
            p->outputs_set |= 1U << i;
        }
    }
    p->compiled->values[set.value].is_named = true;
    p->assignments[p->assignment_count++] = set;
    return *p->at == 0 || take(p, ";") ? MILLRACE_OK : fail_expecting(p, "an operator or `;`");
}

/* An expression with no name ends the formula, and sets its only output. */
static millrace_status parse_last_expression(parser *p)
{
    const char *place = p->at;
    uint16_t made = 0;
    TRY(parse(p, CONDITIONAL, &made));
    if (*p->at)
        return fail_expecting(p, "an operator");
    if (p->f->output_count != 1 || p->outputs_set)
        return FAIL_SYNTAX(p, place, "it does not say which output it sets; write `name = ...`");
    p->outputs_set = 1;
    return typing_set_output(p->compiled, 0, made, &made);
}

millrace_status parse_formula(compiled_formula *compiled)
{
    assignment assignments[FORMULA_MOST_OPERATIONS];
    const formula *f = compiled->f;
    parser p = {compiled, f, f->text, .assignments = assignments};
    advance(&p, 0);
    do {
        const char *place = p.at;
        size_t length = take_target(&p);
        TRY(length ? parse_assignment(&p, place, length) : parse_last_expression(&p));
    } while (*p.at);
    for (uint32_t i = 0; i < f->output_count; i++) {
        if (!(p.outputs_set >> i & 1))
            return FAIL_SYNTAX(&p, p.at, "it ends without setting `%s`", f->outputs[i].name);
    }
    return MILLRACE_OK;
}
