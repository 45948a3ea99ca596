#version 450
#include "mover.glsl"

uvec4 vector_for(uint index)
{
    return uvec4(word);
}
