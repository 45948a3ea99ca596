// The push constants that describe a strided copy. They match `box` in assign.c.
//
// Each uvec2 here is an index or a stride in the output, and the same in x. Negative strides wrap
// around to the right place.
const uint MOST_AXES = 8;

layout(push_constant) uniform Push {
    uvec2 origin;
    uint count; // of elements, or in a kernel that moves tiles, of those
    uint rank;
    uint extents[MOST_AXES]; // the fastest axis first
    uvec2 strides[MOST_AXES];
    uint tile_counts[3]; // along the first three axes
};

// Returns where point number `index` lies, in the box of the axes from `first_axis` on.
uvec2 locate(uint index, const uint first_axis)
{
    uvec2 at = origin;
    [[unroll]] for (uint axis = first_axis; axis < MOST_AXES; axis++) {
        if (axis + 1 >= rank)
            return at + index * strides[axis];
        uint rest = index / extents[axis];
        at += (index - rest * extents[axis]) * strides[axis];
        index = rest;
    }
    return at;
}

// For the kernels that move tiles: the box has at most three axes, and each side's shortest stride
// is 1, as in every transpose of an array. Knowing that saves multiplications and registers.
layout(constant_id = 7) const bool PLAIN = false;

// Returns the distance to a place on the first three axes.
uvec2 distance_to(uvec3 place)
{
    return place.x * uvec2(strides[0].x, PLAIN ? 1 : strides[0].y) +
           place.y * uvec2(PLAIN ? 1 : strides[1].x, strides[1].y) + place.z * strides[2];
}

// Returns where the corner of tile number `index` lies, and gives its place on the first three
// axes. Consecutive tiles are neighbours on the second axis, so that their writes are adjacent.
// That is faster than having their reads adjacent, unless a tile's rows are `short_rows`, of only a
// cache line or so.
uvec2 locate_tile(uint index, uvec3 extent, const bool short_rows, out uvec3 place)
{
    uint fast = tile_counts[short_rows ? 0 : 1], slow = tile_counts[short_rows ? 1 : 0];
    uint strip = index / fast, layer = strip / slow;
    uint outer = PLAIN ? 0 : layer / tile_counts[2];
    uvec2 tile = uvec2(index - strip * fast, strip - layer * slow);
    place = extent * uvec3(short_rows ? tile : tile.yx, layer - outer * tile_counts[2]);
    return (PLAIN ? origin : locate(outer, 3)) + distance_to(place);
}
