/* Finds the pieces of a CSV file: lines, cells, and numbers as spreadsheets spell them. */
#ifndef CLI_CSV_CELLS_H
#define CLI_CSV_CELLS_H

#include "tools/cli/data/number.h"

#include <stddef.h>

typedef struct span {
    const char *start;
    const char *end;
} span;

/* A cell without its quotes and padding. Text too long to be a number is cut short. */
typedef struct cell {
    char text[400];
} cell;

/* Takes the next line from `rest` that is neither blank nor a comment; counts all in `line`. */
bool csv_next_line(span *rest, size_t *line, span *taken);

/* Among lines that csv_next_line has skipped, returns the number, from 1, of the first that is a
 * row of empty cells, or with `or_blank` has nothing at all. Returns 0 if there is none. */
size_t csv_find_empty_row(span skipped, bool or_blank);

/* Drops the empty cells at a line's end, and for ' ' those at its start. */
span csv_trim_line(span line, char delimiter);

/* A delimiter of ' ' stands for any run of blanks. */
bool csv_next_cell(span *rest, char delimiter, cell *taken);

/* These are the two halves of csv_next_cell. */
bool csv_next_span(span *rest, char delimiter, span *taken);
void csv_copy_cell(span text, cell *copy);

bool csv_has_unquoted(span line, char wanted);

/* `decimal` is '.' or ','; the other may separate thousands. */
bool csv_parse_number(const cell *value, char decimal, number *parsed);
bool csv_is_number(const cell *value);

/* Tells a heading's text from a mistyped or missing value. */
bool csv_is_word(const cell *value);

#endif
