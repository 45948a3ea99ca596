/* Reads a data file's "format", and a table's "decimal", "header" and "columns". */
#include "tools/cli/plan/file_keys.h"

#include <string.h>

bool file_keys_format(const cJSON *node, const char *path, file_format *format)
{
    suggestion guess = {0};
    if (!node)
        return !path || file_format_of_suffix(path, format);
    if (!field_text(node, &guess.given))
        return false;
    for (*format = FILE_NPY; *format < FILE_FORMAT_COUNT; ++*format) {
        if (strcmp(guess.given, file_format_names[*format]) == 0)
            return true;
        suggestion_offer(&guess, file_format_names[*format]);
    }
    failure_record(EXIT_BAD_INPUT, node, "unknown file format \"%s\"", guess.given);
    return suggest(&guess);
}

static bool read_decimal_mark(const cJSON *node, char *mark)
{
    if (!node)
        return true;
    const char *text = cJSON_IsString(node) ? node->valuestring : "";
    *mark = *text;
    return strcmp(text, ".") == 0 || strcmp(text, ",") == 0 ||
           field_mismatch(node, "\".\" or \",\"");
}

static bool read_header_claim(const cJSON *node, header_claim *claim)
{
    bool present = false;
    if (!field_flag(node, &present))
        return false;
    *claim = !node ? HEADER_UNSTATED : present ? HEADER_PRESENT : HEADER_ABSENT;
    return true;
}

static bool read_columns(arena *memory, const cJSON *node, array_request *request)
{
    if (!node)
        return true;
    if (!cJSON_IsArray(node) || !node->child)
        return field_mismatch(node, "a list of one or more headings or column numbers");
    table_column *columns = arena_array(memory, (size_t)cJSON_GetArraySize(node), sizeof *columns);
    if (!columns)
        return false;
    request->columns = columns;
    FOR_EACH_CHILD (item, node) {
        table_column *column = &columns[request->column_count++];
        if (cJSON_IsString(item) && request->header == HEADER_ABSENT)
            return fail_at(item, "\"header\" is false, so give the column's number, from 0");
        if (cJSON_IsString(item))
            column->heading = item->valuestring;
        else if (!field_count(item, &column->index))
            return false;
    }
    return true;
}

/* The batch's format was stated for its own file, so the suffix of an --input outranks it. */
static bool choose_input_format(array_request *request)
{
    file_format by_suffix;
    if (!file_format_of_suffix(request->path, &by_suffix))
        return false;
    request->format = by_suffix ? by_suffix : request->format;
    if (strcmp(request->path, "-") == 0) {
        request->path = "/dev/stdin";
        request->format = request->format ? request->format : FILE_CSV;
    }
    return true;
}

bool file_keys_read(arena *memory, const cJSON *object, const cJSON *format, bool is_input,
                    array_request *request)
{
    const cJSON *header = field_find(object, "header"), *columns = field_find(object, "columns");
    if (!read_decimal_mark(field_find(object, "decimal"), &request->decimal) ||
        !read_header_claim(header, &request->header) || !read_columns(memory, columns, request) ||
        !file_keys_format(format, is_input ? NULL : request->path, &request->format) ||
        (is_input && !choose_input_format(request)))
        return false;
    const cJSON *of_table = columns ? columns : header;
    if (!of_table || !request->path || file_format_is_table(request->format))
        return true;
    if (!is_input)
        return fail_at(of_table, "it is for a table, which %s is not unless \"format\" says so",
                       request->path);
    if (columns)
        tell_user("note: %s is no table, so all of it is read, whatever \"columns\" says",
                  request->path);
    return true;
}
