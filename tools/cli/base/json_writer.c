/* Commas and escapes. */
#include "tools/cli/base/json_writer.h"

#include <inttypes.h>
#include <stdio.h>

/* Returns the length of the multi-byte UTF-8 character at `text`, or 0 if it is not one. */
static int character_length(const unsigned char *text)
{
    static const uint32_t smallest[] = {0, 0, 0x80, 0x800, 0x10000};
    if (text[0] < 0xc0 || text[0] > 0xf4)
        return 0;
    int length = text[0] >= 0xf0 ? 4 : text[0] >= 0xe0 ? 3 : 2;
    uint32_t code = text[0] & (0x7fU >> length);
    for (int i = 1; i < length; i++) {
        if ((text[i] & 0xc0) != 0x80)
            return 0;
        code = code << 6 | (text[i] & 0x3fU);
    }
    bool surrogate = code >= 0xd800 && code <= 0xdfff;
    return code < smallest[length] || code > 0x10ffff || surrogate ? 0 : length;
}

static void write_quoted(const char *text)
{
    putchar('"');
    for (const unsigned char *at = (const unsigned char *)text; *at;) {
        int length = character_length(at);
        if (length)
            fwrite(at, 1, length, stdout);
        else if (*at >= 0x80)
            fputs("\\ufffd", stdout);
        else if (*at == '"' || *at == '\\')
            printf("\\%c", *at);
        else if (*at < ' ')
            printf("\\u%04x", *at);
        else
            putchar(*at);
        at += length ? length : 1;
    }
    putchar('"');
}

void json_begin_value(json_writer *json, const char *key)
{
    if (json->after_value)
        fputs(", ", stdout);
    json->after_value = true;
    if (key) {
        write_quoted(key);
        fputs(": ", stdout);
    }
}

void json_open(json_writer *json, const char *key, char bracket)
{
    json_begin_value(json, key);
    putchar(bracket);
    json->depth++;
    json->after_value = false;
}

void json_close(json_writer *json, char bracket)
{
    putchar(bracket);
    json->after_value = --json->depth > 0;
    if (json->depth == 0)
        putchar('\n');
}

void json_string(json_writer *json, const char *key, const char *text)
{
    json_begin_value(json, key);
    if (text)
        write_quoted(text);
    else
        fputs("null", stdout);
}

void json_unsigned(json_writer *json, const char *key, uint64_t value)
{
    json_begin_value(json, key);
    printf("%" PRIu64, value);
}

void json_unsigned_list(json_writer *json, const char *key, const uint32_t *values, size_t count)
{
    json_open(json, key, '[');
    for (size_t i = 0; i < count; i++)
        json_unsigned(json, NULL, values[i]);
    json_close(json, ']');
}

void json_string_list(json_writer *json, const char *key, const char *const *texts, size_t count)
{
    json_open(json, key, '[');
    for (size_t i = 0; i < count; i++)
        json_string(json, NULL, texts[i]);
    json_close(json, ']');
}

void json_bool(json_writer *json, const char *key, bool value)
{
    json_begin_value(json, key);
    fputs(value ? "true" : "false", stdout);
}

void json_end_report(json_writer *json, unsigned exit_code, const char *error)
{
    json_bool(json, "ok", exit_code == 0);
    json_unsigned(json, "exit_code", exit_code);
    json_string(json, "error", error);
    json_close(json, '}');
}
