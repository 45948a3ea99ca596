// Factors panels that fit in their team's registers, with partial pivoting. A small matrix is one
// such panel.
//
// Each thread keeps ROWS rows. An exchange moves no elements, but only changes the two rows'
// positions, and each row is stored at its last position.
//
// dtypes: f32 f64
// option: SUBGROUPS
#version 450
#include "panel.glsl"

layout(constant_id = 3) const uint ROWS = 1;

VIEW(0, writeonly, NUMBER, result);
VIEW(3, readonly, NUMBER, a);

const int NO_ROW = -1;
int positions[ROWS];
NUMBER rows[ROWS * WIDTH];

void load()
{
    [[unroll]] for (uint i = 0; i < ROWS; i++) {
        uint row = i * TEAM + member;
        positions[i] = matrix < count && row < height ? int(row) : NO_ROW;
        [[unroll]] for (uint j = 0; j < WIDTH; j++) {
            rows[i * WIDTH + j] = 0;
            if (positions[i] != NO_ROW && j < width)
                rows[i * WIDTH + j] = a[index_of(a_at, matrix, row, j)];
        }
    }
}

KEY best_own_key(uint step)
{
    KEY best = KEY(0);
    [[unroll]] for (uint i = 0; i < ROWS; i++) {
        KEY key = key_of(rows[i * WIDTH + step], uint(positions[i]));
        best = positions[i] >= int(step) && beats(key, best) ? key : best;
    }
    return best;
}

// Exchanges the rows `step` and `chosen`, and shows the team the one that is then at `step`.
void exchange(uint step, int chosen)
{
    [[unroll]] for (uint i = 0; i < ROWS; i++) {
        bool is_chosen = positions[i] == chosen;
        positions[i] = is_chosen ? int(step) : positions[i] == int(step) ? chosen : positions[i];
        if (is_chosen) {
            [[unroll]] for (uint j = 0; j < WIDTH; j++) {
                if (j >= step)
                    pivot_rows[team * WIDTH + j] = rows[i * WIDTH + j];
            }
        }
    }
    barrier();
}

void eliminate(uint step)
{
    NUMBER divisor = take_pivot(step), pivot_row[WIDTH];
    [[unroll]] for (uint j = 0; j < WIDTH; j++)
        pivot_row[j] = pivot_rows[team * WIDTH + j];
    [[unroll]] for (uint i = 0; i < ROWS; i++) {
        if (positions[i] > int(step)) {
            NUMBER multiplier = millrace_divide(rows[i * WIDTH + step], divisor);
            rows[i * WIDTH + step] = multiplier;
            [[unroll]] for (uint j = 0; j < WIDTH; j++) {
                if (j > step)
                    rows[i * WIDTH + j] -= multiplier * pivot_row[j];
            }
        }
    }
}

void store()
{
    [[unroll]] for (uint i = 0; i < ROWS; i++) {
        [[unroll]] for (uint j = 0; j < WIDTH; j++) {
            if (positions[i] != NO_ROW && j < width)
                result[index_of(out_at, matrix, uint(positions[i]), j)] = rows[i * WIDTH + j];
        }
    }
}

void main()
{
    begin_panel();
    load();
    [[unroll]] for (uint step = 0; step < WIDTH; step++) {
        if (step < width) {
            uint chosen = choose_pivot(step, best_own_key(step));
            // A team with no matrix has no row to choose, and must not match its missing ones.
            exchange(step, max(int(chosen), 0));
            eliminate(step);
        }
    }
    // The result may be `a`, and a row is stored where another thread loaded one.
    groupMemoryBarrier();
    barrier();
    if (matrix >= count)
        return;
    store();
    end_panel();
}
