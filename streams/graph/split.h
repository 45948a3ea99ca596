/* Declares how a compiled graph comes to have halves, which replay side by side on two queues. */
#ifndef STREAMS_GRAPH_SPLIT_H
#define STREAMS_GRAPH_SPLIT_H

#include "streams/graph/compiled_graph.h"

/* The tests set this before any launch, so that every graph that can be split is split at its first
 * launch. */
extern bool split_eagerly;

/* Returns whether the graph has halves, or may yet get them. */
bool split_is_possible(const compiled_graph *g);

/* Counts a launch of the graph, and returns whether the graph has halves. They are made once it has
 * been launched often enough to repay that, if they are faster. The caller has pinned the graph's
 * device, and holds no lock. */
bool split_if_due(compiled_graph *g);

#endif
