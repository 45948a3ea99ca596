// Factors panels that fit in their team's registers, with partial pivoting. A small matrix is one
// such panel.
//
// Each thread keeps ROWS rows. An exchange moves no elements, but only changes the two rows'
// positions, and each row is stored at its last position. Registers cannot be indexed by the step,
// so each step rotates the rows by one element: the step's column is always the first, and the
// multipliers gather at the end.
//
// dtypes: f32 f64
#version 450
#include "panel.glsl"

layout(constant_id = 3) const uint ROWS = 1;
// A panel that replaces itself is read through `result`. A compiler may take `a` for constant, and
// move its loads past the barrier and past another thread's stores.
layout(constant_id = 4) const bool IN_PLACE = false;

VIEW(0, , NUMBER, result);
VIEW(3, readonly, NUMBER, a);

const uint NO_ROW = ~0u; // which is also what a team with no rows chooses
uint positions[ROWS];
NUMBER rows[ROWS * WIDTH];

void load()
{
    [[unroll]] for (uint i = 0; i < ROWS; i++) {
        uint row = i * TEAM + member;
        positions[i] = matrix < count && row < height ? row : NO_ROW;
        [[unroll]] for (uint j = 0; j < WIDTH; j++) {
            rows[i * WIDTH + j] = 0;
            if (positions[i] != NO_ROW && j < width) {
                uint index = index_of(a_at, matrix, row, j);
                rows[i * WIDTH + j] = IN_PLACE ? result[index] : a[index];
            }
        }
    }
}

KEY best_own_key()
{
    KEY best = KEY(0);
    [[unroll]] for (uint i = 0; i < ROWS; i++) {
        KEY key = key_of(rows[i * WIDTH], positions[i]);
        best = positions[i] != NO_ROW && beats(key, best) ? key : best;
    }
    return best;
}

// Shows the team the chosen row, whose place the row at `step` takes. The chosen row is finished,
// so it is stored at once, and what later steps do to its registers does not matter.
void exchange(uint step, uint chosen)
{
    [[unroll]] for (uint i = 0; i < ROWS; i++) {
        bool is_chosen = positions[i] == chosen;
        positions[i] = is_chosen ? NO_ROW : positions[i] == step ? chosen : positions[i];
        if (is_chosen) {
            [[unroll]] for (uint j = 0; j < WIDTH; j++)
                pivot_rows[team * WIDTH + j] = rows[i * WIDTH + j];
        }
    }
    barrier();
    uint column = (member + step) % WIDTH;
    if (matrix < count && member < WIDTH && column < width)
        result[index_of(out_at, matrix, step, column)] = pivot_rows[team * WIDTH + member];
}

void eliminate(uint step)
{
    NUMBER divisor = divisor_for(step, pivot_rows[team * WIDTH]), multipliers[ROWS];
    [[unroll]] for (uint i = 0; i < ROWS; i++)
        multipliers[i] = millrace_divide(rows[i * WIDTH], divisor);
    [[unroll]] for (uint j = 1; j < WIDTH; j++) {
        NUMBER loaded = pivot_rows[team * WIDTH + j], above = j < WIDTH - step ? loaded : 0;
        [[unroll]] for (uint i = 0; i < ROWS; i++)
            rows[i * WIDTH + j - 1] = rows[i * WIDTH + j] - multipliers[i] * above;
    }
    [[unroll]] for (uint i = 0; i < ROWS; i++)
        rows[i * WIDTH + WIDTH - 1] = multipliers[i];
}

// Stores the rows that were never chosen. Only the last panel is narrower than WIDTH, and it has no
// such rows, so these have come full circle.
void store()
{
    [[unroll]] for (uint i = 0; i < ROWS; i++) {
        if (positions[i] != NO_ROW) {
            [[unroll]] for (uint j = 0; j < WIDTH; j++)
                result[index_of(out_at, matrix, positions[i], j)] = rows[i * WIDTH + j];
        }
    }
}

void main()
{
    begin_panel();
    load();
    // In place, a row is stored where another thread loaded one.
    groupMemoryBarrier();
    barrier();
    [[dont_unroll]] for (uint step = 0; step < width; step++) {
        exchange(step, choose_pivot(step, best_own_key()));
        eliminate(step);
    }
    if (matrix >= count)
        return;
    store();
    end_panel();
}
