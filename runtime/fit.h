/* Decides whether data fits the block that a shader declares for it. Launches, the CLI and Python
 * all warn by this one rule, and none of them refuses data that breaks it. */
#ifndef RUNTIME_FIT_H
#define RUNTIME_FIT_H

#include "millrace.h"

typedef struct fit_text {
    char text[512];
} fit_text;

/* Returns whether `data` fits any of the resource's blocks. If not, `why` says how it differs from
 * the first of them. A resource with no blocks takes anything. */
bool fit_check(const millrace_resource *resource, const millrace_data_desc *data, fit_text *why);

/* Sizes that are known to fit a resource. With these, a launch seldom needs fit_check. */
typedef struct fit_sizes {
    uint64_t least;
    /* Unless `stride` is 0, a size must also be `start` plus a multiple of `stride`. */
    uint64_t start, stride;
} fit_sizes;

fit_sizes fit_sizes_of(const millrace_resource *resource);

static inline bool fit_sizes_have(const fit_sizes *sizes, uint64_t size)
{
    return size >= sizes->least && (!sizes->stride || (size - sizes->start) % sizes->stride == 0);
}

#endif
