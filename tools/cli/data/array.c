/* Makes, converts and prints arrays in host memory. Sizes are checked once, when a shape is made,
 * so that later arithmetic on them cannot wrap. */
#include "tools/cli/data/array.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#define MAX_ELEMENTS (UINT64_C(1) << 56)

bool shape_make(arena *memory, const uint64_t *sizes, uint32_t rank, shape *made)
{
    uint64_t *copy = arena_array(memory, rank, sizeof *copy);
    if (!copy)
        return false;
    *made = (shape){.sizes = copy, .rank = rank};
    for (uint32_t axis = 0; axis < rank; axis++)
        copy[axis] = sizes[axis];

    uint64_t product = 1;
    bool empty = false;
    for (uint32_t axis = 0; axis < rank; axis++) {
        if (sizes[axis] == 0)
            empty = true;
        else if (__builtin_mul_overflow(product, sizes[axis], &product) || product > MAX_ELEMENTS)
            return fail("the shape %s is larger than any memory", shape_format(*made).text);
    }
    made->count = empty ? 0 : product;
    return true;
}

shape_text shape_format(shape described)
{
    shape_text out = {"["};
    char *end = out.text + 1;
    for (uint32_t axis = 0; axis < described.rank; axis++)
        end += sprintf(end, "%s%" PRIu64, axis ? ", " : "", described.sizes[axis]);
    *end = ']';
    return out;
}

shape_text shape_format_index(shape of, uint64_t index)
{
    uint64_t place[MAX_RANK];
    for (uint32_t axis = of.rank; axis-- > 0; index /= of.sizes[axis])
        place[axis] = index % of.sizes[axis];
    return shape_format((shape){.sizes = place, .rank = of.rank});
}

static uint32_t drop_ones(shape full, uint64_t *sizes)
{
    uint32_t rank = 0;
    for (uint32_t axis = 0; axis < full.rank; axis++)
        if (full.sizes[axis] != 1)
            sizes[rank++] = full.sizes[axis];
    return rank;
}

bool shape_suits(shape given, shape wanted)
{
    uint64_t given_sizes[MAX_RANK], wanted_sizes[MAX_RANK];
    uint32_t rank = drop_ones(given, given_sizes);
    if (given.count != wanted.count)
        return false;
    return given.count == 0 || rank != drop_ones(wanted, wanted_sizes) ||
           memcmp(given_sizes, wanted_sizes, rank * sizeof *given_sizes) == 0;
}

uint64_t array_size(const array *values)
{
    return values->shape.count * dtype_size(values->dtype);
}

number array_get(const array *values, uint64_t index)
{
    return dtype_load(values->dtype, values->data + index * dtype_size(values->dtype));
}

bool array_allocate(arena *memory, array *values)
{
    values->data = arena_array(memory, values->shape.count, dtype_size(values->dtype));
    return values->data;
}

bool array_convert(arena *memory, array *values, millrace_dtype dtype)
{
    if (values->dtype == dtype)
        return true;
    array converted = {.dtype = dtype, .shape = values->shape};
    if (!array_allocate(memory, &converted))
        return false;
    for (uint64_t i = 0; i < values->shape.count; i++) {
        if (!dtype_store(dtype, array_get(values, i), converted.data + i * dtype_size(dtype))) {
            failure_prepend("element %" PRIu64 ": ", i);
            return false;
        }
    }
    *values = converted;
    return true;
}

static void print_axis(const array *values, uint32_t axis, uint64_t *next, bool as_json)
{
    if (axis == values->shape.rank) {
        number value = array_get(values, (*next)++);
        fputs((as_json ? dtype_format_json : dtype_format)(values->dtype, value).text, stdout);
        return;
    }
    bool on_one_line = as_json || axis + 1 == values->shape.rank;
    putchar('[');
    for (uint64_t i = 0; i < values->shape.sizes[axis]; i++) {
        if (i && on_one_line)
            fputs(", ", stdout);
        else if (i)
            printf(",\n%*s", (int)axis + 1, "");
        print_axis(values, axis + 1, next, as_json);
    }
    putchar(']');
}

void array_print(const array *values, bool as_json)
{
    uint64_t next = 0;
    if (values->shape.count == 0)
        fputs("[]", stdout);
    else
        print_axis(values, 0, &next, as_json);
}
