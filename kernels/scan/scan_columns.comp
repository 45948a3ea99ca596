#version 450
// A scan along an axis that has others after it, or is short. A thread walks down one part of a
// column, and its neighbours down the columns beside it.
// dtypes: f32 f64 f16 bf16 i32 u32
#include "scan.glsl"

layout(local_size_x_id = 0) in;
// Two bindings are taken not to alias, which would let a store pass the load of its element.
layout(constant_id = 3) const bool IN_PLACE = false;

const uint BATCH = 8; // loads under way at once

void main()
{
    uint task = group_number() * gl_WorkGroupSize.x + gl_LocalInvocationID.x;
    if (task >= task_count)
        return;
    uint column = task % inner, part = task / inner % parts, outer = task / inner / parts;
    uint start = (outer * extent + part * part_extent) * inner + column;
    uint count = min(part_extent, extent - part * part_extent);

    NUMBER carry = NUMBER(0), sum = NUMBER(0);
    if (STAGE == ADD_CARRIES)
        carry = carries[task];
    for (uint done = 0; done < count; done += BATCH) {
        NUMBER v[BATCH];
        [[unroll]] for (uint i = 0; i < BATCH; i++) {
            uint at = x_first + start + min(done + i, count - 1) * inner;
            v[i] = IN_PLACE ? decode(result[at]) : decode(x[at]);
        }
        [[unroll]] for (uint i = 0; i < BATCH; i++) {
            if (done + i < count) {
                NUMBER before = sum;
                sum += v[i];
                NUMBER running = carry + (exclusive != 0 ? before : sum);
                if (STAGE != SUM_PARTS)
                    result[out_first + start + (done + i) * inner] = encode(running);
            }
        }
    }
    if (STAGE == SUM_PARTS)
        carries[task] = sum;
}
