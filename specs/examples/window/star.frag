// Gives a sprite's light, which falls smoothly to nothing at the edge of its disc.
#version 450
layout(location = 0) in vec2 from_centre;
layout(location = 1) flat in vec3 light;
layout(location = 0) out vec4 colour;

void main()
{
    float falloff = max(0, 1 - dot(from_centre, from_centre));
    colour = vec4(falloff * falloff * light, 0);
}
