/* Writes text as a JSON string, for files that are streamed and so cannot go through cJSON.
 * Control characters, quotes and backslashes become \u00XX, and each byte that is not valid UTF-8
 * becomes \ufffd. */
#ifndef RUNTIME_BASE_TEXT_JSON_H
#define RUNTIME_BASE_TEXT_JSON_H

#include "runtime/base/text_buffer.h"

/* Writes `text` in quotes, then a zero byte, and returns the length without that zero. Text that
 * does not fit in `room` bytes is cut between two characters, and the quote is still closed.
 * `room` is at least 3. */
size_t text_json_quote(char *to, size_t room, const char *text);

/* Prints all of `text` in quotes. */
void text_json_print(text_buffer *to, const char *text);

#endif
