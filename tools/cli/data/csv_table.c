/* Walks the rows of a CSV file, and in each the cells of the columns that the batch picks. */
#include "tools/cli/data/csv_table.h"

#include "runtime/base/arithmetic.h"

#include <ctype.h>
#include <inttypes.h>
#include <string.h>
#include <strings.h>

static void split_row(const table *csv, row *at, span line)
{
    bool ends_empty = csv->delimiter != ' ' && line.end[-1] == csv->delimiter;
    span rest = csv->delimiter == ' ' ? at->cells : line;
    at->whole_width = 0;
    for (span text; csv_next_span(&rest, csv->delimiter, &text); at->whole_width++)
        if (at->whole_width < csv->cell_capacity)
            csv->cells[at->whole_width] = text;
    if (ends_empty && at->whole_width < csv->cell_capacity)
        csv->cells[at->whole_width] = (span){line.end, line.end};
    at->whole_width += ends_empty;
}

bool table_next_row(const table *csv, row *at)
{
    span line;
    if (!csv_next_line(&at->rest_of_file, &at->line, &line))
        return false;
    at->cells = csv_trim_line(line, csv->delimiter);
    at->taken = 0;
    if (csv->request->columns)
        split_row(csv, at, line);
    return true;
}

bool table_next_cell(const table *csv, row *at, cell *taken)
{
    if (!csv->picks) {
        at->column = at->taken++;
        return csv_next_cell(&at->cells, csv->delimiter, taken);
    }
    if (at->taken == csv->request->column_count || at->whole_width < csv->cell_capacity)
        return false;
    at->column = csv->picks[at->taken++];
    csv_copy_cell(csv->cells[at->column], taken);
    return true;
}

bool table_may_be_title(const table *csv, row at)
{
    cell first;
    return csv_next_cell(&at.cells, csv->delimiter, &first) && csv_is_word(&first) &&
           (csv->delimiter == ' ' || at.cells.start == at.cells.end);
}

/* A row's cells by their text, each with its index. A text that occurs twice has UINT64_MAX. */
typedef struct heading_index {
    name_table exact, lower_case;
} heading_index;

static const char *in_lower_case(arena *memory, const char *text)
{
    char *copy = arena_format(memory, "%s", text);
    for (char *at = copy; at && *at; at++)
        *at = (char)tolower((unsigned char)*at);
    return copy;
}

static bool add_heading(arena *memory, name_table *listed, const char *name, uint64_t column)
{
    uint64_t *index = name ? names_find(listed, name) : NULL;
    if (index) {
        *index = UINT64_MAX;
        return true;
    }
    index = ARENA_NEW(memory, uint64_t);
    if (!name || !index)
        return false;
    *index = column;
    return names_add(listed, memory, name, index);
}

static bool list_headings(arena *memory, const table *csv, row at, heading_index *listed)
{
    for (cell value; table_next_cell(csv, &at, &value);) {
        if (!add_heading(memory, &listed->exact, arena_format(memory, "%s", value.text),
                         at.column) ||
            !add_heading(memory, &listed->lower_case, in_lower_case(memory, value.text), at.column))
            return false;
    }
    return true;
}

/* Finds the row of headings that has a cell with this text, in any case. The search ends at the
 * first row that may be data. It then gives the first of the widest rows, as the likeliest to be
 * meant. */
static row find_row_with(const table *csv, const char *text)
{
    row widest = {0}, at = table_before_first_row(csv);
    for (bool more = table_next_row(csv, &at); more;) {
        row candidate = at, cells = at;
        more = table_next_row(csv, &at);
        bool is_title =
            table_may_be_title(csv, candidate) && more && candidate.whole_width != at.whole_width;
        bool has_text = false, has_number = false;
        for (cell value; table_next_cell(csv, &cells, &value);) {
            has_text |= strcasecmp(value.text, text) == 0;
            has_number |= csv_is_number(&value);
        }
        if (has_text && !(is_title && candidate.whole_width == 1))
            return candidate;
        widest = candidate.whole_width > widest.whole_width ? candidate : widest;
        if (has_number && !is_title)
            break;
    }
    return widest;
}

static bool find_column(arena *memory, const table *csv, const heading_index *headings,
                        table_column wanted, uint64_t *index)
{
    const uint64_t *found =
        wanted.heading ? names_find(&headings->exact, wanted.heading) : &wanted.index;
    const char *folded = found ? NULL : in_lower_case(memory, wanted.heading);
    found = folded ? names_find(&headings->lower_case, folded) : found;
    if (!found) {
        failure_record(EXIT_BAD_INPUT, NULL, "%s has no column \"%s\"", csv->request->path,
                       wanted.heading);
        return suggest_from_table(&headings->exact, wanted.heading);
    }
    *index = *found;
    return *found != UINT64_MAX || fail("%s has several columns \"%s\"; pick one by its number",
                                        csv->request->path, wanted.heading);
}

bool table_pick_columns(arena *memory, table *csv, row *heading)
{
    const array_request *request = csv->request;
    const table_column *named = request->columns, *end = named + request->column_count;
    while (named < end && !named->heading)
        named++;
    heading_index headings = {0};
    if (named < end) {
        *heading = find_row_with(csv, named->heading);
        if (!list_headings(memory, csv, *heading, &headings))
            return false;
    }
    uint64_t *picks = arena_array(memory, request->column_count, sizeof *picks), last = 0,
             width = 0;
    for (size_t i = 0; picks && i < request->column_count; i++) {
        if (!find_column(memory, csv, &headings, request->columns[i], &picks[i]))
            return false;
        last = larger(last, picks[i]);
    }
    for (row at = table_before_first_row(csv); width <= last && table_next_row(csv, &at);)
        width = larger(width, at.whole_width);
    if (picks && width <= last)
        return fail("%s has no column %" PRIu64 "; it has %" PRIu64 ", counted from 0",
                    request->path, last, width);
    csv->picks = picks;
    csv->cell_capacity = last + 1;
    csv->cells = arena_array(memory, csv->cell_capacity, sizeof *csv->cells);
    return picks && csv->cells;
}
