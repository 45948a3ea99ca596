// Declares what the dense solvers' kernels share. blocks.h explains the placement of blocks.
#include "../common/workgroup.glsl"
#include "../common/numbers.glsl"

#if defined(DTYPE_f64)
#include <millrace/math_f64.glsl>
#define NOT_A_NUMBER packDouble2x32(uvec2(0, 0x7ff80000u))
#else
#include <millrace/math_f32.glsl>
#define NOT_A_NUMBER uintBitsToFloat(0x7fc00000u)
#endif

layout(local_size_x_id = 0) in;
layout(constant_id = 0) const uint THREADS = 128;
#define THREAD gl_LocalInvocationID.x

struct placement {
    uint origin, row_stride, column_stride, matrix_stride;
};

uint index_of(placement at, uint matrix, uint row, uint column)
{
    return at.origin + matrix * at.matrix_stride + row * at.row_stride + column * at.column_stride;
}

// Returns the row and the column of an element. Neighbouring threads have neighbouring values of
// `fast`, which therefore goes to the axis whose elements are closer together in memory.
uvec2 row_and_column(placement at, uint fast, uint slow)
{
    bool runs_down = abs(int(at.row_stride)) < abs(int(at.column_stride));
    return runs_down ? uvec2(fast, slow) : uvec2(slow, fast);
}

// Returns where a row starts in a lower triangle that is stored with no gaps. Any 32 rows from a
// multiple of 32 start in different banks of shared memory.
uint packed_row(uint row)
{
    return row * (row + 1) / 2;
}

bool is_unusable_pivot(NUMBER pivot)
{
    return isnan(pivot) || pivot == 0;
}
