// Computes the Cholesky factors of blocks of up to SIDE x SIDE.
//
// A team of SIDE threads takes a block, and each thread keeps one row in registers. The block comes
// and goes through shared memory, so that neighbouring threads move neighbouring elements.
// Registers cannot be indexed by the step, so each step shifts the rows by one element.
//
// dtypes: f32 f64
#version 450
#include "blocks.glsl"

layout(constant_id = 1) const uint SIDE = 32;
const uint TEAMS = THREADS / SIDE, TRIANGLE = SIDE * (SIDE + 1) / 2;

layout(push_constant) uniform Push {
    placement out_at, a_at, status_at;
    uint count, order, first_step;
};

VIEW(0, writeonly, NUMBER, result);
VIEW(1, readonly, NUMBER, a);
VIEW(2, , uint, statuses);
#include "status.glsl"

shared NUMBER triangles[TEAMS * TRIANGLE];
// A step's column of the factor from the diagonal on, and the next step's pivot. Steps take turns
// with two of each, so that one barrier for a step is enough.
shared NUMBER4 columns[2][THREADS / 4];
shared NUMBER pivots[2][TEAMS];

uint team, own_row, matrix;
NUMBER row[SIDE];

uint staged_at(uint i, uint j)
{
    return team * TRIANGLE + packed_row(i) + j;
}

// A GPU's own root of a float may miss an exact one, which a step of Newton's method mends.
NUMBER square_root(NUMBER x)
{
    NUMBER rough = millrace_sqrt(x);
#if defined(DTYPE_f32)
    precise float better = fma(fma(-rough, rough, x), 0.5 / rough, rough);
    return millrace_isfinite(better) ? better : rough;
#else
    return rough;
#endif
}

// The elements past the diagonal get any values. No element of the factor depends on them.
void load()
{
    [[unroll]] for (uint i = 0; i < SIDE; i++) {
        uvec2 at = row_and_column(a_at, own_row, i);
        row[i] = 0;
        if (matrix < count && at.y <= at.x && at.x < order)
            row[i] = a[index_of(a_at, matrix, at.x, at.y)];
    }
    [[unroll]] for (uint i = 0; i < SIDE; i++) {
        uvec2 at = row_and_column(a_at, own_row, i);
        if (at.y <= at.x)
            triangles[staged_at(at.x, at.y)] = row[i];
    }
    barrier();
    [[unroll]] for (uint j = 0; j < SIDE; j++)
        row[j] = triangles[staged_at(own_row, j)];
}

// Leaves the factor in `triangles`. Returns the number from 1 of the first step that failed, or 0.
uint factor()
{
    uint failure = 0;
    NUMBER pivot = triangles[staged_at(0, 0)];
    barrier();
    [[dont_unroll]] for (uint step = 0; step < order; step++) {
        if (failure == 0 && (is_unusable_pivot(pivot) || pivot < 0))
            failure = step + 1;
        NUMBER root = square_root(pivot);
        NUMBER own = own_row == step ? root : millrace_divide(row[0], root);
        uint turn = step % 2, place = team * SIDE + (own_row - step) % SIDE;
        columns[turn][place / 4][place % 4] = own;
        if (own_row >= step)
            triangles[staged_at(own_row, step)] = own;
        if (own_row == step + 1)
            pivots[turn][team] = row[1] - own * own;
        barrier();
        pivot = pivots[turn][team];
        [[unroll]] for (uint j = 1; j < SIDE; j++)
            row[j - 1] = row[j] - own * columns[turn][team * (SIDE / 4) + j / 4][j % 4];
    }
    return failure;
}

void store(bool has_failed)
{
    [[unroll]] for (uint i = 0; i < SIDE; i++) {
        uvec2 at = row_and_column(out_at, own_row, i);
        NUMBER element = at.y <= at.x ? triangles[staged_at(at.x, at.y)] : 0;
        if (max(at.x, at.y) < order)
            result[index_of(out_at, matrix, at.x, at.y)] = has_failed ? NOT_A_NUMBER : element;
    }
}

void main()
{
    team = THREAD / SIDE;
    own_row = THREAD % SIDE;
    matrix = workgroup_index() * TEAMS + team;
    load();
    uint failure = factor();
    if (matrix >= count)
        return;
    store(failure != 0);
    if (own_row == 0)
        report(matrix, failure);
}
