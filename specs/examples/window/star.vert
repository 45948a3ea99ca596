// Places one corner of the square around a sprite. Each sprite is an instance.
#version 450
layout(location = 0) in vec3 disc;
layout(location = 1) in vec3 sprite_light;
layout(push_constant) uniform Push { vec2 target_size; };
layout(location = 0) out vec2 from_centre;
layout(location = 1) flat out vec3 light;

// The view reaches this far from its centre. A target of another shape shows more on two sides.
const vec2 VIEW = vec2(1.6, 1);

void main()
{
    vec2 fit = target_size / VIEW;
    from_centre = vec2(gl_VertexIndex % 2, gl_VertexIndex / 2) * 2 - 1;
    light = sprite_light;
    gl_Position = vec4((disc.xy + disc.z * from_centre) * min(fit.x, fit.y) / target_size, 0, 1);
}
