/* Declares what is known of a CSV file while it is read, and how its rows and cells are walked. */
#ifndef CLI_CSV_TABLE_H
#define CLI_CSV_TABLE_H

#include "tools/cli/data/array_file.h"
#include "tools/cli/data/csv_cells.h"

typedef struct table {
    const array_request *request;
    span text; /* from the first row of numbers, once headings are skipped */
    size_t lines_before;
    char delimiter;
    char decimal;
    uint64_t sizes[2]; /* rows and columns */
    /* If the batch picks columns: the index of each, and room for a row's cells up to the last. */
    uint64_t *picks;
    span *cells;
    uint64_t cell_capacity;
} table;

typedef struct row {
    span rest_of_file;
    span cells; /* those that have not been taken */
    size_t line;
    uint64_t taken;       /* how many cells have been */
    uint64_t column;      /* of the cell that was taken last */
    uint64_t whole_width; /* if columns are picked, how many the row has in all */
} row;

static inline row table_before_first_row(const table *csv)
{
    return (row){.rest_of_file = csv->text, .line = csv->lines_before};
}

bool table_next_row(const table *csv, row *at);

/* Takes the row's next cell, or that of the next column that is picked. */
bool table_next_cell(const table *csv, row *at, cell *taken);

/* A title is a single cell of text, or any text where spaces separate the cells. */
bool table_may_be_title(const table *csv, row at);

/* Leaves out a row and all that is before it. */
static inline void table_start_after(table *csv, const row *last)
{
    csv->text = last->rest_of_file;
    csv->lines_before = last->line;
}

bool table_find_delimiter(table *csv);

/* Finds the columns that the batch picks. If it names any, `heading` is set to their row. */
bool table_pick_columns(arena *memory, table *csv, row *heading);

#endif
