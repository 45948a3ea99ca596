// Starts a step: copies the token's embedding to x, and counts the token.
#version 450
layout(local_size_x = 256) in;
layout(binding = 0) buffer State { uint token, token_count; };
layout(binding = 1) readonly buffer Embeddings { uvec2 embeddings[]; }; // four f16 in each
layout(binding = 2) writeonly buffer X { vec4 x[]; };

void main()
{
    uint i = gl_GlobalInvocationID.x;
    if (i < x.length()) {
        uvec2 pairs = embeddings[token * x.length() + i];
        x[i] = vec4(unpackHalf2x16(pairs.x), unpackHalf2x16(pairs.y));
    }
    if (i == 0)
        token_count++;
}
