// Finishes a matrix-vector product whose sums were kept in scratch memory, in one or more parts. A
// team of threads adds up the parts of one element of y. The teams are interleaved, so that
// neighbouring threads read neighbouring partial sums.
//
// dtypes: f32 f64 f16 bf16 i32 u32
// takes: epilogue
#version 450
#extension GL_GOOGLE_include_directive : require
#define KERNEL_PUSH_MEMBERS uint parts;
#include "output.glsl"
#define TEAM_SUM NUMBER
#include "team.glsl"

layout(constant_id = 1) const uint TEAM_SIZE = 1;
layout(constant_id = 2) const bool GATED = false; // each part's sums are followed by the gate's
const uint TEAMS = THREADS / TEAM_SIZE, MATRICES = GATED ? 2 : 1;

VIEW(3, readonly, NUMBER, partial);

NUMBER total_of(uint matrix, uint index, uint member)
{
    NUMBER sum = NUMBER(0);
    for (uint part = member; part < parts && index < y_count; part += TEAM_SIZE)
        sum += partial[(part * MATRICES + matrix) * y_count + index];
    return team_total(sum, member, TEAM_SIZE, TEAMS);
}

void main()
{
    uint member = gl_LocalInvocationID.x / TEAMS;
    uint index = workgroup_index() * TEAMS + gl_LocalInvocationID.x % TEAMS;
    NUMBER sum = total_of(0, index, member), gate_sum = NUMBER(0);
    if (GATED) {
        barrier();
        gate_sum = total_of(1, index, member);
    }
    if (member == 0 && index < y_count)
        write_y(index, read_y(index), sum, GATED, gate_sum);
}
