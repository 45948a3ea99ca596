/* Declares how commands are written as steps of the captured batch. The caller holds the folder's
 * lock. */
#ifndef STREAMS_DEBUG_CAPTURE_STEPS_H
#define STREAMS_DEBUG_CAPTURE_STEPS_H

#include "streams/debug/capture/objects.h"

/* A bound command, whose resources are held, and whose objects have all been declared. */
typedef struct work {
    command command;
    const char *stream; /* the stream's name, or NULL for the default stream */
} work;

/* Returns the record of a binding that the command touches. */
static inline captured *work_resource(const work *w, size_t index)
{
    const binding *bound = &w->command.bindings[index];
    return captured_find(&bound->resource->handle, bound->id);
}

/* Adds the steps that stand for a transfer. For a download, call this once its bytes have
 * arrived. */
void steps_add_transfer(const work *w);

/* Adds a step whose `verb` is "write" or "expect". `data` holds the bytes of a binding's buffer
 * from `begin` to `end`. */
void steps_add_bytes(const work *w, size_t index, const char *verb, const void *data,
                     uint64_t begin, uint64_t end);

/* Prints the step's stream, unless that is NULL, and ends the step. */
void steps_end(text_buffer *to, const char *stream_name);

/* Prints a binding's range: the buffer's name if it is whole, and otherwise a view of it. */
void steps_print_view(text_buffer *to, const work *w, size_t index);

/* Prints a view of a buffer, but leaves its JSON object open for more members. */
void steps_open_view(text_buffer *to, const char *name, uint64_t begin, uint64_t end);

/* Prints bytes as a string of hexadecimal digits. */
void steps_print_bytes(text_buffer *to, const void *data, size_t size);

#endif
