/* Leaving features unused, as plain functions on sets. */
#ifndef RUNTIME_VULKAN_DISABLE_H
#define RUNTIME_VULKAN_DISABLE_H

#include "millrace.h"
#include "runtime/feature.h"

/* Reads the value of $MILLRACE_DISABLE, which may be NULL.
 * Returns INVALID_ARGUMENT, with the names that may have been meant, for an unknown one. */
millrace_status disable_parse(const char *list, feature_set *disabled);

/* Removes the disabled features, and then every feature that needs one that `set` lacks. */
void disable_apply(feature_set *set, const feature_set *disabled);

#endif
