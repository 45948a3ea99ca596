/* Stream work as plain data, and its checking against the buffers that it names. */
#ifndef STREAMS_COMMAND_H
#define STREAMS_COMMAND_H

#include "streams/buffer.h"
#include "streams/kernel.h"

typedef enum command_kind {
    COMMAND_LAUNCH,
    COMMAND_COPY,     /* arguments: to, from */
    COMMAND_FILL,     /* one argument, in whole words; `data` is the word */
    COMMAND_UPLOAD,   /* one argument of at most STAGING_CHUNK bytes, from `data` */
    COMMAND_DOWNLOAD, /* the same, to `target` */
    COMMAND_WAIT      /* no arguments: the stream's later work follows `earlier` */
} command_kind;

/* A transfer's arguments state their access, and have sizes that are neither 0 nor WHOLE. */
typedef struct command {
    command_kind kind;
    millrace_grid groups;
    millrace_kernel kernel;
    const millrace_arg *args;
    size_t arg_count;
    const void *data; /* a launch's push values */
    size_t data_size;
    void *target;
    ticket earlier;
} command;

/* One argument, found and checked. */
typedef struct binding {
    buffer *buffer;     /* NULL: none was given */
    byte_access access; /* `on` is NULL if the command does not touch it */
} binding;

static inline bool command_is_empty_launch(const command *c)
{
    return c->kind == COMMAND_LAUNCH && (c->groups.x == 0 || c->groups.y == 0 || c->groups.z == 0);
}

/* Checks all of a launch but its buffers. */
millrace_status command_check_launch(const command *c, const kernel *k);

/* Locks the command's buffers, checks the arguments, and fills the locked stream's bindings and
 * descriptors. `k` is NULL for a transfer. After a failure no buffer is locked. */
millrace_status command_bind(stream *s, const command *c, const kernel *k);
void command_unlock_buffers(stream *s, size_t count);

#endif
