// Copies the grids of conditional dispatches to where those read them, or writes empty grids there
// if the section's word is zero. Each thread takes one count of workgroups.
#version 450

layout(local_size_x = 128) in;

layout(binding = 0) readonly buffer Words { uint words[]; };
layout(binding = 1) readonly buffer Source { uint source[]; };
layout(binding = 2) writeonly buffer Target { uint target[]; };
layout(push_constant) uniform Push {
    uint word_index, source_first, count;
};

void main()
{
    uint i = gl_LocalInvocationID.x;
    if (i < count)
        target[i] = words[word_index] != 0 ? source[source_first + i] : 0;
}
