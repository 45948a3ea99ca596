/* Reads CSV as spreadsheets and scripts write it, and writes CSV. What the batch does not state is
 * worked out from the whole file; where it could mean two things, the user hears of it. */
#include "runtime/base/arithmetic.h"
#include "tools/cli/data/csv_table.h"

#include <inttypes.h>
#include <string.h>
#include <strings.h>

typedef struct row_summary {
    uint64_t width;
    uint64_t number_count;
    bool starts_empty;
    bool starts_with_word; /* of the cells that are not empty */
} row_summary;

/* Tells whether a row is 0, 1, 2 and so on, as pandas numbers columns. Its index has no number. */
static bool counts_up(const table *csv, row at)
{
    uint64_t count = 0;
    for (cell value; csv_next_cell(&at.cells, csv->delimiter, &value);) {
        char wanted[24];
        snprintf(wanted, sizeof wanted, "%" PRIu64, count);
        if (strcmp(value.text, wanted) == 0)
            count++;
        else if (count > 0 || value.text[0])
            return false;
    }
    return count > 1;
}

static row_summary summarize(const table *csv, row at)
{
    row_summary summary = {0};
    bool started = false;
    for (cell value; table_next_cell(csv, &at, &value); summary.width++) {
        summary.number_count += csv_is_number(&value);
        summary.starts_empty |= summary.width == 0 && !value.text[0];
        summary.starts_with_word |= !started && csv_is_word(&value);
        started |= value.text[0] != '\0';
    }
    /* A title has nothing in the columns that are picked, if they do not include the first. */
    if (!started && csv->picks && table_may_be_title(csv, at))
        return (row_summary){.starts_with_word = true};
    return summary;
}

static bool locate(const table *csv, const row *at)
{
    failure_prepend("%s: line %zu, column %" PRIu64 ": ", csv->request->path, at->line,
                    at->column + 1);
    return false;
}

/* ---- Headings ------------------------------------------------------------------------------- */

/* These are headings as a rule, but they are also what lost data would look like. */
static void note_doubtful_heading(const table *csv, const row *heading, uint64_t width,
                                  uint64_t data_width)
{
    const span text = heading->cells;
    int length = (int)smaller(text.end - text.start, 60);
    if (width > data_width && csv->delimiter != ' ')
        tell_user("note: %s: line %zu has %" PRIu64 " headings, but only %" PRIu64
                  " columns have values",
                  csv->request->path, heading->line, width, data_width);
    else if ((data_width == 1 || csv->picks) &&
             text.start + strcspn(text.start, "0123456789") < text.end)
        tell_user("note: %s: line %zu, \"%.*s\", is skipped as a heading", csv->request->path,
                  heading->line, length, text.start);
}

static bool check_for_index(const table *csv, const row *at, row_summary heading, row_summary below)
{
    if (heading.starts_empty && heading.width == below.width && !below.starts_empty && !csv->picks)
        return fail("%s: line %zu: the first column has no heading, so it may be a row index; "
                    "say which \"columns\" to read",
                    csv->request->path, at->line);
    return true;
}

/* Leaves the first row that is not a heading for the next passes, which report what it lacks. */
static bool skip_headings(table *csv)
{
    row at = table_before_first_row(csv), heading_row = at;
    row_summary heading = {0}, summary = {0};
    while (table_next_row(csv, &at)) {
        summary = summarize(csv, at);
        /* A title may hold a year, but two rows with numbers are data with labels. */
        if (!summary.starts_with_word || (summary.number_count && heading.number_count))
            break;
        /* Among picked columns, text below a heading is a value that is wrong. */
        if (csv->picks && heading.width && !table_may_be_title(csv, heading_row))
            break;
        heading = summary;
        heading_row = at;
    }
    if (heading.number_count && (heading.width == summary.width || summary.starts_with_word))
        return fail("%s: line %zu mixes text and numbers, so it is neither a heading nor data; "
                    "\"header\" can say which, and \"columns\" can leave out text",
                    csv->request->path, heading_row.line);
    if (!check_for_index(csv, &heading_row, heading, summary))
        return false;
    /* Filling in the corner of a table with numbered columns would turn its labels into data. */
    if (!heading.width && summary.starts_empty)
        return fail(
            "%s: line %zu, column 1: the cell is empty; if this row and this column are labels, "
            "leave them out with \"header\" and \"columns\" (or pandas' index=False), else write a "
            "number, or nan",
            csv->request->path, at.line);
    if (heading.width)
        note_doubtful_heading(csv, &heading_row, heading.width, summary.width);
    else if (counts_up(csv, at) && table_next_row(csv, &(row){.rest_of_file = at.rest_of_file}))
        tell_user("note: %s: line %zu is read as data, but may number the columns; add \"header\": "
                  "true or false",
                  csv->request->path, at.line);
    table_start_after(csv, &heading_row);
    return true;
}

/* Skips the heading that the batch says there is, whatever it holds, and any titles above it. Text
 * is a title if the next row is plainly no data either, or is set apart from it and wider. */
static bool skip_stated_heading(table *csv)
{
    row heading = table_before_first_row(csv);
    table_next_row(csv, &heading);
    row next = heading;
    for (; table_next_row(csv, &next) && table_may_be_title(csv, heading); heading = next) {
        row_summary below = summarize(csv, next);
        if (below.starts_with_word || below.starts_empty || counts_up(csv, next))
            continue;
        if (csv->delimiter == ' ' || !csv_has_unquoted(next.cells, csv->delimiter))
            break;
        if (next.line == heading.line + 1)
            return fail(
                "%s: line %zu may be a title or the heading; put an empty line after a title",
                csv->request->path, heading.line);
    }
    /* numpy.savetxt writes its heading as a comment, which has been skipped already. */
    if (csv->text.start[0] == '#' && heading.cells.start != csv->text.start &&
        summarize(csv, heading).number_count > 0)
        tell_user("note: %s: line %zu is skipped as the heading; if the comment above it is the "
                  "heading, set \"header\" to false",
                  csv->request->path, heading.line);
    table_start_after(csv, &heading);
    return csv->picks ||
           check_for_index(csv, &heading, summarize(csv, heading), summarize(csv, next));
}

/* `named` is the row in which the batch's names for columns were found, if it has any. */
static bool find_first_values(table *csv, const row *named)
{
    if (named->line) {
        table_start_after(csv, named);
        return true;
    }
    header_claim header = csv->request->header;
    return header == HEADER_ABSENT ||
           (header == HEADER_PRESENT ? skip_stated_heading(csv) : skip_headings(csv));
}

/* ---- Numbers -------------------------------------------------------------------------------- */

/* "1.234" and "1,234" read either way, so they wait for a cell that reads only one way. */
static bool find_decimal_mark(table *csv)
{
    row doubted_row = {0};
    cell doubted = {""}, value;
    char usual = csv->delimiter == ';' ? ',' : '.';
    for (row at = table_before_first_row(csv); !csv->decimal && table_next_row(csv, &at);) {
        while (table_next_cell(csv, &at, &value)) {
            number ignored;
            if (!strpbrk(value.text, ".,"))
                continue;
            bool by_point = csv_parse_number(&value, '.', &ignored);
            if (by_point != csv_parse_number(&value, ',', &ignored)) {
                csv->decimal = by_point ? '.' : ',';
                return true;
            }
            if (by_point && !doubted.text[0] && !strchr(value.text, usual)) {
                doubted = value;
                doubted_row = at;
            }
        }
    }
    if (!csv->decimal)
        csv->decimal = usual;
    if (!doubted.text[0])
        return true;
    failure_record(EXIT_BAD_INPUT, NULL,
                   "\"%s\" is ambiguous: its mark may be decimal or separate thousands; add "
                   "\"decimal\": \".\" or \"decimal\": \",\"",
                   doubted.text);
    return locate(csv, &doubted_row);
}

/* A row of missing values is saved as empty cells, and in a single column as an empty line. */
static void note_empty_row(const table *csv)
{
    row at = table_before_first_row(csv);
    for (bool more = true, among_values = false; more; among_values = true) {
        row before = at;
        more = csv_next_line(&at.rest_of_file, &at.line, &at.cells);
        span skipped = {before.rest_of_file.start, more ? at.cells.start : csv->text.end};
        size_t found =
            csv_find_empty_row(skipped, among_values && more && csv->sizes[1] == 1 && !csv->picks);
        if (found) {
            tell_user("note: %s: line %zu, and any other empty rows, are skipped; write nan for a "
                      "missing value",
                      csv->request->path, before.line + found);
            return;
        }
    }
}

/* All rows must be as wide as each other, and as the heading in which columns were named. Otherwise
 * a delimiter in some text would shift the cells after it into other columns. */
static bool measure(table *csv, const row *named)
{
    size_t first_line = named->line;
    uint64_t first_width = named->whole_width;
    row last = {0};
    for (row at = table_before_first_row(csv); table_next_row(csv, &at); csv->sizes[0]++) {
        uint64_t width = at.whole_width;
        last = at;
        for (span text; !csv->picks && csv_next_span(&at.cells, csv->delimiter, &text);)
            width++;
        if (!first_line) {
            first_line = at.line;
            first_width = width;
        }
        if (width != first_width)
            return fail("%s: line %zu has %" PRIu64 " values, but line %zu has %" PRIu64
                        "; rows must not be ragged",
                        csv->request->path, at.line, width, first_line, first_width);
        if (width < csv->cell_capacity)
            return fail("%s: line %zu has no column %" PRIu64 ", counted from 0",
                        csv->request->path, at.line, csv->cell_capacity - 1);
    }
    csv->sizes[1] = csv->picks ? csv->request->column_count : first_width;
    const shape *wanted = csv->request->shape;
    if (csv->sizes[0] == 0 && (!wanted || wanted->count))
        return fail("%s has no rows of numbers%s", csv->request->path,
                    csv->picks ? "" : "; \"columns\" can leave out a column of text");
    if (!wanted)
        note_empty_row(csv);
    cell label;
    if (csv->picks && csv_next_cell(&last.cells, csv->delimiter, &label) &&
        strcasestr(label.text, "total"))
        tell_user("note: %s: line %zu, \"%.60s\", is read as a row like any other",
                  csv->request->path, last.line, label.text);
    return true;
}

static bool store_cell(const table *csv, const cell *value, char *element)
{
    number parsed;
    if (csv_parse_number(value, csv->decimal, &parsed))
        return dtype_store(csv->request->dtype, parsed, element);
    bool is_true = strcasecmp(value->text, "true") == 0;
    if (is_true || strcasecmp(value->text, "false") == 0)
        return dtype_store(csv->request->dtype, number_from_whole(false, is_true), element);
    if (!value->text[0])
        return fail("the cell is empty; write a number, or nan");
    if (csv_is_number(value))
        return fail("\"%.60s\" does not go with the file's decimal mark, \"%c\"", value->text,
                    csv->decimal);
    if (dtype_is_complex(csv->request->dtype))
        return fail("\"%.60s\" is not a real number, and a table holds no others; use .npy",
                    value->text);
    return fail("\"%.60s\" is not a number%s", value->text,
                csv->sizes[1] > 1 && !csv->picks ? "; \"columns\" can leave out a column of text"
                                                 : "");
}

static bool store_rows(const table *csv, array *read)
{
    char *element = read->data;
    cell value;
    for (row at = table_before_first_row(csv); table_next_row(csv, &at);) {
        while (table_next_cell(csv, &at, &value)) {
            if (!store_cell(csv, &value, element))
                return locate(csv, &at);
            element += dtype_size(read->dtype);
        }
    }
    return true;
}

bool csv_read(arena *memory, const array_request *request, bytes text, array *read)
{
    table csv = {request, {text.data, text.data + text.size}, .decimal = request->decimal};
    row named = {0};
    if (!table_find_delimiter(&csv) ||
        (request->columns && !table_pick_columns(memory, &csv, &named)) ||
        !find_first_values(&csv, &named) || !measure(&csv, &named) || !find_decimal_mark(&csv))
        return false;

    /* One row or one column is a list, as numpy.loadtxt has it. */
    uint64_t count = csv.sizes[0] * csv.sizes[1];
    bool is_table = csv.sizes[0] > 1 && csv.sizes[1] > 1;
    read->dtype = request->dtype;
    return shape_make(memory, is_table ? csv.sizes : &count, is_table ? 2 : 1, &read->shape) &&
           array_allocate(memory, read) && store_rows(&csv, read);
}

void csv_write(FILE *stream, char delimiter, const array *values)
{
    const shape *layout = &values->shape;
    uint64_t width = layout->rank > 1 ? layout->sizes[layout->rank - 1] : 1;
    /* Every program that reads tables takes 0 and 1, but each spells "true" in its own way. */
    millrace_dtype shown = values->dtype == MILLRACE_BOOL ? MILLRACE_U8 : values->dtype;
    for (uint64_t i = 0; i < layout->count; i++) {
        number_text value = dtype_format(shown, array_get(values, i));
        /* With its point, a float is never mistaken for half of a number with a decimal comma. */
        bool needs_point = dtype_is_float(values->dtype) && !strpbrk(value.text, ".en");
        fprintf(stream, "%s%s%c", value.text, needs_point ? ".0" : "",
                (i + 1) % width ? delimiter : '\n');
    }
}
