// Copies and converts a view with any strides, element by element, in the order of the output.
//
// dtypes: u32 u8
// option: HALF_WORDS
#version 450
#extension GL_GOOGLE_include_directive : require
#include "elements.glsl"

#include "box.glsl"

layout(local_size_x_id = 0) in;
layout(constant_id = 1) const uint PER_THREAD = 1;
const uint THREADS = gl_WorkGroupSize.x, PER_WORKGROUP = THREADS * PER_THREAD;

void main()
{
    if (workgroup_index() > (count - 1) / PER_WORKGROUP)
        return;
    uint first = workgroup_index() * PER_WORKGROUP + gl_LocalInvocationID.x;
    // Reads past the end are clamped and not skipped, because a branch would keep the loads from
    // overlapping.
    uvec2 at[PER_THREAD];
    uvec4 loaded[PER_THREAD];
    [[unroll]] for (uint n = 0; n < PER_THREAD; n++)
        at[n] = locate(min(first + n * THREADS, count - 1), 0);
    [[unroll]] for (uint n = 0; n < PER_THREAD; n++)
        loaded[n] = load(at[n].y);
    [[unroll]] for (uint n = 0; n < PER_THREAD; n++) {
        if (first + n * THREADS < count)
            store(at[n].x, convert_element(loaded[n]));
    }
}
