/* Defines a compiled graph: one version of a graph, ready for the device. Its work never changes,
 * and the batches that run it pin it, so updating or destroying a graph does not disturb its queued
 * launches. */
#ifndef STREAMS_GRAPH_COMPILED_GRAPH_H
#define STREAMS_GRAPH_COMPILED_GRAPH_H

#include "streams/graph/levels.h"
#include "streams/launcher/command_list.h"

typedef struct compiled_graph {
    runnable base;
    device *device;
    command_list *list;
    /* The commands that are not empty, by level, with the trailing downloads last. */
    stored_command **sorted;
    size_t sorted_count;
    size_t secondary_count; /* how many of `sorted` are in the secondary command buffer */
    size_t level_count;
    gpu_commands *secondary;
    struct gates *gates;             /* the secondary's; NULL if it has no conditional command */
    millrace_counters_info counters; /* what one run of the secondary command buffer counts as */
    binding *accesses;               /* all the commands' bindings, merged */
    size_t access_count;
    runnable_use kernels[SLOT_MOST_RUNNABLES];
    bool has_callbacks; /* The application records some of its commands. */
    bool was_updated;   /* A newer version has replaced it, so the next update may follow soon. */

    /* split.c sets these. The halves are pinned, and may be read once `has_halves` is set. */
    _Atomic uint32_t launch_count; /* It stops counting when the split has been tried. */
    atomic_bool has_halves;
    struct compiled_graph *halves[2];
} compiled_graph;

/* Compiles a command list, which it takes over even if it fails. The result has one pin. The caller
 * has pinned `d`. Unless `alike` is NULL, its commands differ from the list's only in their push
 * values, so its levels and its accesses are taken as they are. */
millrace_status compiled_graph_create(device *d, command_list *recorded,
                                      const compiled_graph *alike, compiled_graph **result);

/* Queues the graph's work on a stream. No lock may be held. */
millrace_status compiled_graph_launch(compiled_graph *g, millrace_stream on);

/* Returns a new array of the ranges that the commands read and write, or NULL if the host is out of
 * memory. Each entry has its command's index in `commands`. Empty launches and trailing downloads
 * are left out, because they are not in the secondary command buffer. */
level_access *compiled_graph_list_accesses(stored_command *const *commands, size_t command_count,
                                           size_t *count);

#endif
