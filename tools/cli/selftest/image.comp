// Reads each texel of one image, and writes it with its column added to another.
#version 450

layout(binding = 0, r32ui) writeonly uniform uimage2D to;
layout(binding = 1, r32ui) readonly uniform uimage2D from;

void main()
{
    ivec2 at = ivec2(gl_GlobalInvocationID.xy);
    imageStore(to, at, imageLoad(from, at) + at.x);
}
