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

// Returns the distance to a place on the first three axes.
uvec2 distance_to(uvec3 place)
{
    return place.x * strides[0] + place.y * strides[1] + place.z * strides[2];
}

// Returns where the corner of tile number `index` lies, and gives its place on the first three
// axes. Consecutive tiles are neighbours on the second axis, so that their writes are adjacent.
// That is faster than having their reads adjacent.
uvec2 locate_tile(uint index, uvec3 extent, out uvec3 place)
{
    uint strip = index / tile_counts[1], layer = strip / tile_counts[0];
    uint outer = rank > 3 ? layer / tile_counts[2] : 0;
    place = extent * uvec3(strip - layer * tile_counts[0], index - strip * tile_counts[1],
                           layer - outer * tile_counts[2]);
    return locate(outer, 3) + distance_to(place);
}
