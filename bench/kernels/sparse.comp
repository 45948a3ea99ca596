#version 450
/* Writes one of data.h's sparse matrices in compressed rows. */
#extension GL_GOOGLE_include_directive : require
#include "data.h"

layout(local_size_x = 128) in;
layout(binding = 0) writeonly buffer Starts { uint starts[]; };
layout(binding = 1) writeonly buffer Columns { uint columns[]; };
layout(binding = 2) writeonly buffer Entries { float entries[]; };
layout(push_constant) uniform Push { uint rows, side; };

void main()
{
    for (uint row = gl_GlobalInvocationID.x; row <= rows; row += gl_NumWorkGroups.x * gl_WorkGroupSize.x) {
        uint start = data_row_start(rows, side, row);
        uint end = row < rows ? data_row_start(rows, side, row + 1) : start;
        starts[row] = start;
        for (uint i = start; i < end; i++) {
            uint column = data_column(rows, side, row, i - start);
            columns[i] = column;
            entries[i] = data_entry(side, row, column, i);
        }
    }
}
