/* An expression becomes GLSL by way of a parser, so none of its text reaches the compiler. */
#ifndef KERNELS_MAP_EXPRESSION_H
#define KERNELS_MAP_EXPRESSION_H

#include "kernels/common/operand.h"

#include <stdio.h>

enum {
    MAP_MOST_INPUTS = 16,
    MAP_LONGEST_NAME = 48,
    MAP_LONGEST_EXPRESSION = 4096
};

typedef struct map_expression {
    const char *text;
    uint32_t dtype;
    const millrace_map_input *inputs;
    size_t input_count;
} map_expression;

/* Writes `NUMBER compute(NUMBER v0, NUMBER v1, ...)`, with one parameter for each input. */
millrace_status expression_write(const map_expression *e, FILE *glsl);

#endif
