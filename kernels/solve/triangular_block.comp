// Solves with small lower triangles in place, by forward substitution.
//
// A team loads one triangle into shared memory. Each of its threads then keeps four columns of one
// row of x, and the threads with the same columns form a group. In each step one row is finished,
// and the rows below subtract their multiples of it.
//
// dtypes: f32 f64
#version 450
#include "blocks.glsl"

layout(constant_id = 1) const uint ROOM = 528; // for all of a workgroup's triangles
layout(constant_id = 2) const uint MOST_GROUPS = 32;
layout(constant_id = 3) const uint LOADS = 8; // that a thread starts at once

layout(push_constant) uniform Push {
    placement x_at, triangle_at, status_at;
    uint count, order, columns;
    uint side_bits, team_bits; // the logarithms of the threads in a group and in a team
    uint teams, teams_across;  // in a workgroup, and for one matrix
    uint is_unit, reads_status;
};

VIEW(0, , NUMBER, x);
VIEW(1, readonly, NUMBER, triangle);
VIEW(2, readonly, uint, statuses);

shared NUMBER staged[ROOM];
// Steps take turns with two of these, so that one barrier for a step is enough.
shared NUMBER4 finished[2][MOST_GROUPS];

uint side, member, matrix, staged_first;

// Tells whether a thread's load number `load` has an element to read, and gives its row and column.
bool find_element(uint load, out uvec2 at)
{
    uint element = (load << team_bits) + member;
    at = row_and_column(triangle_at, element & (side - 1), element >> side_bits);
    return at.y + is_unit <= at.x && at.x < order;
}

void stage_triangle()
{
    uvec2 at;
    for (uint first = 0; (first << team_bits) < order * side; first += LOADS) {
        NUMBER loaded[LOADS];
        [[unroll]] for (uint i = 0; i < LOADS; i++) {
            loaded[i] = 0;
            if (find_element(first + i, at))
                loaded[i] = triangle[index_of(triangle_at, matrix, at.x, at.y)];
        }
        [[unroll]] for (uint i = 0; i < LOADS; i++) {
            if (find_element(first + i, at))
                staged[staged_first + packed_row(at.x) + at.y] = loaded[i];
        }
    }
}

// Returns the thread's row of the solution. The whole workgroup must call this.
NUMBER4 substitute(NUMBER4 own, uint row, bool has_row)
{
    uint group = THREAD >> side_bits, row_first = staged_first + packed_row(row);
    for (uint step = 0; step < order; step++) {
        NUMBER factor = has_row && step + is_unit <= row ? staged[row_first + step] : 1;
        if (row == step) {
            if (is_unit == 0) {
                [[unroll]] for (uint j = 0; j < 4; j++)
                    own[j] = millrace_divide(own[j], factor);
            }
            finished[step % 2][group] = own;
        }
        barrier();
        if (row > step)
            own -= factor * finished[step % 2][group];
    }
    return own;
}

void main()
{
    side = 1 << side_bits;
    member = THREAD & ((1 << team_bits) - 1);
    uint own_team = THREAD >> team_bits, team = workgroup_index() * teams + own_team;
    matrix = team / teams_across;
    staged_first = own_team * packed_row(side);
    uint row = member & (side - 1), groups = 1 << (team_bits - side_bits);
    uint first_column = (team % teams_across * groups + (member >> side_bits)) * 4;
    bool has_matrix = own_team < teams && matrix < count, has_row = has_matrix && row < order;

    NUMBER4 own = NUMBER4(0);
    [[unroll]] for (uint j = 0; j < 4; j++) {
        if (has_row && first_column + j < columns)
            own[j] = x[index_of(x_at, matrix, row, first_column + j)];
    }
    bool has_failed =
        has_row && reads_status != 0 && statuses[index_of(status_at, matrix, 0, 0)] != 0;
    if (has_matrix)
        stage_triangle();
    barrier();
    own = substitute(own, row, has_row);
    [[unroll]] for (uint j = 0; j < 4; j++) {
        if (has_row && first_column + j < columns)
            x[index_of(x_at, matrix, row, first_column + j)] = has_failed ? NOT_A_NUMBER : own[j];
    }
}
