// Sets each matrix's status from its diagonal and its pivots. A team takes a matrix.
//
// dtypes: f32 f64
#version 450
#include "blocks.glsl"

layout(push_constant) uniform Push {
    placement status_at, a_at, pivots_at;
    uint count, order, team_size, reads_pivots;
};

VIEW(0, writeonly, uint, statuses);
VIEW(1, readonly, NUMBER, a);
VIEW(2, readonly, uint, pivots);

shared uint first_failures[THREADS];

void main()
{
    uint team = THREAD / team_size, member = THREAD % team_size;
    uint matrix = workgroup_index() * (THREADS / team_size) + team;
    first_failures[THREAD] = order;
    barrier();
    for (uint row = member; matrix < count && row < order; row += team_size) {
        if (is_unusable_pivot(a[index_of(a_at, matrix, row, row)]) ||
            (reads_pivots != 0 && pivots[index_of(pivots_at, matrix, row, 0)] >= order))
            atomicMin(first_failures[team], row);
    }
    barrier();
    uint first = first_failures[team];
    if (matrix < count && member == 0)
        statuses[index_of(status_at, matrix, 0, 0)] = first < order ? first + 1 : 0;
}
