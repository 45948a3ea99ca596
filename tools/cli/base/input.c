/* Files are read to their end, not to the size they claim, so pipes work too. */
#include "tools/cli/base/input.h"

#include "tools/cli/base/watched.h"

#include <errno.h>
#include <iconv.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>

static bool fail_too_large(const char *name, uint64_t limit)
{
    return fail("%s is larger than the limit of %" PRIu64 " bytes", name, limit);
}

bool input_read_stream(arena *memory, FILE *stream, const char *name, uint64_t limit, bytes *read)
{
    struct stat status;
    bool sized = fstat(fileno(stream), &status) == 0 && S_ISREG(status.st_mode);
    if (sized && (uint64_t)status.st_size > limit)
        return fail_too_large(name, limit);

    char *data = NULL;
    size_t size = 0;
    for (size_t capacity = sized ? (size_t)status.st_size + 1 : 65536;; capacity *= 2) {
        char *larger = realloc(data, capacity);
        if (!larger) {
            free(data);
            return fail("the host has too little memory to read %s", name);
        }
        data = larger;
        size += fread(data + size, 1, capacity - size, stream);
        if (size < capacity || size > limit)
            break;
    }
    int cause = errno;
    if (!arena_adopt(memory, data))
        return false;
    if (ferror(stream))
        return fail("cannot read %s: %s", name, strerror(cause));
    if (size > limit)
        return fail_too_large(name, limit);
    data[size] = '\0';
    *read = (bytes){data, size};
    return true;
}

bool input_read_file(arena *memory, const char *path, uint64_t limit, bytes *read)
{
    if (!watched_add(path))
        return false;
    FILE *stream = fopen(path, "rb");
    if (!stream)
        return fail("cannot read %s: %s", path, strerror(errno));
    bool done = input_read_stream(memory, stream, path, limit, read);
    fclose(stream);
    return done;
}

/* Without a byte-order mark, the zero bytes of a first character in ASCII give it away. */
static const char *wide_encoding(const bytes *text)
{
    const char *start = text->data;
    if (text->size >= 4 && memcmp(start, "\xff\xfe\0\0", 4) == 0)
        return "UTF-32LE";
    if (text->size >= 4 && memcmp(start, "\0\0\xfe\xff", 4) == 0)
        return "UTF-32BE";
    if (text->size < 2)
        return NULL;
    if (memcmp(start, "\xff\xfe", 2) == 0 || (start[0] && !start[1]))
        return "UTF-16LE";
    if (memcmp(start, "\xfe\xff", 2) == 0 || (!start[0] && start[1]))
        return "UTF-16BE";
    return NULL;
}

static bool convert_to_utf8(arena *memory, const char *name, const char *encoding, bytes *text)
{
    size_t room = 2 * text->size;
    char *start = arena_array(memory, room + 1, 1), *end = start;
    if (!start)
        return false;
    iconv_t converter = iconv_open("UTF-8", encoding);
    if ((intptr_t)converter == -1)
        return fail("%s is %s, which this system cannot convert; save it as UTF-8", name, encoding);
    bytes rest = *text;
    size_t result = iconv(converter, &rest.data, &rest.size, &end, &room);
    iconv_close(converter);
    if (result == (size_t)-1)
        return fail("%s starts as %s text but is not valid at byte %zu", name, encoding,
                    text->size - rest.size);
    *text = (bytes){start, (size_t)(end - start)};
    return true;
}

static void unify_line_ends(bytes *text)
{
    size_t kept = 0;
    for (size_t i = 0; i < text->size; i++) {
        if (text->data[i] != '\r')
            text->data[kept++] = text->data[i];
        else if (text->data[i + 1] != '\n')
            text->data[kept++] = '\n';
    }
    text->data[kept] = '\0';
    text->size = kept;
}

bool input_decode_text(arena *memory, const char *name, bytes *text)
{
    const char *encoding = wide_encoding(text);
    if (encoding && !convert_to_utf8(memory, name, encoding, text))
        return false;
    while (strncmp(text->data, "\xef\xbb\xbf", 3) == 0)
        *text = (bytes){text->data + 3, text->size - 3};
    if (text->size && text->data[text->size - 1] == '\x1a') /* DOS's end-of-file mark */
        text->data[--text->size] = '\0';
    if (strlen(text->data) != text->size)
        return fail("%s is not text: byte %zu is zero", name, strlen(text->data));
    unify_line_ends(text);
    return true;
}

const char *path_file_name(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

const char *path_beside(arena *memory, const char *neighbour, const char *path)
{
    int folder_length = path[0] == '/' ? 0 : (int)(path_file_name(neighbour) - neighbour);
    return arena_format(memory, "%.*s%s", folder_length, neighbour, path);
}

bool path_has_suffix(const char *path, const char *suffix)
{
    size_t length = strlen(path), suffix_length = strlen(suffix);
    return length >= suffix_length && strcasecmp(path + length - suffix_length, suffix) == 0;
}
