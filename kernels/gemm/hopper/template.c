/* Expands the directives that template.h describes, line by line. */
#include "kernels/gemm/hopper/template.h"

#include "runtime/base/status.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    WORD_SIZE = 32,
    LINE_SIZE = 256,
    MOST_NAMES = 160
};

typedef struct word {
    char text[WORD_SIZE];
} word;

typedef struct expander {
    const char *source;
    text_buffer *output;
    struct {
        word name, value;
    } names[MOST_NAMES]; /* a stack: later ones hide earlier ones */
    size_t name_count;
} expander;

/* ---- Words and names ------------------------------------------------------------------------ */

static const char *skip_spaces(const char *at)
{
    return at + strspn(at, " ");
}

static word take(const char **at, size_t length)
{
    word taken = {0};
    INVARIANT(length < WORD_SIZE);
    memcpy(taken.text, *at, length);
    *at = skip_spaces(*at + length);
    return taken;
}

static word take_word(const char **at)
{
    *at = skip_spaces(*at);
    return take(at, strcspn(*at, " \n"));
}

static word word_of(int64_t number)
{
    word made;
    snprintf(made.text, sizeof made.text, "%" PRId64, number);
    return made;
}

static void define(expander *e, word name, word value)
{
    INVARIANT(e->name_count < MOST_NAMES);
    e->names[e->name_count].name = name;
    e->names[e->name_count++].value = value;
}

static const char *look_up(const expander *e, const char *name)
{
    for (size_t i = e->name_count; i-- > 0;) {
        if (strcmp(e->names[i].name.text, name) == 0)
            return e->names[i].value.text;
    }
    return NULL;
}

/* ---- Expressions ---------------------------------------------------------------------------- */

static int64_t evaluate(const expander *e, const char **at, int loosest);

static int64_t evaluate_operand(const expander *e, const char **at)
{
    if (**at == '!') {
        take(at, 1);
        return !evaluate_operand(e, at);
    }
    if (**at == '(') {
        take(at, 1);
        int64_t inner = evaluate(e, at, 0);
        INVARIANT(take(at, 1).text[0] == ')');
        return inner;
    }
    size_t length = 0;
    while (isalnum((unsigned char)(*at)[length]) || (*at)[length] == '_')
        length++;
    word operand = take(at, length);
    const char *digits =
        isdigit((unsigned char)operand.text[0]) ? operand.text : look_up(e, operand.text);
    INVARIANT(digits && isdigit((unsigned char)digits[0]));
    return strtoll(digits, NULL, 10);
}

/* Evaluates as far as the operators bind at least as tightly as `loosest`. */
static int64_t evaluate(const expander *e, const char **at, int loosest)
{
    static const struct {
        const char *symbol;
        int binds;
    } operators[] = {{"||", 0}, {"&&", 1}, {"==", 2}, {"<", 3}, {"+", 4},
                     {"-", 4},  {"*", 5},  {"/", 5},  {"%", 5}};
    for (int64_t a = evaluate_operand(e, at);;) {
        size_t i = 0;
        while (i < COUNT_OF(operators) && operators[i].symbol[0] != **at)
            i++;
        if (i == COUNT_OF(operators) || operators[i].binds < loosest)
            return a;
        take(at, strlen(operators[i].symbol));
        int64_t b = evaluate(e, at, operators[i].binds + 1);
        const int64_t results[] = {a || b, a && b, a == b,        a < b,        a + b,
                                   a - b,  a * b,  b ? a / b : 0, b ? a % b : 0};
        a = results[i];
    }
}

static int64_t value_of(const expander *e, const char *expression)
{
    int64_t value = evaluate(e, &expression, 0);
    INVARIANT(*expression == 0);
    return value;
}

/* ---- Lines ---------------------------------------------------------------------------------- */

static const char *next_line(const char *line)
{
    const char *end = strchr(line, '\n');
    INVARIANT(end);
    return end + 1;
}

/* Copies a line without its indentation and its comment, and replaces each ${...} in it. Going from
 * right to left meets the inner ones first. */
static void substitute(const expander *e, const char *from, char line[LINE_SIZE])
{
    from = skip_spaces(from);
    size_t length = strcspn(from, "\n");
    INVARIANT(length < LINE_SIZE);
    memcpy(line, from, length);
    line[length] = 0;
    char *comment = strstr(line, "//");
    if (comment)
        *comment = 0;
    for (char *open; (open = strrchr(line, '$'));) {
        char *close = strchr(open, '}'), rest[LINE_SIZE];
        INVARIANT(close);
        *close = 0;
        const char *named = look_up(e, open + 2);
        word number = word_of(named ? 0 : value_of(e, open + 2));
        int size = snprintf(rest, sizeof rest, "%s%s", named ? named : number.text, close + 1);
        INVARIANT(open + size < line + LINE_SIZE);
        memcpy(open, rest, (size_t)size + 1);
    }
}

static bool is_directive(const char *line, const char *name)
{
    line = skip_spaces(line);
    return *line == '#' && strcmp(take_word(&line).text + 1, name) == 0;
}

/* Returns the line of the #end that closes the block whose body starts at `line`, or with
 * `or_else` that of its #else if it has one. */
static const char *end_of_block(const char *line, bool or_else)
{
    for (int depth = 0;; line = next_line(line)) {
        bool ends = is_directive(line, "end");
        if (depth == 0 && (ends || (or_else && is_directive(line, "else"))))
            return line;
        depth += is_directive(line, "if") + is_directive(line, "for") - ends;
    }
}

/* Returns where the macro's parameters are listed, or NULL if there is no such macro. */
static const char *find_macro(const char *source, const char *name)
{
    static const char opening[] = "\n#macro ";
    for (const char *at = source; (at = strstr(at, opening));) {
        at += strlen(opening);
        if (strcmp(take_word(&at).text, name) == 0)
            return at;
    }
    return NULL;
}

static void expand_lines(expander *e, const char *line);

static void use_macro(expander *e, const char *words)
{
    size_t name_count = e->name_count;
    const char *parameters = find_macro(e->source, take_word(&words).text);
    INVARIANT(parameters);
    while (*parameters != '\n' && *words)
        define(e, take_word(&parameters), take_word(&words));
    INVARIANT(*parameters == '\n' && !*words);
    expand_lines(e, parameters + 1);
    e->name_count = name_count;
}

static void repeat(expander *e, const char *words, const char *body)
{
    size_t name_count = e->name_count;
    word name = take_word(&words);
    for (int64_t round = 0, count = value_of(e, words); round < count; round++) {
        define(e, name, word_of(round));
        expand_lines(e, body);
        e->name_count = name_count;
    }
}

/* Carries out a directive, which `body` follows. Returns the next line to expand. */
static const char *obey(expander *e, const char *line, const char *body)
{
    const char *words = line;
    take_word(&words);
    if (is_directive(line, "define") || is_directive(line, "let")) {
        word name = take_word(&words);
        define(e, name,
               is_directive(line, "let") ? word_of(value_of(e, words)) : take_word(&words));
        return body;
    }
    if (is_directive(line, "use")) {
        use_macro(e, words);
        return body;
    }
    if (is_directive(line, "for")) {
        repeat(e, words, body);
    } else if (is_directive(line, "if")) {
        const char *other = end_of_block(body, true);
        if (value_of(e, words))
            expand_lines(e, body);
        else if (is_directive(other, "else"))
            expand_lines(e, next_line(other));
    } else {
        INVARIANT(is_directive(line, "macro"));
    }
    return next_line(end_of_block(body, false));
}

/* Expands from `line` to the end of its block, or of the source. */
static void expand_lines(expander *e, const char *line)
{
    while (*line && !is_directive(line, "end") && !is_directive(line, "else")) {
        char text[LINE_SIZE];
        substitute(e, line, text);
        line = next_line(line);
        if (text[0] == '#')
            line = obey(e, text, line);
        else if (text[0])
            text_print(e->output, "%s\n", text);
    }
}

void template_expand(const char *source, text_buffer *output)
{
    expander e = {.source = source, .output = output};
    expand_lines(&e, source);
}

bool template_has_macro(const char *source, const char *name)
{
    return find_macro(source, name) != NULL;
}
