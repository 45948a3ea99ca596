/* Parses an expression of millrace_map's language, and hands its steps to a writer.
 *
 * The parser uses precedence climbing, with Python's order of operators. It keeps no tree. Each
 * operation or number goes to the writer at once as a numbered value, and the parsing functions
 * give that number in `*value`. The inputs are the first values. */
#include "kernels/map/expression.h"

#include "kernels/common/scalar.h"
#include "runtime/base/plain_locale.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define DIGITS "0123456789"
#define NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_" DIGITS
#define FAIL_AT(p, place, status, format, ...)                                              \
    FAIL(status, "column %d of the expression: " format, (int)((place) - (p)->e->text) + 1, \
         ##__VA_ARGS__)
#define FAIL_SYNTAX(p, place, ...) FAIL_AT(p, place, MILLRACE_ERROR_COMPILE, __VA_ARGS__)

enum {
    SINGLE_PRECISION_DTYPES = FLOAT_DTYPES & ~DTYPE_BIT(MILLRACE_F64)
};

/* From the loosest to the tightest. */
typedef enum precedence {
    CONDITIONAL,
    LOGICAL_OR,
    LOGICAL_AND,
    LOGICAL_NOT,
    COMPARISON,
    SUM,
    PRODUCT,
    SIGN,
    POWER
} precedence;

typedef struct function {
    const char *name;
    int arity;
    uint32_t dtypes; /* the mask of those that it exists for */
} function;

static const function functions[] = {
    {"abs", 1, NUMBER_DTYPES},
    {"sign", 1, NUMBER_DTYPES},
    {"relu", 1, NUMBER_DTYPES},
    {"min", 2, NUMBER_DTYPES},
    {"max", 2, NUMBER_DTYPES},
    {"clamp", 3, NUMBER_DTYPES},
    {"where", 3, NUMBER_DTYPES},
    {"pow", 2, NUMBER_DTYPES},
    {"floor", 1, FLOAT_DTYPES},
    {"ceil", 1, FLOAT_DTYPES},
    {"trunc", 1, FLOAT_DTYPES},
    {"round", 1, FLOAT_DTYPES},
    {"isnan", 1, FLOAT_DTYPES},
    {"isinf", 1, FLOAT_DTYPES},
    {"sqrt", 1, FLOAT_DTYPES},
    {"rsqrt", 1, FLOAT_DTYPES},
    {"exp", 1, FLOAT_DTYPES},
    {"expm1", 1, FLOAT_DTYPES},
    {"log", 1, FLOAT_DTYPES},
    {"log1p", 1, FLOAT_DTYPES},
    {"tanh", 1, FLOAT_DTYPES},
    {"silu", 1, FLOAT_DTYPES},
    {"sigmoid", 1, FLOAT_DTYPES},
    {"erf", 1, SINGLE_PRECISION_DTYPES},
    {"gelu", 1, SINGLE_PRECISION_DTYPES},
    {"sin", 1, SINGLE_PRECISION_DTYPES},
    {"cos", 1, SINGLE_PRECISION_DTYPES},
};

/* The first match is taken, so a symbol must come before any shorter one that it starts with. */
static const struct infix {
    const char *symbol, *name;
    precedence binds;
} infixes[] = {
    {"||", "or", LOGICAL_OR},
    {"or", "or", LOGICAL_OR},
    {"&&", "and", LOGICAL_AND},
    {"and", "and", LOGICAL_AND},
    {"==", "equal", COMPARISON},
    {"!=", "unequal", COMPARISON},
    {"<=", "at_most", COMPARISON},
    {">=", "at_least", COMPARISON},
    {"<", "less", COMPARISON},
    {">", "greater", COMPARISON},
    {"+", "add", SUM},
    {"-", "subtract", SUM},
    {"**", "pow", POWER},
    {"*", "multiply", PRODUCT},
    {"//", "floor_divide", PRODUCT},
    {"/", "divide", PRODUCT},
    {"%", "remainder", PRODUCT},
};

static const struct {
    const char *name;
    double value;
} constants[] = {{"pi", M_PI}, {"inf", INFINITY}, {"nan", NAN}};

typedef struct parser {
    const map_expression *e;
    expression_writer *write;
    void *context;
    double *known;  /* for each value, what it is if it depends on no array; otherwise NaN */
    const char *at; /* the next character to read, which is never a space */
    int depth, operations, values; /* counts so far */
} parser;

/* Parses an expression whose operators all bind at least as tightly as `loosest`. */
static millrace_status parse(parser *p, precedence loosest, int *value);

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

static bool is_among(const char *name, const char *const *names, size_t count)
{
    while (count > 0 && strcmp(name, names[count - 1]) != 0)
        count--;
    return count > 0;
}

/* Returns the exact result of an integer operation, or NaN if that depends on an array. A choice
 * counts as negative if it can be. */
static double fold(const char *name, const double *known, const int *arguments, int count)
{
    double a = known[arguments[count == 3]], b = known[arguments[count - 1]];
    if (strcmp(name, "where") == 0)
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
                 {"abs", a},
                 {"relu", a},
                 {"pow", pow(a, b)},
                 {"floor_divide", b ? floor(a / b) : 0},
                 {"remainder", b ? fmod(a, b) : 0}};
    for (size_t i = 0; i < COUNT_OF(folds) && !isnan(a) && !isnan(b); i++) {
        if (strcmp(name, folds[i].name) == 0)
            return folds[i].result;
    }
    return NAN;
}

/* A negative number becomes a large one as u32, which would silently change a comparison, a
 * division or the like. */
static millrace_status check_signs(const parser *p, const char *name, const int *arguments,
                                   int count)
{
    static const char *const sign_blind[] = {"add",   "subtract", "multiply", "negate",
                                             "where", "and",      "or",       "not"};
    bool matters = p->e->dtype == MILLRACE_U32 && !is_among(name, sign_blind, COUNT_OF(sign_blind));
    /* Of a power, only the exponent's sign matters. */
    for (int i = strcmp(name, "pow") == 0; matters && i < count; i++) {
        if (p->known[arguments[i]] < 0)
            return FAIL_AT(p, p->at, MILLRACE_ERROR_INVALID_ARGUMENT,
                           "the operation that ends here depends on the sign of %.15g, which u32 "
                           "cannot hold; cast to i32, or give a number that is not negative",
                           p->known[arguments[i]]);
    }
    return MILLRACE_OK;
}

static millrace_status write_operation(parser *p, const char *name, const int *arguments, int count,
                                       int *value)
{
    if (++p->operations > MAP_MOST_OPERATIONS)
        return FAIL_SYNTAX(p, p->at, "it has more than %d operations", MAP_MOST_OPERATIONS);
    TRY(check_signs(p, name, arguments, count));
    p->known[p->values] = fold(name, p->known, arguments, count);
    *value = p->values++;
    expression_step step = {*value, name, count, .arguments = {0}};
    memcpy(step.arguments, arguments, (size_t)count * sizeof *arguments);
    return p->write ? p->write(p->context, &step) : MILLRACE_OK;
}

static millrace_status write_number(parser *p, const char *place, double number, int *value)
{
    uint32_t bits[2];
    if (scalar_encode("", number, p->e->dtype, bits) != MILLRACE_OK)
        return FAIL_SYNTAX(p, place, "%s cannot hold %.15g", dtype_name(p->e->dtype), number);
    p->known[p->values] = number;
    *value = p->values++;
    expression_step step = {*value, .bits = {bits[0], bits[1]}};
    return p->write ? p->write(p->context, &step) : MILLRACE_OK;
}

static millrace_status parse_number(parser *p, int *value)
{
    PLAIN_LOCALE();
    const char *place = p->at;
    char *end;
    double number = strtod(place, &end);
    if (end == place)
        return fail_expecting(p, "a value");
    advance(p, (size_t)(end - place));
    return write_number(p, place, number, value);
}

static millrace_status parse_call(parser *p, const char *place, const function *f, int *value)
{
    if (!(f->dtypes & DTYPE_BIT(p->e->dtype)))
        return FAIL_AT(p, place, MILLRACE_ERROR_UNSUPPORTED, "there is no `%s` for %s; cast to f32",
                       f->name, dtype_name(p->e->dtype));
    int arguments[MAP_MOST_ARGUMENTS] = {0}, count = 0;
    bool more = *p->at != ')';
    for (; more && count < f->arity; more = take(p, ","))
        TRY(parse(p, CONDITIONAL, &arguments[count++]));
    if (!more && !take(p, ")"))
        return fail_expecting(p, count < f->arity ? "`,`" : "`)`");
    if (more || count < f->arity)
        return FAIL_SYNTAX(p, place, "`%s` takes %d argument%s", f->name, f->arity,
                           f->arity == 1 ? "" : "s");
    return write_operation(p, f->name, arguments, count, value);
}

static bool is_named(const char *place, size_t length, const char *name)
{
    return strncmp(place, name, length) == 0 && name[length] == 0;
}

static millrace_status parse_name(parser *p, size_t length, int *value)
{
    const char *place = p->at;
    int shown = (int)smaller(length, MAP_LONGEST_NAME);
    advance(p, length);
    if (take(p, "(")) {
        for (size_t i = 0; i < COUNT_OF(functions); i++) {
            if (is_named(place, length, functions[i].name))
                return parse_call(p, place, &functions[i], value);
        }
        return FAIL_SYNTAX(p, place, "there is no function `%.*s`", shown, place);
    }
    for (*value = 0; *value < (int)p->e->input_count; ++*value) {
        if (is_named(place, length, p->e->inputs[*value].name))
            return MILLRACE_OK;
    }
    for (size_t i = 0; i < COUNT_OF(constants); i++) {
        if (is_named(place, length, constants[i].name))
            return write_number(p, place, constants[i].value, value);
    }
    return FAIL_SYNTAX(p, place, "there is no input `%.*s`", shown, place);
}

static millrace_status parse_prefixed(parser *p, const char *name, precedence binds, int *value)
{
    int argument = 0;
    TRY(parse(p, binds, &argument));
    return write_operation(p, name, &argument, 1, value);
}

static millrace_status parse_operand(parser *p, precedence loosest, int *value)
{
    if (take(p, "-"))
        return parse_prefixed(p, "negate", SIGN, value);
    if (take(p, "+"))
        return parse(p, SIGN, value);
    if (take(p, "!"))
        return parse_prefixed(p, "not", SIGN, value);
    if (loosest <= LOGICAL_NOT && take(p, "not"))
        return parse_prefixed(p, "not", LOGICAL_NOT, value);
    if (take(p, "(")) {
        TRY(parse(p, CONDITIONAL, value));
        return take(p, ")") ? MILLRACE_OK : fail_expecting(p, "`)`");
    }
    if (strspn(p->at, DIGITS ".") > 0)
        return parse_number(p, value);
    size_t length = strspn(p->at, NAME_CHARACTERS);
    return length ? parse_name(p, length, value) : fail_expecting(p, "a value");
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

static millrace_status parse_infixes(parser *p, precedence loosest, int *value)
{
    for (bool compared = false;;) {
        const char *place = p->at;
        const struct infix *found = take_infix(p, loosest);
        if (!found)
            return MILLRACE_OK;
        /* C and Python disagree on what a < b < c means, so it is refused. */
        if (compared && found->binds == COMPARISON)
            return FAIL_SYNTAX(p, place, "comparisons do not chain; join them with `&&`");
        if (strcmp(found->symbol, "/") == 0 && (DTYPE_BIT(p->e->dtype) & INDEX_DTYPES))
            return FAIL_AT(p, place, MILLRACE_ERROR_UNSUPPORTED,
                           "there is no `/` for %s; use `//`, or cast to f32",
                           dtype_name(p->e->dtype));
        compared = found->binds == COMPARISON;
        int arguments[2] = {*value};
        TRY(parse(p, found->binds == POWER ? SIGN : found->binds + 1, &arguments[1]));
        TRY(write_operation(p, found->name, arguments, 2, value));
    }
}

static millrace_status parse(parser *p, precedence loosest, int *value)
{
    if (++p->depth > MAP_MOST_DEPTH)
        return FAIL_SYNTAX(p, p->at, "it is nested more than %d deep", MAP_MOST_DEPTH);
    TRY(parse_operand(p, loosest, value));
    TRY(parse_infixes(p, loosest, value));
    if (loosest == CONDITIONAL && take(p, "?")) {
        int arguments[3] = {*value};
        TRY(parse(p, CONDITIONAL, &arguments[1]));
        if (!take(p, ":"))
            return fail_expecting(p, "`:`");
        TRY(parse(p, CONDITIONAL, &arguments[2]));
        TRY(write_operation(p, "where", arguments, 3, value));
    }
    p->depth--;
    return MILLRACE_OK;
}

static millrace_status check_name(const map_expression *e, size_t index)
{
    const char *name = e->inputs[index].name;
    if (!name[0] || strspn(name, DIGITS) > 0 || name[strspn(name, NAME_CHARACTERS)] ||
        strcmp(name, "not") == 0)
        return FAIL_INVALID("an input is named \"%s\"; a name is letters, digits and `_`, starts "
                            "with no digit, and is not `not`",
                            name);
    for (size_t earlier = 0; earlier < index; earlier++) {
        if (strcmp(name, e->inputs[earlier].name) == 0)
            return FAIL_INVALID("inputs %zu and %zu are both named `%s`", earlier, index, name);
    }
    return MILLRACE_OK;
}

millrace_status expression_parse(const map_expression *e, expression_writer *write, void *context,
                                 int *result)
{
    double known[MAP_MOST_VALUES];
    for (size_t i = 0; i < e->input_count; i++) {
        TRY(check_name(e, i));
        known[i] = input_is_array(&e->inputs[i]) ? NAN : e->inputs[i].value;
    }
    parser p = {e, write, context, known, e->text, .values = (int)e->input_count};
    *result = 0;
    advance(&p, 0);
    TRY(parse(&p, CONDITIONAL, result));
    return *p.at ? fail_expecting(&p, "an operator") : MILLRACE_OK;
}

millrace_status expression_check_limits(const map_expression *e, size_t most_inputs)
{
    if (strlen(e->text) > MAP_LONGEST_EXPRESSION)
        return FAIL(MILLRACE_ERROR_COMPILE,
                    "column %d of the expression: it is longer than %d bytes",
                    MAP_LONGEST_EXPRESSION + 1, MAP_LONGEST_EXPRESSION);
    if (e->input_count > most_inputs)
        return FAIL_INVALID("there are %zu inputs; the most is %zu", e->input_count, most_inputs);
    if (e->input_count > 0 && !e->inputs)
        return FAIL_INVALID("`inputs` is NULL, but `input_count` is %zu", e->input_count);
    for (size_t i = 0; i < e->input_count; i++) {
        if (!e->inputs[i].name || strlen(e->inputs[i].name) > MAP_LONGEST_NAME)
            return FAIL_INVALID("input %zu needs a name of at most %d characters", i,
                                MAP_LONGEST_NAME);
    }
    return MILLRACE_OK;
}

millrace_status expression_check_numbers(const map_expression *e)
{
    for (size_t i = 0; e->dtype == MILLRACE_U32 && i < e->input_count; i++) {
        const millrace_map_input *input = &e->inputs[i];
        if (!input_is_array(input) && !isnan(input->value) &&
            (input->value < 0 || strchr(e->text, '-')))
            return expression_parse(e, NULL, NULL, &(int){0});
    }
    return MILLRACE_OK;
}

static millrace_status write_glsl_step(void *glsl, const expression_step *step)
{
    if (!step->operation) {
        text_print(glsl, "NUMBER v%d = literal(%uu, %uu);\n", step->value, step->bits[0],
                   step->bits[1]);
        return MILLRACE_OK;
    }
    text_print(glsl, "NUMBER v%d = op_%s(", step->value, step->operation);
    for (int i = 0; i < step->argument_count; i++)
        text_print(glsl, "%sv%d", i ? ", " : "", step->arguments[i]);
    text_put(glsl, ");\n");
    return MILLRACE_OK;
}

millrace_status expression_write(const map_expression *e, text_buffer *glsl)
{
    int result;
    text_put(glsl, "NUMBER compute(");
    for (size_t i = 0; i < e->input_count; i++)
        text_print(glsl, "%sNUMBER v%zu", i ? ", " : "", i);
    text_put(glsl, ") {\n");
    TRY(expression_parse(e, write_glsl_step, glsl, &result));
    text_print(glsl, "return v%d;\n}\n", result);
    return MILLRACE_OK;
}
