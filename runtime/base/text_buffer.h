/* Builds text, or any bytes, in memory that grows. A zeroed buffer is an empty one. Running out of
 * memory is remembered, so that a writer checks only once, at its end. */
#ifndef RUNTIME_BASE_TEXT_BUFFER_H
#define RUNTIME_BASE_TEXT_BUFFER_H

#include "runtime/base/status.h"

typedef struct text_buffer {
    char *data; /* ends with a zero once anything has been added; the owner frees it */
    size_t size, room;
    bool failed; /* something could not be added */
} text_buffer;

void text_put_bytes(text_buffer *to, const void *data, size_t size);
void text_put(text_buffer *to, const char *text);
PRINTF_LIKE(2) void text_print(text_buffer *to, const char *format, ...);

#endif
