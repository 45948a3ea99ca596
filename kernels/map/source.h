/* Generates the GLSL of a map's kernel from its expression and its form.
 *
 * Sizes, offsets and numbers are push constants, so that one kernel serves them all. The words are,
 * in order: the output's count, its first element, the extents of its axes from the last to the
 * first, and then for each input either its first element or its number (two words for f64). */
#ifndef KERNELS_MAP_SOURCE_H
#define KERNELS_MAP_SOURCE_H

#include "kernels/map/expression.h"

/* How the kernel reads an input. inputs.glsl has a macro of the same name for each. */
typedef enum map_reading {
    READ_NUMBER,            /* a number in the push constants */
    READ_SINGLE,            /* an array of one element */
    READ_SINGLE_WIDE,       /* one f32 element, where the output is f16 or bf16 */
    READ_FULL,              /* an array of the output's shape, element by element */
    READ_FULL_ALIGNED,      /* the same, a vec4 at a time */
    READ_BROADCAST,         /* an array that lacks some axes, element by element */
    READ_BROADCAST_ALIGNED, /* one that has the last axis, a vec4 at a time */
    READ_BROADCAST_REPEATED /* one that lacks the last axis: an element serves a whole vec4 */
} map_reading;

/* All that a kernel depends on besides its expression. Every member is a byte, so the struct has no
 * padding and can be part of a key. */
typedef struct map_form {
    uint8_t dtype, vec4s_per_thread;
    uint8_t rank; /* of the output, after merge_axes in map.c */
    uint8_t input_count, word_count;
    struct map_input_form {
        uint8_t reading; /* a map_reading */
        uint8_t axes;    /* bit i is set if the input has the axis that is i before the last */
        uint8_t word;    /* where its push constants start */
    } inputs[MAP_MOST_INPUTS];
} map_form;

/* Writes the kernel's whole source. */
millrace_status source_write(const map_form *form, const map_expression *e,
                             const adapter_traits *traits, text_buffer *glsl);

/* Writes the part of it that an epilogue's kernel has too: the operations for this device, and the
 * expression as compute(). It must follow numbers.glsl. */
millrace_status source_write_compute(const map_expression *e, const adapter_traits *traits,
                                     text_buffer *glsl);

#endif
