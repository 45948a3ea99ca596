/* Finds the dtypes of a formula's results. The library knows them, except where version 1 of the
 * batch format gave a map's output another. */
#include "tools/cli/ops/op.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#define NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_"

static bool is_arithmetic(millrace_dtype dtype)
{
    return dtype_is_float(dtype) || dtype == MILLRACE_I32 || dtype == MILLRACE_U32;
}

bool op_is_plain(const view *source)
{
    return !source->strides && is_arithmetic(source->dtype);
}

bool op_any_is_strided(op_inputs inputs)
{
    for (size_t i = 0; i < inputs.count; i++)
        if (inputs.each[i].source.strides)
            return true;
    return false;
}

/* With `number_dtype`, each number among the inputs counts as an array of that dtype. */
static bool ask_library(const char *text, op_inputs inputs, const millrace_dtype *number_dtype,
                        const char *name, op_result *found)
{
    arena memory = {0};
    millrace_variable *variables = arena_array(&memory, inputs.count, sizeof *variables);
    for (size_t i = 0; variables && i < inputs.count; i++) {
        const view *source = &inputs.each[i].source;
        /* No buffer exists yet, so an array gets a handle that only says that it is one. */
        millrace_view typed = {{source->buffer || number_dtype},
                               .dtype =
                                   !source->buffer && number_dtype ? *number_dtype : source->dtype};
        variables[i] = (millrace_variable){inputs.each[i].name, typed, inputs.each[i].value};
    }
    bool done = variables && succeeded(millrace_formula_result(text, variables, inputs.count, name,
                                                               &found->dtype, &found->is_reduced));
    arena_free(&memory);
    return done;
}

bool op_formula_result(const char *text, op_inputs inputs, const char *name, op_result *found)
{
    static const char call[] = "formula_result: ";
    if (ask_library(text, inputs, NULL, name, found))
        return true;
    /* The batch's author never called that function. */
    char *message = failure_last()->message;
    if (strncmp(message, call, strlen(call)) == 0)
        memmove(message, message + strlen(call), strlen(message) - strlen(call) + 1);
    return false;
}

/* Tells whether all arrays have the same arithmetic dtype, and gives it. With none it is f32. */
static bool find_common_dtype(op_inputs inputs, millrace_dtype *common)
{
    const view *last = NULL;
    for (size_t i = 0; i < inputs.count; i++) {
        const view *next = &inputs.each[i].source;
        if (next->buffer && last && next->dtype != last->dtype)
            return false;
        last = next->buffer ? next : last;
    }
    *common = last ? last->dtype : MILLRACE_F32;
    return is_arithmetic(*common);
}

static bool is_word(const char *start, size_t length, const char *word)
{
    return strlen(word) == length && strncmp(start, word, length) == 0;
}

/* Tells whether a function's result has a dtype that does not come from its argument. */
static bool chooses_dtype(const char *function, size_t length)
{
    for (millrace_dtype dtype = MILLRACE_F32; dtype <= MILLRACE_C128; dtype++)
        if (is_word(function, length, dtype_describe(dtype)->name))
            return true;
    return is_word(function, length, "index");
}

/* Tells whether a formula leaves its dtype to its inputs. It also turns each whole number into a 1,
 * since millrace_map takes 1e3 beside integers as one of them. */
static bool leaves_dtype_open(char *text)
{
    for (char *at = text, *end; *at; at = end > at ? end : at + 1) {
        end = at + strspn(at, NAME_CHARACTERS);
        if (isdigit((unsigned char)*at) || *at == '.') {
            double value = strtod(at, &end);
            for (char *digit = at; value == trunc(value) && digit < end; digit++)
                *digit = digit + 1 == end ? '1' : ' ';
        } else if (end[strspn(end, " \t\r\n")] == '(' && chooses_dtype(at, (size_t)(end - at))) {
            return false;
        }
    }
    return true;
}

/* In version 1, `out` has the dtype of the arrays whatever the expression, so that a comparison of
 * floats gives floats. That still holds wherever that dtype can hold the result. */
bool op_map_result(op *work, const char *text, op_inputs inputs, op_result *found)
{
    char *simplified = arena_format(&work->batch->memory, "%s", text);
    millrace_dtype common;
    if (!simplified)
        return false;
    if (find_common_dtype(inputs, &common) && leaves_dtype_open(simplified) &&
        ask_library(op_any_is_strided(inputs) ? text : simplified, inputs, &common, "out", found) &&
        !found->is_reduced && !dtype_is_complex(found->dtype) &&
        (dtype_is_float(common) || !dtype_is_float(found->dtype))) {
        found->dtype = common;
        return true;
    }
    return op_formula_result(text, inputs, "out", found);
}
