/* Reads source files, and hides from the compiler how an editor chose to save them. */
#include "runtime/shader/source.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

/* Reads to the end rather than trusting a size, so that pipes work too. */
static millrace_status read_all(FILE *file, const char *path, arena *memory, source_bytes *bytes)
{
    *bytes = (source_bytes){0};
    for (size_t room = 4096; bytes->size <= SOURCE_LARGEST_SIZE; room *= 4) {
        unsigned char *data;
        TRY(ALLOCATE(memory, data, room));
        if (bytes->data)
            memcpy(data, bytes->data, bytes->size);
        bytes->data = data;
        bytes->size += fread(data + bytes->size, 1, room - bytes->size, file);
        if (ferror(file))
            return FAIL_INVALID("cannot read %s: %s", path, strerror(errno));
        if (bytes->size < room && bytes->size <= SOURCE_LARGEST_SIZE)
            return MILLRACE_OK;
    }
    return FAIL(MILLRACE_ERROR_COMPILE, "%s is larger than %d MiB", path, SOURCE_LARGEST_MIB);
}

millrace_status source_read_file(const char *path, arena *memory, source_bytes *bytes)
{
    FILE *file = fopen(path, "rbe");
    if (!file)
        return FAIL_INVALID("cannot open %s: %s", path, strerror(errno));
    millrace_status status = read_all(file, path, memory, bytes);
    fclose(file);
    return status;
}

static unsigned char *put_utf8(unsigned char *next, uint32_t point)
{
    static const unsigned char leads[] = {0, 0xC0, 0xE0, 0xF0};
    int following = (point >= 0x80) + (point >= 0x800) + (point >= 0x10000);
    *next++ = leads[following] | point >> 6 * following;
    while (following-- > 0)
        *next++ = 0x80 | (point >> 6 * following & 0x3F);
    return next;
}

static uint32_t utf16_unit(source_bytes raw, size_t at, bool big_endian)
{
    return at + 1 < raw.size ? raw.data[at + !big_endian] << 8 | raw.data[at + big_endian] : 0;
}

static millrace_status convert_utf16(source_bytes *raw, bool big_endian, arena *memory)
{
    unsigned char *converted;
    TRY(ALLOCATE(memory, converted, 2 * raw->size));
    unsigned char *next = converted;
    for (size_t at = 0; at < raw->size; at += 2) {
        uint32_t point = utf16_unit(*raw, at, big_endian);
        uint32_t second = utf16_unit(*raw, at + 2, big_endian);
        if ((point & 0xFC00) == 0xD800 && (second & 0xFC00) == 0xDC00) {
            point = 0x10000 + ((point & 0x3FF) << 10 | (second & 0x3FF));
            at += 2;
        }
        next = put_utf8(next, point);
    }
    *raw = (source_bytes){converted, (size_t)(next - converted)};
    return MILLRACE_OK;
}

/* UTF-16 starts with its byte order mark or, as GLSL starts in ASCII, with half a zero. */
static bool is_utf16(source_bytes raw, bool big_endian)
{
    uint32_t first = utf16_unit(raw, 0, big_endian);
    return first == 0xFEFF || (first > 0 && first < 0x80);
}

millrace_status source_clean_text(const char *name, source_bytes raw, arena *memory,
                                  const char **text)
{
    static const unsigned char mark[] = {0xEF, 0xBB, 0xBF};
    if (is_utf16(raw, true) || is_utf16(raw, false))
        TRY(convert_utf16(&raw, is_utf16(raw, true), memory));
    if (memchr(raw.data, 0, raw.size))
        return FAIL(MILLRACE_ERROR_COMPILE, "%s is neither SPIR-V nor text: it has zero bytes",
                    name);
    bool has_mark = raw.size >= sizeof mark && memcmp(raw.data, mark, sizeof mark) == 0;

    unsigned char *clean;
    TRY(ALLOCATE(memory, clean, raw.size + sizeof "\n"));
    size_t length = 0;
    for (size_t at = has_mark ? sizeof mark : 0; at < raw.size; at++) {
        if (raw.data[at] != '\r')
            clean[length++] = raw.data[at];
        else if (at + 1 == raw.size || raw.data[at + 1] != '\n')
            clean[length++] = '\n';
    }
    if (length == 0 || clean[length - 1] != '\n')
        clean[length] = '\n';
    *text = (const char *)clean;
    return MILLRACE_OK;
}

/* Returns what follows `word`, or NULL if the text does not go on with it. */
static const char *after_word(const char *text, const char *word)
{
    if (!text)
        return NULL;
    text += strspn(text, " \t");
    return strncmp(text, word, strlen(word)) == 0 ? text + strlen(word) : NULL;
}

const char *source_find_directive(const char *text, const char *first, const char *second)
{
    for (bool starts_line = true; *text; text++) {
        if (text[0] == '/' && text[1] == '*') {
            text = strstr(text + 2, "*/");
            if (!text)
                return NULL;
            text++;
        } else if (text[0] == '/' && text[1] == '/') {
            text += strcspn(text, "\n") - 1;
        } else if (starts_line && *text == '#' && after_word(after_word(text + 1, first), second)) {
            return text;
        } else if (*text != ' ' && *text != '\t') {
            starts_line = *text == '\n';
        }
    }
    return NULL;
}
