// Ends a blocked Cholesky factorization. It clears each matrix above its diagonal, or fills it with
// NaN if it failed.
//
// dtypes: f32 f64
#version 450
#include "blocks.glsl"

layout(constant_id = 1) const uint THREAD_ELEMENTS = 4;

layout(push_constant) uniform Push {
    placement out_at, status_at;
    uint count, order;
};

VIEW(0, writeonly, NUMBER, result);
VIEW(1, readonly, uint, statuses);

void main()
{
    [[unroll]] for (uint i = 0; i < THREAD_ELEMENTS; i++) {
        uint element = (workgroup_index() * THREAD_ELEMENTS + i) * THREADS + THREAD;
        uint line = element / order, matrix = line / order;
        if (matrix >= count)
            return;
        uvec2 at = row_and_column(out_at, element % order, line % order);
        bool has_failed = statuses[index_of(status_at, matrix, 0, 0)] != 0;
        if (has_failed || at.y > at.x)
            result[index_of(out_at, matrix, at.x, at.y)] = has_failed ? NOT_A_NUMBER : 0;
    }
}
