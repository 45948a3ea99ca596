/* Parses an expression of millrace_map's language, and translates it into a GLSL function. The
 * expression is written anew, so none of the caller's text reaches a compiler. */
#ifndef KERNELS_MAP_EXPRESSION_H
#define KERNELS_MAP_EXPRESSION_H

#include "kernels/common/operand.h"
#include "runtime/base/text_buffer.h"

/* The limits on a call, which also bound the size of its kernel's key. */
enum {
    MAP_MOST_INPUTS = 16,
    MAP_LONGEST_NAME = 48,
    MAP_LONGEST_EXPRESSION = 4096,
    MAP_MOST_DEPTH = 64, /* bounds the parser's recursion */
    MAP_MOST_OPERATIONS =
        256, /* each is inlined four times, and drivers compile long code slowly */
    MAP_MOST_ARGUMENTS = 3,
    /* A value is an input, an operation, or a number that is an argument of one. Each level of
     * nesting may have read the arguments of two more operations. */
    MAP_MOST_VALUES =
        MAP_MOST_INPUTS + (1 + MAP_MOST_ARGUMENTS) * (MAP_MOST_OPERATIONS + 2 * MAP_MOST_DEPTH)
};

/* An expression, with the dtype that it is computed in and the inputs that it may name. */
typedef struct map_expression {
    const char *text;
    uint32_t dtype;
    const millrace_map_input *inputs;
    size_t input_count;
} map_expression;

static inline bool input_is_array(const millrace_map_input *input)
{
    return input->array.buffer.id != 0;
}

/* Fails unless the text, the number of inputs and their names are within the limits. The functions
 * below rely on that. */
millrace_status expression_check_limits(const map_expression *e, size_t most_inputs);

/* Fails if the inputs that are numbers make a part of a u32 expression negative where the sign
 * matters. Numbers change without a new kernel, so every call needs this. It parses only if there
 * is that risk. A number that is NaN stands for a value that the host does not know. */
millrace_status expression_check_numbers(const map_expression *e);

/* One step of an expression, which gives a new value. Input i is value i, and the steps number
 * theirs from there on, in order. */
typedef struct expression_step {
    int value;
    /* The NAME of an op_NAME in operators.glsl or functions.glsl, or NULL for a literal. */
    const char *operation;
    int argument_count;
    int arguments[MAP_MOST_ARGUMENTS]; /* earlier values */
    uint32_t bits[2];                  /* of a literal, as scalar_encode gives them */
} expression_step;

/* Takes one step. A failure ends the parsing. */
typedef millrace_status expression_writer(void *context, const expression_step *step);

/* Gives each step to `write`, unless that is NULL, and sets `*result` to the value that is the
 * whole expression. For a mistake in the expression, the message gives its column. */
millrace_status expression_parse(const map_expression *e, expression_writer *write, void *context,
                                 int *result);

/* Writes the expression to `glsl` as `NUMBER compute(NUMBER v0, NUMBER v1, ...)`, with one
 * parameter for each input. */
millrace_status expression_write(const map_expression *e, text_buffer *glsl);

#endif
