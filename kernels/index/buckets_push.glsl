// Declares the push constants of buckets.glsl, for the code that comes before it.
layout(push_constant) uniform Push {
    uint out_first; // the index in its binding of place 0
    uint values_first;
    uint update_count, bucket_count;
    uint tile_length, tile_count; // the updates are cut into tiles
};
