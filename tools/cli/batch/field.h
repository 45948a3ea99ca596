/* Reads a batch's JSON values by type. A failure blames the node that was read. */
#ifndef CLI_FIELD_H
#define CLI_FIELD_H

#include "tools/cli/data/array.h"

#define FOR_EACH_CHILD(item, parent) \
    for (const cJSON *(item) = field_first_child(parent); (item); (item) = (item)->next)

static inline const cJSON *field_first_child(const cJSON *parent)
{
    return parent ? parent->child : NULL;
}

/* Returns NULL if `object`, or its member, is absent. */
const cJSON *field_find(const cJSON *object, const char *key);

/* The same, but absence is a failure. */
const cJSON *field_require(const cJSON *object, const char *key);

/* Tells whether a member is a "comment" or "$schema" rather than something of that name. */
bool field_is_remark(const cJSON *member);

/* Fails with "expected <wanted>, found <what the node is>". */
bool field_mismatch(const cJSON *node, const char *wanted);

/* `keys` ends with NULL. */
bool field_is_among(const char *key, const char *const *keys);

/* Checks that `node` is an object with no keys but remarks and `keys`. */
bool field_check_keys(const cJSON *node, const char *const *keys);

/* Finds which one of `keys` the object has, if any; two are a failure. */
bool field_one_of(const cJSON *object, const char *const *keys, const cJSON **found);

/* These take an absent node as success and leave the result, the default, as it was. */
bool field_object(const cJSON *node);
bool field_list(const cJSON *node);
bool field_text(const cJSON *node, const char **text); /* not empty */
bool field_number(const cJSON *node, number *value);   /* also from a string or a bool */
bool field_flag(const cJSON *node, bool *flag);
bool field_count(const cJSON *node, uint64_t *count);
bool field_element(const cJSON *node, millrace_dtype dtype, void *element); /* also [re, im] */
bool field_shape(const cJSON *node, arena *memory, shape *read);

/* Reads the "start" and "step" of `object`, and checks that `count` values from them fit. */
bool field_progression(const cJSON *object, millrace_dtype dtype, uint64_t count, number *start,
                       number *step);

#define KEYS(...) ((const char *const[]){__VA_ARGS__, NULL})

#endif
