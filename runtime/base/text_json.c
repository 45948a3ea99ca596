/* Writes text as a JSON string. */
#include "runtime/base/text_json.h"

#include "runtime/base/text.h"

#include <stdio.h>
#include <string.h>

enum {
    REPLACEMENT_CHARACTER = 0xFFFD,
    ESCAPE_SIZE = sizeof "\\u0000",
    PRINTED_PIECE_SIZE = 256 /* most names and labels then take one write */
};

/* Escapes as many whole characters as fit in `room` bytes, and moves `*text` past them. Returns
 * the number of bytes written, which no zero follows. */
static size_t escape_what_fits(char *to, size_t room, const char **text)
{
    size_t used = 0;
    while (**text) {
        unsigned first = (unsigned char)**text;
        size_t length = text_character_length(*text);
        char escape[ESCAPE_SIZE];
        const char *spelling = *text;
        size_t size = length;
        if (length == 0 || first < ' ' || first == '"' || first == '\\') {
            spelling = escape;
            size =
                snprintf(escape, sizeof escape, "\\u%04x", length ? first : REPLACEMENT_CHARACTER);
        }
        if (size > room - used)
            break;
        memcpy(to + used, spelling, size);
        used += size;
        *text += length ? length : 1;
    }
    return used;
}

size_t text_json_quote(char *to, size_t room, const char *text)
{
    to[0] = '"';
    size_t length = 1 + escape_what_fits(to + 1, room - sizeof "\"\"", &text);
    to[length++] = '"';
    to[length] = '\0';
    return length;
}

void text_json_print(text_buffer *to, const char *text)
{
    char piece[PRINTED_PIECE_SIZE];
    text_put(to, "\"");
    while (*text)
        text_put_bytes(to, piece, escape_what_fits(piece, sizeof piece, &text));
    text_put(to, "\"");
}
