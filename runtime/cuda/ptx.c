/* Reads the declarations of PTX text: its target, an entry's parameters and bounds, and the shared
 * memory that the entry can reach. Instructions are left for the driver to judge. */
#include "runtime/cuda/entry.h"

#include "runtime/base/arithmetic.h"

#include <stdlib.h>
#include <string.h>

/* ---- Tokens --------------------------------------------------------------------------------- */

/* A word, a directive with its dot, a string or one other character. It is empty at the end. */
typedef struct token {
    const char *start;
    size_t length;
    bool joined; /* It directly follows a word, as .shared does in ld.shared. */
} token;

static bool is_word_character(char c)
{
    return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') || c == '_' ||
           c == '$' || c == '%';
}

static const char *skip_blanks(const char *at)
{
    for (;;) {
        if (*at && (unsigned char)*at <= ' ') {
            at++;
        } else if (at[0] == '/' && at[1] == '/') {
            while (*at && *at != '\n')
                at++;
        } else if (at[0] == '/' && at[1] == '*') {
            for (at += 2; *at && !(at[0] == '*' && at[1] == '/');)
                at++;
            at += *at ? 2 : 0;
        } else {
            return at;
        }
    }
}

static void advance(token *t)
{
    const char *from = t->start + t->length, *start = skip_blanks(from), *end = start + !!*start;
    if (*start == '"') {
        while (*end && *end != '"' && *end != '\n')
            end++;
        end += *end == '"';
    } else if (*start == '.' || is_word_character(*start)) {
        while (is_word_character(*end))
            end++;
    }
    *t = (token){start, (size_t)(end - start),
                 t->length && start == from && is_word_character(from[-1])};
}

static bool is(token t, const char *text)
{
    return t.length == strlen(text) && memcmp(t.start, text, t.length) == 0;
}

/* Passes the token if it is `text`. */
static bool take(token *t, const char *text)
{
    bool found = is(*t, text);
    if (found)
        advance(t);
    return found;
}

/* Sizes stop growing here, far above every limit, so that no sum or product overflows. */
static uint32_t capped(uint64_t value)
{
    return (uint32_t)smaller(value, UINT32_MAX);
}

/* Passes a number and returns it. Without one it returns 0. */
static uint32_t take_number(token *t)
{
    if (*t->start < '0' || *t->start > '9')
        return 0;
    bool binary = t->start[0] == '0' && (t->start[1] == 'b' || t->start[1] == 'B');
    uint32_t value = capped(strtoull(t->start + (binary ? 2 : 0), NULL, binary ? 2 : 0));
    advance(t);
    return value;
}

static void skip_parentheses(token *t)
{
    for (size_t depth = 0; t->length && (depth || is(*t, "(")); advance(t))
        depth += (size_t)is(*t, "(") - (size_t)is(*t, ")");
}

/* ---- Variables ------------------------------------------------------------------------------ */

typedef struct variable_type {
    uint32_t size, alignment;
} variable_type;

/* Returns the bytes of a type such as .u32 or .f16x2, or 0 for any other directive. */
static uint32_t size_of_type(token t)
{
    static const char *const types[] = {
        ".b8",  ".u8",  ".s8",  ".b16", ".u16", ".s16", ".f16",   ".bf16",   ".b32", ".u32",
        ".s32", ".f32", ".b64", ".u64", ".s64", ".f64", ".f16x2", ".bf16x2", ".b128"};
    for (size_t i = 0; i < COUNT_OF(types); i++) {
        if (is(t, types[i]))
            return (uint32_t)strtoul(strpbrk(types[i], "0123456789"), NULL, 10) / 8 *
                   (strchr(types[i], 'x') ? 2 : 1);
    }
    return 0;
}

/* Reads the directives between a state space and a name. After .ptr, an .align is that of the
 * memory pointed to. */
static variable_type take_type(token *t)
{
    uint32_t size = 0, lanes = 1, alignment = 0;
    for (bool of_target = false; *t->start == '.';) {
        token directive = *t;
        advance(t);
        uint32_t number = take_number(t);
        of_target |= is(directive, ".ptr");
        if (is(directive, ".align") && !of_target)
            alignment = number;
        lanes = is(directive, ".v2") ? 2 : is(directive, ".v4") ? 4 : lanes;
        size = size ? size : size_of_type(directive);
    }
    return (variable_type){size * lanes, (uint32_t)larger(larger(alignment, size * lanes), 1)};
}

/* Passes a name and its array lengths, and returns the variable's size. */
static uint32_t take_variable(token *t, variable_type type)
{
    uint32_t size = type.size;
    advance(t);
    while (take(t, "[")) {
        size = capped((uint64_t)size * take_number(t));
        take(t, "]");
    }
    return size;
}

/* ---- The module ----------------------------------------------------------------------------- */

/* An entry, a function, or a shared variable outside both. */
typedef struct symbol {
    token name;
    token body;           /* its opening brace; empty for a variable */
    uint64_t shared_size; /* of the variable, or of those that the body declares */
    bool is_entry, reached;
    struct symbol *next, *next_to_visit;
} symbol;

typedef struct ptx_module {
    const char *text;
    arena scratch;
    symbol *first, **last;
    size_t symbol_count;
} ptx_module;

static millrace_status fail_at(const ptx_module *code, token where, const char *what)
{
    size_t line = 1;
    for (const char *at = code->text; at < where.start; at++)
        line += *at == '\n';
    return FAIL(MILLRACE_ERROR_COMPILE, "line %zu of the PTX: %s", line, what);
}

static millrace_status add_symbol(ptx_module *code, symbol value)
{
    TRY(ALLOCATE(&code->scratch, *code->last, 1));
    **code->last = value;
    code->last = &(*code->last)->next;
    code->symbol_count++;
    return MILLRACE_OK;
}

/* Reads what follows .shared, for the function `owner` or with NULL for the module. */
static millrace_status read_shared(ptx_module *code, token *t, symbol *owner)
{
    variable_type type = take_type(t);
    do {
        token name = *t;
        uint64_t size = round_up(take_variable(t, type), type.alignment);
        if (owner)
            owner->shared_size += size;
        else
            TRY(add_symbol(code, (symbol){.name = name, .shared_size = size}));
    } while (take(t, ","));
    return MILLRACE_OK;
}

/* Reads what follows .entry or .func. A declaration without a body adds no symbol. */
static millrace_status read_function(ptx_module *code, token *t, bool is_entry)
{
    take(t, ".attribute");
    skip_parentheses(t);
    symbol function = {.name = *t, .is_entry = is_entry};
    while (t->length && !is(*t, "{") && !is(*t, ";")) {
        if (take(t, ".pragma")) /* It ends with a semicolon of its own. */
            advance(t);
        advance(t);
    }
    if (take(t, ";"))
        return MILLRACE_OK;
    function.body = *t;
    size_t depth = 0;
    do {
        if (!t->length)
            return fail_at(code, function.name, "the text ends inside this function");
        depth += (size_t)is(*t, "{") - (size_t)is(*t, "}");
        if (!t->joined && take(t, ".shared"))
            TRY(read_shared(code, t, &function));
        else
            advance(t);
    } while (depth > 0);
    return add_symbol(code, function);
}

static void read_target(token *t, cuda_entry *entry)
{
    do {
        const char *digits = memchr(t->start, '_', t->length);
        if (digits && digits[1] >= '0' && digits[1] <= '9') {
            char *end;
            entry->architecture = capped(strtoull(digits + 1, &end, 10));
            if (*end == 'a' || *end == 'f')
                entry->suffix = *end;
        }
        advance(t);
    } while (take(t, ","));
}

static millrace_status read_module(ptx_module *code, cuda_entry *entry)
{
    token t = {.start = code->text};
    advance(&t);
    if (!take(&t, ".version"))
        return FAIL(MILLRACE_ERROR_COMPILE,
                    "the CUDA code is neither a cubin nor PTX, which starts with .version; "
                    "`nvcc -ptx` makes PTX of CUDA C++");
    entry->version[0] = take_number(&t);
    if (*t.start == '.')
        entry->version[1] = capped(strtoull(t.start + 1, NULL, 10));
    uint32_t address_size = 0;
    while (t.length) {
        if (take(&t, ".target"))
            read_target(&t, entry);
        else if (take(&t, ".address_size"))
            address_size = take_number(&t);
        else if (take(&t, ".entry"))
            TRY(read_function(code, &t, true));
        else if (take(&t, ".func"))
            TRY(read_function(code, &t, false));
        else if (take(&t, ".shared"))
            TRY(read_shared(code, &t, NULL));
        else
            advance(&t);
    }
    if (!entry->architecture)
        return FAIL(MILLRACE_ERROR_COMPILE, "the PTX lacks a line such as \".target sm_90\"");
    if (address_size != 64)
        return FAIL(MILLRACE_ERROR_COMPILE, "the PTX lacks the line \".address_size 64\"");
    return MILLRACE_OK;
}

/* ---- The entry ------------------------------------------------------------------------------ */

static millrace_status choose_entry(const ptx_module *code, const char *name, symbol **chosen)
{
    char known[STATUS_TEXT_SIZE] = "";
    size_t matches = 0;
    for (symbol *each = code->first; each; each = each->next) {
        if (!each->is_entry)
            continue;
        text_append(known, sizeof known, "%s\"%.*s\"", *known ? ", " : "", (int)each->name.length,
                    each->name.start);
        if (!name || (matches == 0 && is(each->name, name))) {
            *chosen = each;
            matches++;
        }
    }
    return matches == 1 ? MILLRACE_OK : cuda_fail_entry(name, known);
}

static millrace_status read_parameters(const ptx_module *code, token *t, cuda_entry *entry)
{
    if (!take(t, "(") || take(t, ")"))
        return MILLRACE_OK;
    do {
        token start = *t;
        bool is_parameter = take(t, ".param");
        variable_type type = take_type(t);
        uint32_t size = take_variable(t, type);
        if (!is_parameter || size == 0)
            return fail_at(code, start, "expected a parameter such as \".param .u64 name\"");
        if (entry->parameter_count == CUDA_MOST_PARAMETERS)
            return fail_at(code, start, "the entry has too many parameters");
        entry->parameter_sizes[entry->parameter_count++] = size;
        entry->parameter_bytes = round_up(entry->parameter_bytes, type.alignment) + size;
    } while (take(t, ","));
    return take(t, ")") ? MILLRACE_OK : fail_at(code, *t, "expected , or ) after a parameter");
}

static void take_dimensions(token *t, uint32_t size[3])
{
    size[0] = take_number(t);
    size[1] = take(t, ",") ? take_number(t) : 1;
    size[2] = take(t, ",") ? take_number(t) : 1;
}

static void read_bounds(token *t, const char *body, cuda_entry *entry)
{
    while (t->start < body) {
        if (take(t, ".reqntid")) {
            take_dimensions(t, entry->required_block);
        } else if (take(t, ".maxntid")) {
            uint32_t most[3];
            take_dimensions(t, most);
            entry->most_threads = (uint64_t)capped((uint64_t)most[0] * most[1]) * most[2];
        } else if (take(t, ".maxnreg")) {
            entry->registers = take_number(t);
        } else {
            entry->has_clusters |= is(*t, ".reqnctapercluster") || is(*t, ".explicitcluster");
            advance(t);
        }
    }
}

static int compare_names(const void *left, const void *right)
{
    token one = (*(symbol *const *)left)->name, other = (*(symbol *const *)right)->name;
    if (one.length != other.length)
        return one.length < other.length ? -1 : 1;
    return memcmp(one.start, other.start, one.length);
}

/* Sums the shared variables of `root` and of all that it names, directly or through functions. */
static millrace_status sum_shared(ptx_module *code, symbol *root, uint64_t *sum)
{
    symbol **sorted = arena_allocate(&code->scratch, code->symbol_count, sizeof(symbol *));
    if (!sorted)
        return FAIL_HOST_MEMORY("a shader");
    size_t count = 0;
    for (symbol *each = code->first; each; each = each->next)
        sorted[count++] = each;
    qsort(sorted, count, sizeof(symbol *), compare_names);
    root->reached = true;
    for (symbol *visited = root; visited; visited = visited->next_to_visit) {
        *sum += visited->shared_size;
        size_t depth = 0;
        for (token t = visited->body; t.length; advance(&t)) {
            depth += (size_t)is(t, "{") - (size_t)is(t, "}");
            if (depth == 0)
                break;
            symbol *key = &(symbol){.name = t};
            symbol **named = bsearch(&key, sorted, count, sizeof(symbol *), compare_names);
            /* A symbol may be named like an instruction, such as add.f32 or ret. */
            if (named && !(*named)->reached && !(*named)->is_entry && t.start[t.length] != '.') {
                (*named)->reached = true;
                (*named)->next_to_visit = visited->next_to_visit;
                visited->next_to_visit = *named;
            }
        }
    }
    return MILLRACE_OK;
}

static millrace_status read_entry(ptx_module *code, const char *name, arena *kept,
                                  cuda_entry *entry)
{
    symbol *chosen = NULL;
    char *own_name;
    TRY(read_module(code, entry));
    TRY(choose_entry(code, name, &chosen));
    TRY(ALLOCATE(kept, own_name, chosen->name.length + 1));
    entry->name = memcpy(own_name, chosen->name.start, chosen->name.length);
    entry->body = (size_t)(chosen->body.start - code->text);
    token t = chosen->name;
    advance(&t);
    TRY(read_parameters(code, &t, entry));
    read_bounds(&t, chosen->body.start, entry);
    return sum_shared(code, chosen, &entry->shared_size);
}

millrace_status ptx_read_entry(const char *text, const char *name, arena *kept, cuda_entry *entry)
{
    ptx_module code = {.text = text, .last = &code.first};
    millrace_status status = read_entry(&code, name, kept, entry);
    arena_free(&code.scratch);
    return status;
}
