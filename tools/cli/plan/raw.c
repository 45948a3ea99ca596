/* Checks and reads the raw bytes that a batch gives. A raw file is read only when its step runs, so
 * a batch's files need not fit in memory together. */
#include "tools/cli/plan/raw.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

bool raw_compile_digits(plan *batch, const cJSON *node, bytes *read)
{
    const char *digits = cJSON_IsString(node) ? node->valuestring : "";
    size_t count = strspn(digits, "0123456789abcdefABCDEF");
    if (count == 0 || count % 2 || digits[count])
        return field_mismatch(node, "a string with two hexadecimal digits for each byte");
    *read = (bytes){arena_array(&batch->memory, count / 2 + 1, 1), count / 2};
    for (size_t i = 0; read->data && i < read->size; i++)
        read->data[i] = (char)strtoul((char[]){digits[2 * i], digits[2 * i + 1], 0}, NULL, 16);
    return read->data;
}

static bool check_size(const char *path, uint64_t size, const view *place)
{
    return size == place->size ||
           fail("%s has %" PRIu64 " bytes, but %" PRIu64 " are needed for \"%s\"", path, size,
                place->size, place->buffer->name);
}

bool raw_compile_file(plan *batch, const cJSON *node, const view *place, const char **path)
{
    uv_stat_t file;
    if (!node || !plan_path(batch, node, path))
        return false;
    if (outputs_include(&batch->outputs, *path))
        return fail_at(node, "an earlier step saves %s, which appears only after the run", *path);
    if (!file_describe(*path, &file))
        return fail_at(node, "cannot read %s: %s", *path, strerror(errno));
    if (!file_is_regular(&file))
        return fail_at(node, "%s is not an ordinary file", *path);
    return check_size(*path, file.st_size, place) || blame(node);
}

bool raw_read_file(arena *memory, const char *path, const view *place, bytes *read)
{
    return input_read_file(memory, path, place->size, read) && check_size(path, read->size, place);
}
