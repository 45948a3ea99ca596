// Spins for a while, and only then reads x and writes y. Work that fails to wait for this kernel
// therefore gets to both buffers first.
#version 450

layout(local_size_x = 64) in;
layout(binding = 0) writeonly buffer Y { uint y[]; };
layout(binding = 1) readonly buffer X { uint x[]; };
layout(push_constant) uniform Push {
    uint count, rounds, salt;
    uint factor;
    uint zero; // The compiler cannot know that it is 0, and so cannot load x before the loop.
};

void main()
{
    uint i = gl_GlobalInvocationID.x, spun = i + salt;
    for (uint turn = 0; turn < rounds; turn++)
        spun = spun * factor + 1;
    // The words are read in reverse, so each comes from another workgroup than it goes to.
    y[i] = 3 * x[count - 1 - i + (spun & zero)] + spun;
}
