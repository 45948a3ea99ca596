/* Describes row-major arrays in host memory, and their shapes. */
#ifndef CLI_ARRAY_H
#define CLI_ARRAY_H

#include "tools/cli/base/arena.h"
#include "tools/cli/data/dtype.h"

enum {
    MAX_RANK = 32
};

typedef struct shape {
    const uint64_t *sizes;
    uint32_t rank;
    uint64_t count; /* of elements; times any element size it still fits 64 bits */
} shape;

typedef struct array {
    millrace_dtype dtype;
    shape shape;
    char *data;
} array;

typedef struct shape_text {
    char text[MAX_RANK * 22 + 3];
} shape_text;

/* Copies `sizes`. */
bool shape_make(arena *memory, const uint64_t *sizes, uint32_t rank, shape *made);

/* Returns text such as "[2, 3]". */
shape_text shape_format(shape described);

/* Returns the position of the element that is number `index` in row-major order, in that form. */
shape_text shape_format_index(shape of, uint64_t index);

/* Tells whether elements laid out as `given` may stand for `wanted`. The counts must agree, and two
 * tables must be the same table: [3, 2] for [2, 3] is a transposition, not a reshaping. */
bool shape_suits(shape given, shape wanted);

uint64_t array_size(const array *values);
number array_get(const array *values, uint64_t index);

/* Gives `values` zeroed data for its dtype and shape. */
bool array_allocate(arena *memory, array *values);
bool array_convert(arena *memory, array *values, millrace_dtype dtype);

/* Prints one element, or nested lists, to standard output. */
void array_print(const array *values, bool as_json);

#endif
