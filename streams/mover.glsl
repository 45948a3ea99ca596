// What the copy and fill kernels share: each thread moves two vectors, a workgroup apart.
const uint THREADS = 128;
layout(local_size_x = THREADS) in;

layout(binding = 0) restrict writeonly buffer To { uvec4 to[]; };
layout(push_constant) uniform Push {
    uint count;
    uint word;
};

uvec4 vector_for(uint index);

void main()
{
    uint first = gl_WorkGroupID.x * 2 * THREADS + gl_LocalInvocationID.x;
    uint second = first + THREADS;
    if (second < count) {
        uvec4 one = vector_for(first), other = vector_for(second);
        to[first] = one;
        to[second] = other;
    } else if (first < count) {
        to[first] = vector_for(first);
    }
}
