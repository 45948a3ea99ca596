/* Computes the size, the alignment and the member offsets of each type in a module.
 *
 * Types are built bottom up, in the module's order, so none can contain itself. Alignment follows
 * "Offset and Stride Assignment" in the Vulkan specification. */
#include "runtime/shader/number.h"
#include "runtime/shader/passes.h"

#include <inttypes.h>
#include <stdlib.h>

/* Offsets and strides are fixed in the SPIR-V, so an array that a specialization constant makes
 * longer can run into what follows it. */
#define OUTGROWN_ADVICE \
    "a specialization constant moves nothing, so raise its default in the shader, or use a define"

enum {
    DEEPEST_NESTING = 64,      /* users of a reflection walk types by recursion */
    DEEPEST_MATRIX_ARRAY = 10, /* each member gets its own copy of such a type */
    STD140_ALIGNMENT = 16
};

/* The limit on a type's size. It is past any device's memory, and so far below 2^64 that sums of
 * sizes cannot wrap. */
#define LARGEST_SIZE (UINT64_C(1) << 40)

static uint64_t capped_product(uint64_t a, uint64_t b)
{
    return b != 0 && a > LARGEST_SIZE / b ? LARGEST_SIZE + 1 : a * b;
}

static const layout *layout_of(const millrace_type *type)
{
    return (const layout *)type;
}

static bool is_aggregate(const layout *candidate)
{
    uint32_t kind = candidate->type.kind;
    return kind == MILLRACE_TYPE_MATRIX || kind == MILLRACE_TYPE_ARRAY ||
           kind == MILLRACE_TYPE_STRUCT;
}

static uint64_t alignment_under(block_rules rules, const layout *part)
{
    return rules == RULES_STD140 && is_aggregate(part) ? larger(part->alignment, STD140_ALIGNMENT)
                                                       : part->alignment;
}

static uint32_t vector_alignment(uint64_t lane_count, uint64_t lane_size)
{
    return (uint32_t)((lane_count == 2 ? 2 : 4) * lane_size);
}

static layout leaf(millrace_type_kind kind, millrace_dtype dtype, const char *name)
{
    uint32_t size = dtype_bytes(dtype);
    return (layout){.type = {.name = name, .kind = kind, .dtype = dtype, .size = size},
                    .is_explicit = true,
                    .alignment = size,
                    .part_count = 1,
                    .std430_size = size};
}

/* Returns the layout of a vector, a matrix or an array: `count` elements, `stride` bytes apart. */
static layout sequence(millrace_type_kind kind, const layout *element, uint64_t count,
                       uint64_t stride)
{
    INVARIANT(element->alignment > 0);
    layout result = *element;
    result.type =
        (millrace_type){.name = "",
                        .kind = kind,
                        .dtype = element->type.dtype,
                        .size = count ? capped_product(count - 1, stride) + element->type.size : 0,
                        .element = &element->type,
                        .count = count,
                        .stride = stride};
    result.is_explicit &= stride != 0;
    result.depth++;
    result.part_count++;
    result.std430_size = capped_product(count, round_up(element->std430_size, element->alignment));
    return result;
}

/* Relaxes the layout's block rules until they allow `stride`. */
static void check_stride(layout *whole, uint64_t stride)
{
    while (whole->rules < RULES_SCALAR && stride % alignment_under(whole->rules, whole) != 0)
        whole->rules++;
}

static layout array_of(const layout *element, uint64_t count, uint64_t stride)
{
    layout result = sequence(MILLRACE_TYPE_ARRAY, element, count, stride);
    check_stride(&result, stride);
    return result;
}

/* Checks a layout against the limits on depth and size, and copies it into `kept`. */
static millrace_status keep(arena *kept, layout made, const layout **result)
{
    if (made.depth > DEEPEST_NESTING)
        return FAIL(MILLRACE_ERROR_COMPILE, "a type is nested more than %d deep", DEEPEST_NESTING);
    if (made.type.size > LARGEST_SIZE || made.std430_size > LARGEST_SIZE)
        return FAIL(MILLRACE_ERROR_COMPILE, "a type is larger than %" PRIu64 " bytes",
                    LARGEST_SIZE);
    layout *copy;
    TRY(ALLOCATE(kept, copy, 1));
    *copy = made;
    *result = copy;
    return MILLRACE_OK;
}

/* Replaces `part` by a copy whose matrices have the member's stride and order. SPIR-V puts those
 * decorations on the struct member, and they reach the matrix through any arrays between. */
static millrace_status place_matrices(arena *kept, const member_decorations *decorations,
                                      const layout **part)
{
    const millrace_type type = (*part)->type;
    if (type.kind != MILLRACE_TYPE_ARRAY && type.kind != MILLRACE_TYPE_MATRIX)
        return MILLRACE_OK;
    if ((*part)->depth > DEEPEST_MATRIX_ARRAY)
        return FAIL(MILLRACE_ERROR_COMPILE, "an array of matrices is nested more than %d deep",
                    DEEPEST_MATRIX_ARRAY);
    const layout *element = layout_of(type.element);
    if (type.kind == MILLRACE_TYPE_ARRAY) {
        TRY(place_matrices(kept, decorations, &element));
        return keep(kept, array_of(element, type.count, type.stride), part);
    }
    const layout *scalar = layout_of(element->type.element);
    if (decorations->row_major) {
        layout column =
            sequence(MILLRACE_TYPE_VECTOR, scalar, element->type.count, decorations->matrix_stride);
        column.alignment = vector_alignment(type.count, scalar->type.size);
        TRY(keep(kept, column, &element));
    }
    layout matrix =
        sequence(MILLRACE_TYPE_MATRIX, element, type.count,
                 decorations->row_major ? scalar->type.size : decorations->matrix_stride);
    check_stride(&matrix, decorations->matrix_stride);
    return keep(kept, matrix, part);
}

/* Whether `rules` allow the offset of `member`, which follows `previous` or, with NULL, is the
 * first. */
static bool is_placed_by(block_rules rules, const millrace_member *member,
                         const millrace_member *previous)
{
    if (previous && is_aggregate(layout_of(previous->type))) {
        uint64_t end = previous->offset + previous->type->size;
        if (member->offset >= end &&
            member->offset < round_up(end, alignment_under(rules, layout_of(previous->type))))
            return false;
    }
    if (member->type->kind != MILLRACE_TYPE_VECTOR)
        return member->offset % alignment_under(rules, layout_of(member->type)) == 0;
    /* Since Vulkan 1.1, a vector need only keep from straddling a 16-byte boundary. */
    uint64_t into_line = member->offset % STD140_ALIGNMENT;
    return into_line == 0 || into_line + member->type->size <= STD140_ALIGNMENT;
}

static void add_member(layout *whole, const millrace_member *member,
                       const millrace_member *previous)
{
    const layout *part = layout_of(member->type);
    whole->type.size = larger(whole->type.size, member->offset + part->type.size);
    whole->is_explicit &= part->is_explicit;
    whole->alignment = (uint32_t)larger(whole->alignment, part->alignment);
    whole->depth = (uint32_t)larger(whole->depth, part->depth + 1);
    if (whole->part_count < LARGEST_SIZE)
        whole->part_count += part->part_count;
    whole->std430_size = round_up(whole->std430_size, part->alignment) + part->std430_size;
    whole->rules = (block_rules)larger(whole->rules, part->rules);
    while (whole->rules < RULES_SCALAR && !is_placed_by(whole->rules, member, previous))
        whole->rules++;
}

static int by_offset(const void *a, const void *b)
{
    const millrace_member *one = a, *other = b;
    return (one->offset > other->offset) - (one->offset < other->offset);
}

static millrace_status check_members_apart(arena *kept, const millrace_type *whole)
{
    millrace_member *sorted;
    TRY(ALLOCATE(kept, sorted, whole->member_count));
    for (size_t i = 0; i < whole->member_count; i++)
        sorted[i] = *whole->members[i];
    qsort(sorted, whole->member_count, sizeof *sorted, by_offset);
    for (size_t i = 1; i < whole->member_count; i++) {
        uint64_t end = sorted[i - 1].offset + sorted[i - 1].type->size, next = sorted[i].offset;
        if (end > next)
            return FAIL(MILLRACE_ERROR_COMPILE,
                        "member \"%s\" of \"%s\" ends at byte %" PRIu64
                        ", but \"%s\" starts at %" PRIu64 "; " OUTGROWN_ADVICE,
                        sorted[i - 1].name, whole->name, end, sorted[i].name, next);
    }
    return MILLRACE_OK;
}

static millrace_status lay_out_struct(const module *code, arena *kept, definition *type)
{
    uint32_t count = length_of(type->at) - 2;
    millrace_member *members;
    const millrace_member **list;
    TRY(ALLOCATE(kept, members, count));
    TRY(ALLOCATE(kept, list, count));
    layout whole = {.type = {.name = type->name,
                             .kind = MILLRACE_TYPE_STRUCT,
                             .members = list,
                             .member_count = count},
                    .is_explicit = true,
                    .alignment = 1,
                    .part_count = 1};
    for (uint32_t i = 0; i < count; i++) {
        const member_decorations *decorations = &type->members[i];
        const layout *part = module_operand(code, type->at, 2 + i)->layout;
        if (!part)
            return MILLRACE_OK;
        if (decorations->matrix_stride != 0)
            TRY(place_matrices(kept, decorations, &part));
        members[i] = (millrace_member){decorations->name ? decorations->name : "", &part->type,
                                       decorations->offset};
        list[i] = &members[i];
        whole.is_explicit &= decorations->has_offset;
        add_member(&whole, list[i], i > 0 ? list[i - 1] : NULL);
    }
    if (whole.is_explicit && count > 1)
        TRY(check_members_apart(kept, &whole.type));
    whole.std430_size = round_up(whole.std430_size, whole.alignment);
    return keep(kept, whole, &type->layout);
}

static millrace_status lay_out_array(const module *code, arena *kept, definition *type)
{
    uint64_t count = 0;
    if (opcode_of(type->at) == SpvOpTypeArray) {
        const definition *length = module_operand(code, type->at, 3);
        /* glslang writes such a module for a length like `A || !(B < C) ? 1 : 2`. */
        if (!is_constant(length))
            return FAIL(MILLRACE_ERROR_COMPILE,
                        "an array's length is not a constant in the SPIR-V; "
                        "give the parts of its expression names, with `const`");
        if (!length->value)
            return MILLRACE_OK;
        count = length->value->lanes[0];
        double signed_count = number_to_double(length->value->dtype, count);
        if (count == 0 || signed_count < 0)
            return FAIL(MILLRACE_ERROR_COMPILE,
                        "with these constants an array's length%s%s is %.0f; it must be at least 1",
                        length->name[0] ? " " : "", length->name, signed_count);
    }
    const layout *element = module_operand(code, type->at, 2)->layout;
    if (element && element->is_explicit && count != 1 && type->array_stride != 0 &&
        element->type.size > type->array_stride)
        return FAIL(MILLRACE_ERROR_COMPILE,
                    "an array's elements have %" PRIu64 " bytes, but lie %" PRIu64
                    " apart; " OUTGROWN_ADVICE,
                    element->type.size, (uint64_t)type->array_stride);
    return element ? keep(kept, array_of(element, count, type->array_stride), &type->layout)
                   : MILLRACE_OK;
}

static millrace_status lay_out_vector_or_matrix(const module *code, arena *kept, definition *type)
{
    bool is_vector = opcode_of(type->at) == SpvOpTypeVector;
    const layout *element = module_operand(code, type->at, 2)->layout;
    uint32_t count = word_of(type->at, 3);
    if (!element || count < 2 || count > MOST_LANES ||
        element->type.kind != (is_vector ? MILLRACE_TYPE_SCALAR : MILLRACE_TYPE_VECTOR))
        return FAIL_DAMAGED("type %u is not a vector or matrix that Vulkan has", type->at[1]);
    if (!is_vector)
        return keep(kept, sequence(MILLRACE_TYPE_MATRIX, element, count, 0), &type->layout);
    layout vector = sequence(MILLRACE_TYPE_VECTOR, element, count, element->type.size);
    vector.alignment = vector_alignment(count, element->type.size);
    return keep(kept, vector, &type->layout);
}

static millrace_status lay_out(const module *code, arena *kept, definition *type)
{
    millrace_dtype dtype;
    switch (opcode_of(type->at)) {
    case SpvOpTypeBool:
    case SpvOpTypeInt:
    case SpvOpTypeFloat:
        if (!module_scalar_dtype(type->at, &dtype))
            return FAIL_DAMAGED("type %u is not a number that Vulkan has", type->at[1]);
        return keep(kept, leaf(MILLRACE_TYPE_SCALAR, dtype, ""), &type->layout);
    case SpvOpTypeVector:
    case SpvOpTypeMatrix:
        return lay_out_vector_or_matrix(code, kept, type);
    case SpvOpTypeArray:
    case SpvOpTypeRuntimeArray:
        return lay_out_array(code, kept, type);
    case SpvOpTypeStruct:
        return lay_out_struct(code, kept, type);
    default:
        return MILLRACE_OK;
    }
}

millrace_status layouts_compute(module *code, arena *kept)
{
    /* Pointers come first: a struct may hold one that is defined after it. */
    EACH_DEFINITION (code, each) {
        if (!is_address_type(each->at))
            continue;
        const char *name = module_operand(code, each->at, 3)->name;
        TRY(keep(kept, leaf(MILLRACE_TYPE_POINTER, MILLRACE_U64, name), &each->layout));
    }
    EACH_DEFINITION (code, each)
        TRY(lay_out(code, kept, each));
    return MILLRACE_OK;
}
