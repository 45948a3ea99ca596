/* Divides a graph's commands into two halves that do not conflict, and decides whether those would
 * run faster on two queues. These are plain functions on plain data, tested without a device. */
#ifndef STREAMS_GRAPH_HALVES_H
#define STREAMS_GRAPH_HALVES_H

#include "streams/graph/levels.h"

/* Sets `in_second` for each of the commands, so that no access of one half conflicts with any of
 * the other and the halves are of about equal length. Commands that cannot be divided all go into
 * the first half. It reorders `accesses`. */
millrace_status halves_assign(level_access *accesses, size_t access_count, bool *in_second,
                              size_t command_count);

typedef struct half_shape {
    size_t commands, levels;
} half_shape;

/* Returns whether the halves should run side by side on two queues, and not merged on one. */
bool halves_pay(half_shape first, half_shape second);

#endif
