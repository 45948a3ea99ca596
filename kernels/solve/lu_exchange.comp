// Makes a run of row exchanges all at once.
//
// The run touches the rows of its steps and the rows of their pivots. A team has a thread for each
// of those, and takes COLUMNS columns. The thread follows its row back through the exchanges, to
// find the row whose elements end up there.
//
// dtypes: f32 f64
#version 450
#include "blocks.glsl"

layout(constant_id = 1) const uint COLUMNS = 4;

layout(push_constant) uniform Push {
    placement x_at, pivots_at;
    uint count, rows, columns;
    uint first_step, steps;
    uint team_size;                   // a power of two, and at least twice the steps
    uint skipped_begin, skipped_size; // these columns stay as they are, and are not in `columns`
};

VIEW(0, , NUMBER, x);
VIEW(1, readonly, uint, pivots);

shared uint shared_pivots[THREADS];

uint element_at(uint matrix, uint row, uint column)
{
    return index_of(x_at, matrix, row, column < skipped_begin ? column : column + skipped_size);
}

void main()
{
    uint member = THREAD % team_size, leader = THREAD - member;
    uint team = workgroup_index() * (THREADS / team_size) + THREAD / team_size;
    uint teams_across = (columns + COLUMNS - 1) / COLUMNS;
    uint matrix = team / teams_across, first_column = team % teams_across * COLUMNS;
    bool has_row = matrix < count && member < 2 * steps;

    uint target = first_step + member - steps;
    if (has_row && member < steps) {
        // A pivot out of range exchanges nothing. It has already set the matrix's status.
        uint pivot = pivots[index_of(pivots_at, matrix, first_step + member, 0)];
        target = pivot < rows ? pivot : first_step + member;
        shared_pivots[THREAD] = target;
    }
    barrier();
    uint source = target;
    for (uint i = has_row ? steps : 0; i-- > 0;) {
        uint upper = first_step + i, lower = shared_pivots[leader + i];
        source = source == upper ? lower : source == lower ? upper : source;
    }

    // Several threads may have one target. They then store the same elements.
    uint moved_columns = source == target ? 0 : columns - first_column;
    NUMBER moved[COLUMNS];
    [[unroll]] for (uint j = 0; j < COLUMNS; j++)
        moved[j] = j < moved_columns ? x[element_at(matrix, source, first_column + j)] : 0;
    groupMemoryBarrier();
    barrier();
    [[unroll]] for (uint j = 0; j < COLUMNS; j++) {
        if (j < moved_columns)
            x[element_at(matrix, target, first_column + j)] = moved[j];
    }
}
