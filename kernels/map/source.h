/* All that a map's kernel depends on besides its expression. Sizes and offsets are push words:
 * the count, the output's first element, the extents, and then each input's one or two. */
#ifndef KERNELS_MAP_SOURCE_H
#define KERNELS_MAP_SOURCE_H

#include "kernels/map/expression.h"

/* How an input is read. inputs.glsl has a macro for each. */
typedef enum map_reading {
    READ_NUMBER,
    READ_SINGLE,
    READ_SINGLE_WIDE,
    READ_FULL,
    READ_FULL_LINED_UP,
    READ_BROADCAST,
    READ_BROADCAST_LINED_UP,
    READ_BROADCAST_REPEATED
} map_reading;

/* Bytes alone, so it has no padding and can be part of a key. */
typedef struct map_form {
    uint8_t dtype, turns;
    uint8_t rank; /* of the output, with neighbouring axes joined where no input tells them apart */
    uint8_t input_count, word_count;
    struct map_input_form {
        uint8_t reading; /* a map_reading */
        uint8_t axes;    /* bit 0: it has the last axis, and so on */
        uint8_t word;
    } inputs[MAP_MOST_INPUTS];
} map_form;

/* Gives GLSL, which the caller frees whatever the result. */
millrace_status source_write(const map_form *form, const map_expression *e, const traits *on,
                             char **glsl);

#endif
