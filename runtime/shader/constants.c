/* Lists a module's specialization constants, and applies the values that the caller gives.
 *
 * Several definitions may share a constant id, as when `local_size_x_id` repeats a `constant_id`.
 * They are one constant, whose default comes from the definition that the shader's author
 * declared. One definition may also have several ids, where the compiler has fused constants
 * (defaults.c). Its first id and its last are listed, and can only be set together. */
#include "runtime/shader/number.h"
#include "runtime/shader/passes.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    DESCRIPTION_SIZE = 160 /* holds 128 bytes of a name, and an id */
};

/* One constant id, as the reflection lists it. */
typedef struct constant {
    millrace_constant_info info;
    bool is_given;
    bool has_computed_default;
    bool is_fused;
    bool is_changed;
} constant;

typedef struct declared {
    definition *source;
    uint32_t id;
    constant *merged;
} declared;

typedef struct constant_list {
    declared *items; /* sorted by id; of those that share an id, the author's comes first */
    size_t count;
} constant_list;

static bool is_settable(const definition *candidate)
{
    uint32_t opcode = opcode_of(candidate->at);
    return candidate->has_constant_id &&
           (opcode == SpvOpSpecConstant || opcode == SpvOpSpecConstantTrue ||
            opcode == SpvOpSpecConstantFalse || is_computed_constant(candidate));
}

/* Scores how likely it is that the author, not the compiler, declared a definition. The author's
 * has a name. Where names were stripped, it is the one that is not the workgroup's size. */
static int authorship(const definition *source)
{
    return 2 * (source->name[0] != '\0') + !source->sizes_workgroup;
}

static int compare_declared(const void *left, const void *right)
{
    const declared *a = left, *b = right;
    if (a->id != b->id)
        return a->id < b->id ? -1 : 1;
    if (authorship(a->source) != authorship(b->source))
        return authorship(b->source) - authorship(a->source);
    return (a->source > b->source) - (a->source < b->source);
}

static millrace_status collect(const module *code, constant_list *list)
{
    size_t count = 0;
    EACH_DEFINITION (code, each)
        count += is_settable(each) ? 1 + (each->last_constant_id != each->constant_id) : 0;
    TRY(ALLOCATE(code->scratch, list->items, count));
    EACH_DEFINITION (code, each) {
        if (!is_settable(each))
            continue;
        list->items[list->count++] = (declared){.source = each, .id = each->constant_id};
        if (each->last_constant_id != each->constant_id)
            list->items[list->count++] = (declared){.source = each, .id = each->last_constant_id};
    }
    qsort(list->items, list->count, sizeof *list->items, compare_declared);
    return MILLRACE_OK;
}

/* Writes the names of one item to `names` unless that is NULL, and returns their count. Of a fused
 * constant's names, the first goes with its first id, and the rest with its last. */
static size_t list_names(const declared *item, const char **names)
{
    const definition *source = item->source;
    size_t count = 0;
    if (source->name[0] && item->id == source->constant_id) {
        if (names)
            names[count] = source->name;
        count++;
    }
    if (item->id != source->last_constant_id)
        return count;
    for (const copy_name *copy = source->copies; copy; copy = copy->earlier, count++) {
        if (names)
            names[count] = copy->name;
    }
    return count;
}

/* Makes one constant of the items from `first` to `end`, which share an id. */
static millrace_status merge(const module *code, declared *first, const declared *end, arena *kept)
{
    constant *merged;
    TRY(ALLOCATE(kept, merged, 1));
    millrace_constant_info *info = &merged->info;
    size_t name_count = 0;
    for (declared *item = first; item < end; item++) {
        millrace_dtype dtype;
        if (!module_scalar_dtype(module_type_of(code, item->source), &dtype))
            return FAIL_DAMAGED("constant %u is not a scalar", item->id);
        if (item == first)
            *info = (millrace_constant_info){
                .id = item->id, .dtype = dtype, .bits = number_of_literal(dtype, item->source->at)};
        if (dtype_bytes(dtype) != dtype_bytes(info->dtype))
            return FAIL(MILLRACE_ERROR_COMPILE,
                        "constant id %u is both %s and %s; give each its own id", info->id,
                        number_type_name(info->dtype), number_type_name(dtype));
        item->merged = merged;
        merged->is_fused |= defaults_are_fused(code, item->source);
        name_count += list_names(item, NULL);
    }
    const char **names;
    TRY(ALLOCATE(kept, names, name_count));
    for (const declared *item = first; item < end; item++)
        info->name_count += list_names(item, names + info->name_count);
    info->names = names;
    info->name = name_count ? names[0] : "";
    merged->has_computed_default = is_computed_constant(first->source);
    return MILLRACE_OK;
}

static millrace_status merge_by_id(const module *code, const constant_list *list, arena *kept,
                                   millrace_reflection *reflection)
{
    const millrace_constant_info **infos;
    TRY(ALLOCATE(kept, infos, list->count));
    reflection->constants = infos;
    reflection->constant_count = 0;
    for (size_t first = 0, end = 0; first < list->count; first = end) {
        while (end < list->count && list->items[end].id == list->items[first].id)
            end++;
        TRY(merge(code, list->items + first, list->items + end, kept));
        infos[reflection->constant_count++] = &list->items[first].merged->info;
    }
    return MILLRACE_OK;
}

static const char *describe(const char *name, uint32_t id, char text[DESCRIPTION_SIZE])
{
    if (name && name[0])
        snprintf(text, DESCRIPTION_SIZE, "\"%.128s\" (id %u)", name, id);
    else
        snprintf(text, DESCRIPTION_SIZE, "id %u", id);
    return text;
}

static millrace_status refuse_unknown(const millrace_constant *given,
                                      const millrace_reflection *reflection)
{
    char known[STATUS_TEXT_SIZE / 2] = "";
    char text[DESCRIPTION_SIZE];
    for (size_t i = 0; i < reflection->constant_count; i++) {
        const millrace_constant_info *info = reflection->constants[i];
        text_append(known, sizeof known, "%s%s", i ? ", " : "",
                    describe(info->name, info->id, text));
    }
    const char *choices = known[0] ? known : "none";
    if (given->name)
        return FAIL_INVALID("there is no constant \"%s\"; the shader has %s", given->name, choices);
    return FAIL_INVALID("there is no constant with id %u; the shader has %s", given->id, choices);
}

/* A constant's own name outranks that of a copy, which may be local to a function. */
static constant *find(const constant_list *list, const millrace_constant *given)
{
    constant *copied = NULL;
    for (const declared *item = list->items; item < list->items + list->count; item++) {
        const millrace_constant_info *info = &item->merged->info;
        if (item > list->items && item->merged == item[-1].merged)
            continue;
        if (given->name ? given->name[0] && strcmp(given->name, info->name) == 0
                        : given->id == info->id)
            return item->merged;
        for (size_t i = 1; given->name && !copied && i < info->name_count; i++) {
            if (strcmp(given->name, info->names[i]) == 0)
                copied = item->merged;
        }
    }
    return copied;
}

static millrace_status set_value(millrace_constant_info *info, const millrace_constant *given)
{
    char text[DESCRIPTION_SIZE];
    describe(info->name, info->id, text);
    if (given->use_bits) {
        if (number_truncate(info->dtype, given->bits) != given->bits)
            return FAIL_INVALID("constant %s has type %s, and the bits 0x%" PRIx64 " do not fit it",
                                text, number_type_name(info->dtype), given->bits);
        info->bits = given->bits;
    } else if (!number_from_double(info->dtype, given->value, &info->bits)) {
        return FAIL_INVALID("constant %s has type %s, and %.15g does not fit it", text,
                            number_type_name(info->dtype), given->value);
    }
    return MILLRACE_OK;
}

static millrace_status apply_given(const constant_list *list, const millrace_kernel_desc *desc,
                                   const millrace_reflection *reflection)
{
    for (size_t i = 0; i < desc->constant_count; i++) {
        constant *found = find(list, &desc->constants[i]);
        char text[DESCRIPTION_SIZE];
        if (!found)
            return refuse_unknown(&desc->constants[i], reflection);
        if (found->is_given)
            return FAIL_INVALID("constant %s is given twice",
                                describe(found->info.name, found->info.id, text));
        found->is_given = true;
        uint64_t before = found->info.bits;
        TRY(set_value(&found->info, &desc->constants[i]));
        found->is_changed = found->has_computed_default || found->info.bits != before;
    }
    return MILLRACE_OK;
}

static int compare_ids(const void *id, const void *item)
{
    uint32_t one = *(const uint32_t *)id, other = ((const declared *)item)->id;
    return (one > other) - (one < other);
}

/* Of two fused constants, the second has the first as its default. So it follows the first, and may
 * be given only the same value. A capture gives every constant, so one that keeps its value passes.
 */
static millrace_status settle_fused(const constant_list *list)
{
    for (const declared *item = list->items; item < list->items + list->count; item++) {
        const definition *source = item->source;
        constant *second = item->merged;
        if (!second->is_fused || item->id != source->last_constant_id)
            continue;
        const declared *found = bsearch(&source->constant_id, list->items, list->count,
                                        sizeof *list->items, compare_ids);
        const constant *first = found->merged;
        if (!second->is_given)
            second->info.bits = first->info.bits;
        bool is_plain_pair = !source->has_more_ids && !is_computed_constant(source);
        char text[DESCRIPTION_SIZE];
        if (is_plain_pair ? second->info.bits != first->info.bits
                          : first->is_changed || second->is_changed)
            return FAIL(MILLRACE_ERROR_COMPILE,
                        "constant %s cannot be set alone: the GLSL compiler has made one constant "
                        "of several, because one is another's default; give each a number as its "
                        "default",
                        describe(second->info.name, second->info.id, text));
    }
    return MILLRACE_OK;
}

millrace_status constants_specialize(module *code, const millrace_kernel_desc *desc, arena *kept,
                                     shader *result)
{
    constant_list list = {0};
    TRY(collect(code, &list));
    TRY(merge_by_id(code, &list, kept, &result->reflection));
    TRY(apply_given(&list, desc, &result->reflection));
    TRY(settle_fused(&list));
    for (const declared *item = list.items; item < list.items + list.count; item++) {
        millrace_constant_info *info = &item->merged->info;
        if (item->merged->has_computed_default && !item->merged->is_given)
            continue;
        constant_value *value;
        TRY(ALLOCATE(code->scratch, value, 1));
        value->lane_count = 1;
        value->lanes[0] = info->bits;
        module_scalar_dtype(module_type_of(code, item->source), &value->dtype);
        item->source->value = value;
        info->value = number_to_double(info->dtype, info->bits);
    }
    return MILLRACE_OK;
}
