// The fixture's kernel that copies each word, and adds `amount` to it.
#version 450
layout(local_size_x = 64) in;
layout(push_constant) uniform Push { uint amount; };
layout(binding = 0) buffer B0 { uint to[]; };
layout(binding = 1) readonly buffer B1 { uint from[]; };

void main()
{
    uint i = gl_GlobalInvocationID.x;
    if (i < to.length())
        to[i] = from[i] + amount;
}
