// Fills an f16 array with seeded weights, which lie evenly within `spread` of `centre`. Each has
// eight random bits, so f16 holds it exactly and another program can make the very same numbers.
#version 450
layout(local_size_x = 256) in;
layout(binding = 0) writeonly buffer Weights { uvec4 weights[]; }; // eight in each
layout(push_constant) uniform Push { uint seed; float centre, spread; };

float weight(uint index)
{
    uint bits = index * 0x9e3779b1u;
    bits = ((bits ^ bits >> 15) + seed * 0x632be5abu) * 0x85ebca6bu;
    bits = (bits ^ bits >> 13) * 0xc2b2ae35u;
    return centre + spread * (float(bits >> 24) - 127.5) / 128;
}

void main()
{
    uint threads = gl_NumWorkGroups.x * gl_WorkGroupSize.x;
    for (uint at = gl_GlobalInvocationID.x; at < weights.length(); at += threads) {
        uvec4 pairs;
        for (uint i = 0; i < 4; i++)
            pairs[i] = packHalf2x16(vec2(weight(8 * at + 2 * i), weight(8 * at + 2 * i + 1)));
        weights[at] = pairs;
    }
}
