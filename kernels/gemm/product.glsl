// Declares the constants that the matrix product kernels share, and assigns each workgroup its tile
// of the output. plan.h and product.h explain the sizes.
#include "../common/workgroup.glsl"
#include "../common/numbers.glsl"
#include "../common/scalar.glsl"
#include "../map/epilogue.glsl"

layout(local_size_x_id = 0) in;
layout(constant_id = 0) const uint THREADS = 64;
layout(constant_id = 1) const uint TILE_M = 32;
layout(constant_id = 2) const uint TILE_N = 32;
layout(constant_id = 3) const uint TILE_K = 32;
layout(constant_id = 4) const bool A_ALONG_K = true; // the rows of a in memory run along k
layout(constant_id = 5) const bool B_ALONG_K = false;
layout(constant_id = 6) const bool WIDE_OUT = false; // the output holds NUMBER, not STORED

// Where matrices lie in their binding: the first one's start, and the elements from row to row and
// from matrix to matrix.
struct placement {
    uint first, leading, stride;
};

layout(push_constant) uniform Push {
    placement a_at, b_at, out_at;
    uint m, n, k;
    uint part_k, parts; // split-K: each part of k has its own matrix in the output
    uint tile_count;
    scalar alpha, beta;
    EPILOGUE_PUSH_MEMBERS
};

#define EPILOGUE_ROWS m
#define EPILOGUE_COLUMNS n
#define EPILOGUE_LEADING out_at.leading
#define EPILOGUE_STRIDE out_at.stride

// One workgroup's work.
struct tile {
    uint row, column;      // the tile's corner in the output matrix
    uint k_begin, k_end;   // its part of k
    uint a_first, b_first; // where its two inputs start
    uint slice;            // which matrix of the output it is in
};

// Tiles are numbered column by column within bands of this many rows of tiles. Workgroups that run
// together then cover a compact patch of the output, and share both inputs in the cache.
const uint SWIZZLE_ROWS = 8;

tile tile_of(uint workgroup)
{
    uint down = (m + TILE_M - 1) / TILE_M, across = (n + TILE_N - 1) / TILE_N;
    uint slice = workgroup / (down * across), place = workgroup % (down * across);
    uint top = place / (SWIZZLE_ROWS * across) * SWIZZLE_ROWS;
    uint height = min(SWIZZLE_ROWS, down - top);
    place -= top * across;
    uint matrix = slice / parts, k_begin = slice % parts * part_k;
    return tile((top + place % height) * TILE_M, place / height * TILE_N, k_begin,
                min(k, k_begin + part_k), a_at.first + matrix * a_at.stride,
                b_at.first + matrix * b_at.stride, slice);
}
