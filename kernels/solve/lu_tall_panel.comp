// Factors panels of any height in place, with partial pivoting. They stay in memory, and each step
// is one pass through them. The team is the whole workgroup.
//
// dtypes: f32 f64
#version 450
#include "panel.glsl"

VIEW(0, coherent, NUMBER, result);

uint element_at(uint row, uint column)
{
    return index_of(out_at, matrix, row, column);
}

KEY best_first_key()
{
    KEY best = KEY(0);
    for (uint row = member; row < height; row += TEAM) {
        KEY key = key_of(result[element_at(row, 0)], row);
        best = beats(key, best) ? key : best;
    }
    return best;
}

// Exchanges the rows `step` and `chosen`, and shows the team the one that is then at `step`.
void exchange(uint step, uint chosen)
{
    if (member < width) {
        NUMBER upper = result[element_at(step, member)], lower = result[element_at(chosen, member)];
        result[element_at(chosen, member)] = upper;
        result[element_at(step, member)] = lower;
        pivot_rows[member] = lower;
    }
    groupMemoryBarrier();
    barrier();
}

// Returns this thread's best key for the next step.
KEY eliminate(uint step)
{
    NUMBER divisor = divisor_for(step, pivot_rows[step]);
    KEY best = KEY(0);
    for (uint row = member > step ? member : member + TEAM; row < height; row += TEAM) {
        // Every load comes before the first store, or each would wait for the one before.
        NUMBER first = result[element_at(row, step)], rest[WIDTH];
        [[unroll]] for (uint j = 1; j < WIDTH; j++)
            rest[j] = step + j < width ? result[element_at(row, step + j)] : 0;
        NUMBER multiplier = millrace_divide(first, divisor);
        result[element_at(row, step)] = multiplier;
        [[unroll]] for (uint j = 1; j < WIDTH; j++) {
            if (step + j < width) {
                rest[j] -= multiplier * pivot_rows[step + j];
                result[element_at(row, step + j)] = rest[j];
            }
        }
        KEY key = key_of(rest[1], row);
        best = beats(key, best) ? key : best;
    }
    groupMemoryBarrier();
    return best;
}

void main()
{
    if (workgroup_index() >= count)
        return;
    begin_panel();
    KEY best = best_first_key();
    barrier();
    for (uint step = 0; step < width; step++) {
        exchange(step, choose_pivot(step, best));
        best = eliminate(step);
    }
    end_panel();
}
