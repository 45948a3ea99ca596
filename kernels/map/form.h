/* Describes the kernel of a formula: all that its code depends on besides the formula itself.
 *
 * The work has *inner* axes and *outer* ones. Each index of the outer axes is one *result*, and its
 * reductions run over the inner axes. Work with no reduced output has only inner axes. The axes are
 * numbered from the one with the shortest stride, the inner ones first. A *run* is `width` elements
 * along axis 0, which one thread takes together.
 *
 * Sizes, offsets, strides and numbers are 32-bit *words* in the push constants, so that one kernel
 * serves them all. Words that do not fit there come from a buffer instead. */
#ifndef KERNELS_MAP_FORM_H
#define KERNELS_MAP_FORM_H

#include "kernels/map/formula.h"

enum {
    FORM_MOST_VARIABLES = FORMULA_MOST_OUTPUTS + FORMULA_MOST_INPUTS,
    NO_BINDING = UINT8_MAX,
    /* If some view's shortest stride is on axis 1, the runs are numbered by tiles of this size, so
     * that a workgroup uses all of each cache line that it loads. */
    TILE_RUNS = 8,
    TILE_ROWS = 32
};

/* The first words. The extents of the axes follow them, and then each variable's words. */
typedef enum form_word {
    RUNS_WORD, /* of one result */
    SKEW_WORD, /* how many elements before the start of axis 0 its first run starts */
    /* Only work with reduced outputs has the rest. */
    RESULTS_WORD,
    PARTS_WORD, /* that the launch divides each result's runs into */
    PART_RUNS_WORD,
    EARLIER_PARTS_WORD, /* of each result, which earlier launches have left in the tally */
    ALL_PARTS_WORD,     /* those and the launch's own, or 0 if a later launch combines them */
    TALLY_WORD,         /* the index of the tally's first part */
    REDUCTION_WORDS
} form_word;

/* How a thread moves a view's share of a run. access.glsl has macros for each. */
typedef enum run_access {
    ACCESS_ONE,   /* one element serves the run */
    ACCESS_FOUR,  /* four elements, one by one */
    ACCESS_VECTOR /* four neighbours that are aligned */
} run_access;

/* The struct has no padding, so it can be part of a key. */
typedef struct form {
    uint16_t word_count, threads, team_size;
    uint8_t interleave; /* this many teams alternate, thread by thread */
    uint8_t unroll;     /* runs that a thread loads at once */
    uint8_t width;      /* 1 or 4 */
    uint8_t rank, inner_rank;
    uint8_t is_tiled;
    uint8_t reduced_outputs; /* a mask */
    uint8_t words_binding, tally_binding;
    uint8_t variable_count;
    /* The outputs, then the inputs, and then the indices. */
    struct variable_form {
        /* A view has the index of its first element, and a stride for each of its axes. An index
         * has two words for its first value, and its strides. A number has two words for each of
         * the dtypes that it is used in. */
        uint16_t first_word;
        uint8_t axes;    /* a mask of those on which its stride is not 0 */
        uint8_t access;  /* a run_access */
        uint8_t binding; /* an input that an output replaces shares that output's */
        uint8_t unused;
    } variables[FORM_MOST_VARIABLES];
} form;

static inline uint32_t form_extents_word(const form *f)
{
    return f->reduced_outputs ? REDUCTION_WORDS : RESULTS_WORD;
}

#endif
