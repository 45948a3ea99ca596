/* Reads and writes arrays in files. The batch states a file's format, or else its suffix does. */
#ifndef CLI_ARRAY_FILE_H
#define CLI_ARRAY_FILE_H

#include "tools/cli/base/input.h"
#include "tools/cli/base/outputs.h"
#include "tools/cli/data/array.h"

typedef enum file_format {
    FILE_UNSTATED, /* It is .npy if it starts as one, and otherwise raw. */
    FILE_NPY,
    FILE_CSV,
    FILE_TSV,
    FILE_PNG,
    FILE_RAW,
    FILE_FORMAT_COUNT
} file_format;

/* What a batch calls each format but the first. It is also the format's suffix. */
extern const char *const file_format_names[FILE_FORMAT_COUNT];

typedef enum header_claim {
    HEADER_UNSTATED,
    HEADER_PRESENT,
    HEADER_ABSENT
} header_claim;

typedef struct table_column {
    const char *heading; /* NULL if it is picked by `index` */
    uint64_t index;
} table_column;

/* What the batch says about a file's contents. */
typedef struct array_request {
    const char *path;
    file_format format;
    millrace_dtype dtype; /* for a file that names none */
    bool dtype_given;     /* also convert to it; raw bytes need this */
    const shape *shape;   /* NULL if not given */
    char decimal;         /* a CSV file's decimal mark; 0: find out */
    header_claim header;
    const table_column *columns; /* NULL for all of them */
    size_t column_count;
    uint64_t size_limit; /* of the array, in bytes */
} array_request;

/* The array has the file's own shape; the caller checks that it suits. */
bool array_file_read(arena *memory, const array_request *request, array *read);

/* Gives the format that a path's suffix names. It refuses one that cannot be read or written. */
bool file_format_of_suffix(const char *path, file_format *format);

static inline bool file_format_is_table(file_format format)
{
    return format == FILE_CSV || format == FILE_TSV;
}

bool array_file_write(output *file, file_format format, const array *values);

/* The formats. A failed write shows in the stream's error flag. */
bool npy_has_magic(bytes file);
bool npy_read(arena *memory, bytes file, bool wants_bf16, array *read);
void npy_write(FILE *stream, const array *values);
bool csv_read(arena *memory, const array_request *request, bytes text, array *read);
void csv_write(FILE *stream, char delimiter, const array *values);

#endif
