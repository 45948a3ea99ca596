/* Defines a command list: the bound commands that a stream stores, instead of running them, while
 * it records a graph. They stand in the order of their calls.
 *
 * A list pins its commands' kernels. While it is open it also holds all their resources. Once it is
 * closed it holds only those that were destroyed during the recording, which the graph now owns. */
#ifndef STREAMS_LAUNCHER_COMMAND_LIST_H
#define STREAMS_LAUNCHER_COMMAND_LIST_H

#include "streams/launcher/binding.h"

/* A command and all that it points to, in one allocation. */
typedef struct stored_command {
    command command;
    binding *bindings;           /* the same array as the command's, but writable */
    gpu_descriptor *descriptors; /* likewise */
    /* For each binding, the handle that was first recorded. An update names resources by these. */
    uint64_t *recorded_ids;
    /* For each binding, its image's shape, which an update needs even if that image is destroyed.
     * This is NULL if the command has no image. */
    millrace_image_info *shapes;
    size_t index; /* its place in the list */
    /* These are set when the graph is compiled. */
    uint32_t level;
    gpu_descriptor gated_grid; /* for a conditional command, what gating_pass returned */
} stored_command;

/* A buffer that was created for a recording. scratch.h says how several come to share a resource.
 */
typedef struct recorded_buffer {
    resource *resource;       /* held; NULL if a later buffer has taken it over */
    size_t first_command;     /* the list's length when the resource's first buffer was created */
    size_t first_own_command; /* and when this one was */
} recorded_buffer;

typedef struct command_list {
    device *device;
    stored_command **commands;
    size_t count, capacity;
    size_t launch_count;
    recorded_buffer *buffers; /* oldest first, until the list is closed */
    size_t buffer_count, buffer_capacity;
    bool closed;
} command_list;

millrace_status command_list_create(device *d, command_list **result);

/* Frees a list, which may be NULL. No resource may be locked. */
void command_list_free(command_list *list);

/* Returns false for a command that must first be broken down. An upload or a download needs a
 * slot's staging memory, which a graph lacks, and secondary command buffers cannot be nested. */
static inline bool command_list_can_store(const command *c)
{
    return c->kind != COMMAND_GRAPH_LAUNCH && (!command_is_staged(c) || c->trailing);
}

/* Binds a command that has been checked and can be stored, and adds a copy of it to the list. */
millrace_status command_list_add(command_list *list, binding_storage *storage, command *c);

/* Ends the recording, and drops the holds on the resources that are still alive. */
void command_list_close(command_list *list);

#endif
