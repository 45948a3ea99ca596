// Adds up a value of the type TEAM_SUM over a team of threads, in a fixed order. It goes through
// shared memory, which any device has, and which costs little beside reading a matrix.
layout(local_size_x_id = 0) in;
const uint THREADS = gl_WorkGroupSize.x;

shared TEAM_SUM team_sums[THREADS];

// The whole workgroup calls it. A team is `size` threads, `spacing` apart, of which this is number
// `member`. Only member 0 gets the total.
TEAM_SUM team_total(TEAM_SUM sum, uint member, uint size, uint spacing)
{
    uint thread = gl_LocalInvocationID.x;
    [[unroll]] for (uint upper = size / 2; upper > 0; upper /= 2) {
        if (member >= upper && member < 2 * upper)
            team_sums[thread] = sum;
        barrier();
        if (member < upper)
            sum += team_sums[thread + upper * spacing];
    }
    return sum;
}
