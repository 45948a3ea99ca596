/* Adds to a text buffer, and doubles its memory as needed. */
#include "runtime/base/text_buffer.h"

#include "runtime/base/arithmetic.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define FIRST_ROOM (32 * KIB) /* most generated kernels then take one allocation */

/* Makes room for `size` more bytes and a zero. */
static bool make_room(text_buffer *to, size_t size)
{
    if (to->failed || size < to->room - to->size)
        return !to->failed;
    size_t room = larger(2 * (to->size + size), FIRST_ROOM);
    char *data = realloc(to->data, room);
    to->failed = !data;
    if (data)
        *to = (text_buffer){.data = data, .size = to->size, .room = room};
    return data;
}

void text_put_bytes(text_buffer *to, const void *data, size_t size)
{
    if (!make_room(to, size))
        return;
    memcpy(to->data + to->size, data, size);
    to->size += size;
    to->data[to->size] = '\0';
}

void text_put(text_buffer *to, const char *text)
{
    text_put_bytes(to, text, strlen(text));
}

void text_print(text_buffer *to, const char *format, ...)
{
    for (size_t length = 0; make_room(to, length);) {
        va_list values;
        va_start(values, format);
        length = (size_t)vsnprintf(to->data + to->size, to->room - to->size, format, values);
        va_end(values);
        if (length < to->room - to->size) {
            to->size += length;
            return;
        }
    }
}
