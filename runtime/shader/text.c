/* Reads a shader's source files, decodes them for the compiler, and finds directives in them. */
#include "runtime/shader/source.h"

#include "runtime/base/files.h"
#include "runtime/base/text.h"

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
    FILE *file = file_open_stream(path, UV_FS_O_RDONLY);
    if (!file)
        return FAIL_INVALID("cannot open %s: %s", path, strerror(errno));
    millrace_status status = read_all(file, path, memory, bytes);
    fclose(file);
    return status;
}

millrace_status source_clean_text(const char *name, source_bytes raw, arena *memory,
                                  const char **text)
{
    char *clean; /* with room to end the last line */
    TRY(ALLOCATE(memory, clean, text_decoding_room(raw.data, raw.size) + 1));
    text_decoding decoded = text_decode(clean, raw.data, raw.size);
    switch (decoded.outcome) {
    case TEXT_HAS_ZERO:
        return FAIL(MILLRACE_ERROR_COMPILE, "%s is neither SPIR-V nor text: it has zero bytes",
                    name);
    case TEXT_IS_MALFORMED:
        return FAIL(MILLRACE_ERROR_COMPILE,
                    "%s is neither SPIR-V nor text: it starts as %s but is not valid at byte %zu",
                    name, decoded.encoding, decoded.size);
    case TEXT_LACKS_CONVERTER:
        if (errno == ENOMEM)
            return FAIL_HOST_MEMORY("a shader");
        return FAIL(MILLRACE_ERROR_COMPILE,
                    "%s is %s, which this system cannot convert; save it as UTF-8", name,
                    decoded.encoding);
    case TEXT_DECODED:
        break;
    }
    if (decoded.size == 0 || clean[decoded.size - 1] != '\n')
        memcpy(clean + decoded.size, "\n", sizeof "\n");
    *text = clean;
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
