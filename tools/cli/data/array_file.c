/* Passes an array file to the code for its format, and itself reads and writes raw bytes. */
#include "tools/cli/data/array_file.h"

#include "runtime/base/text.h"
#include "tools/cli/base/warnings.h"

#include <string.h>
#include <strings.h>

#define MAX_CSV_SIZE (UINT64_C(1) << 30)

const char *const file_format_names[FILE_FORMAT_COUNT] = {[FILE_NPY] = "npy",
                                                          [FILE_CSV] = "csv",
                                                          [FILE_TSV] = "tsv",
                                                          [FILE_PNG] = "png",
                                                          [FILE_RAW] = "raw"};

bool file_format_of_suffix(const char *path, file_format *format)
{
    if (path_has_suffix(path, ".npz"))
        return fail("%s: %s files are not supported; use .npy, .csv or raw bytes", path,
                    strrchr(path, '.'));
    const char *dot = strrchr(path, '.');
    *format = FILE_UNSTATED;
    for (file_format each = FILE_NPY; dot && each < FILE_RAW; each++) {
        if (strcasecmp(dot + 1, file_format_names[each]) == 0)
            *format = each;
    }
    return true;
}

/* Tells whether a file starts as text with digits and separators in it, as hardly any numbers do.
 */
static bool is_plainly_text(bytes file)
{
    enum {
        SAMPLE_SIZE = 4096
    };
    arena scratch = {0};
    size_t size = file.size < SAMPLE_SIZE ? file.size : SAMPLE_SIZE;
    char *text = arena_array(&scratch, text_decoding_room(file.data, size), 1);
    bool plain = text && text_decode(text, file.data, size).outcome == TEXT_DECODED &&
                 strpbrk(text, "0123456789") && strpbrk(text, "\n\t ,;");
    size_t beyond_ascii = 0, length = 0;
    for (; plain && text[length]; length++) {
        plain = (unsigned char)text[length] >= ' ' || strchr("\t\n", text[length]);
        beyond_ascii += (unsigned char)text[length] > '~';
    }
    arena_free(&scratch);
    return plain && beyond_ascii <= length / 8;
}

static bool read_raw(arena *memory, const array_request *request, bytes file, array *read)
{
    const dtype_info *dtype = dtype_describe(request->dtype);
    if (request->format == FILE_UNSTATED && is_plainly_text(file))
        warn_user("%s looks like text, but is read as raw bytes; add \"format\": \"csv\" if it is "
                  "a table, or else \"format\": \"raw\"",
                  request->path);
    if (!request->dtype_given)
        return fail("it is read as raw bytes, which need a \"dtype\"");
    if (file.size % dtype->size)
        return fail("its %zu bytes are not a whole number of %s elements", file.size, dtype->name);
    uint64_t count = file.size / dtype->size;
    *read = (array){.dtype = request->dtype, .data = file.data};
    return shape_make(memory, &count, 1, &read->shape);
}

static bool read_binary(arena *memory, const array_request *request, array *read)
{
    /* Leaves room for a header, and for elements that conversion makes smaller. */
    uint64_t limit = 2 * request->size_limit + 65536;
    bytes file;
    if (!input_read_file(memory, request->path, limit, &file))
        return false;
    bool is_npy =
        request->format == FILE_UNSTATED ? npy_has_magic(file) : request->format == FILE_NPY;
    bool wants_bf16 = request->dtype_given && request->dtype == MILLRACE_BF16;
    bool done =
        is_npy ? npy_read(memory, file, wants_bf16, read) : read_raw(memory, request, file, read);
    if (done && (!request->dtype_given || array_convert(memory, read, request->dtype)))
        return true;
    failure_prepend("%s: ", request->path);
    return false;
}

static bool read_text(arena *memory, const array_request *request, array *read)
{
    arena scratch = {0};
    bytes text;
    bool done = input_read_file(&scratch, request->path, MAX_CSV_SIZE, &text) &&
                input_decode_text(&scratch, request->path, &text) &&
                csv_read(memory, request, text, read);
    arena_free(&scratch);
    return done;
}

bool array_file_read(arena *memory, const array_request *request, array *read)
{
    return file_format_is_table(request->format) ? read_text(memory, request, read)
                                                 : read_binary(memory, request, read);
}

bool array_file_write(output *file, file_format format, const array *values)
{
    FILE *stream = output_open(file);
    if (!stream)
        return false;
    if (format == FILE_NPY)
        npy_write(stream, values);
    else if (file_format_is_table(format))
        csv_write(stream, format == FILE_TSV ? '\t' : ',', values);
    else
        fwrite(values->data, 1, array_size(values), stream);
    return output_close(file, stream);
}
