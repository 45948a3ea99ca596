// Finds each thread's points of a walk in three views at once. walk.h says how a walk is made.
layout(local_size_x_id = 0) in;
layout(constant_id = 1) const uint ITEMS = 1; // the points of each thread
const uint THREADS = gl_WorkGroupSize.x, PUSHED_AXES = 6;

layout(push_constant) uniform Push {
    uvec4 axes[PUSHED_AXES]; // the three strides and the extent; the fastest axis is first
    uvec3 origins;
    uint rank;
    uint point_count, earlier_points; // of this launch, and of those before it
    uint indexed_length, indexed_stride;
};

uint point_of(uint item)
{
    return (workgroup_index() * ITEMS + item) * THREADS + gl_LocalInvocationID.x;
}

uvec3 at[ITEMS]; // for each item, its index in the binding of each view

// Sets `at`. An item past the end gets the last point, so that loads need no branch.
void find_points()
{
    uint rest[ITEMS];
    [[unroll]] for (uint i = 0; i < ITEMS; i++) {
        rest[i] = min(point_of(i), point_count - 1);
        at[i] = origins;
    }
    [[dont_unroll]] for (uint axis = 0; axis < rank - 1; axis++) {
        [[unroll]] for (uint i = 0; i < ITEMS; i++) {
            uint slower = rest[i] / axes[axis].w;
            at[i] += (rest[i] - slower * axes[axis].w) * axes[axis].xyz;
            rest[i] = slower;
        }
    }
    [[unroll]] for (uint i = 0; i < ITEMS; i++)
        at[i] += rest[i] * axes[rank - 1].xyz;
}
