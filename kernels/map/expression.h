/* Translates the expression of a millrace_map call into a GLSL function. The expression is parsed
 * and written anew, so none of the caller's text reaches the shader compiler. */
#ifndef KERNELS_MAP_EXPRESSION_H
#define KERNELS_MAP_EXPRESSION_H

#include "kernels/common/operand.h"

#include <stdio.h>

/* The limits on a call, which also bound the size of its kernel's key. */
enum {
    MAP_MOST_INPUTS = 16,
    MAP_LONGEST_NAME = 48,
    MAP_LONGEST_EXPRESSION = 4096
};

/* An expression, with the dtype that it is computed in and the inputs that it may name. */
typedef struct map_expression {
    const char *text;
    uint32_t dtype;
    const millrace_map_input *inputs;
    size_t input_count;
} map_expression;

/* Writes the expression to `glsl` as `NUMBER compute(NUMBER v0, NUMBER v1, ...)`, with one
 * parameter for each input. For a mistake in the expression, the message gives its column. With a
 * NULL `glsl` it only checks, which for u32 includes the values of the inputs that are numbers. */
millrace_status expression_write(const map_expression *e, FILE *glsl);

#endif
