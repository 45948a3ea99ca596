/* The values that a batch gives for an array: in place, in a file, or by a rule. */
#ifndef CLI_CONTENTS_H
#define CLI_CONTENTS_H

#include "tools/cli/plan/plan.h"

typedef struct contents {
    const char *path; /* set beforehand, it overrides what the batch says */
    array values;     /* without data, `generate` gives the elements, or else all are `fill` */
    bool (*generate)(const struct contents *rule, uint64_t index, void *element);
    char fill[LARGEST_ELEMENT];
    number start, step; /* of a range */
    number low, high;   /* of random numbers, with: */
    uint64_t seed, span;
} contents;

/* Reads a buffer's declaration. The data goes into `memory`, and the shape into the plan's. */
bool contents_compile(plan *batch, arena *memory, const cJSON *declaration, contents *read);

/* Reads the "data" or "file" of `object`, converted to the dtype and checked against the shape that
 * `values` has already. */
bool contents_compile_like(plan *batch, const cJSON *object, array *values);

/* The rules. Each reads its object, for the dtype and shape that `read` has already. */
bool range_compile(const cJSON *node, contents *read);
bool random_compile(const cJSON *node, contents *read);

#endif
