// The fixture's kernel that adds `amount` to each word.
#version 450
layout(local_size_x = 64) in;
layout(push_constant) uniform Push { uint amount; };
layout(binding = 0) buffer B0 { uint data[]; };

void main()
{
    uint i = gl_GlobalInvocationID.x;
    if (i < data.length())
        data[i] += amount;
}
