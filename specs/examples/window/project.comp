// Turns each star into the sprite that the renderer draws for it.
#version 450
#include "stars.glsl"

struct Sprite {
    vec4 disc; // its centre and its radius, in the view that star.vert describes
    vec4 light;
};

layout(local_size_x = 256) in;
layout(binding = 0) readonly buffer Stars { Star stars[]; };
layout(binding = 1) writeonly buffer Sprites { Sprite sprites[]; };

const vec3 YOUNG = vec3(0.25, 0.45, 1), OLD = vec3(0.8, 0.4, 0.65), CENTRAL = vec3(1, 0.62, 0.3);
const vec2 TILT = vec2(0.55, 0.835);
const mat2 ZOOM_AND_ROLL = 1.5 * mat2(0.96, -0.28, 0.28, 0.96);

void main()
{
    uint i = gl_GlobalInvocationID.x;
    if (i >= stars.length())
        return;
    vec3 place = stars[i].place;
    float age = stars[i].age;
    vec2 centre = ZOOM_AND_ROLL * vec2(place.x, dot(TILT, place.yz));
    vec3 colour = mix(mix(YOUNG, OLD, age * age), CENTRAL, exp(-9 * dot(place, place)));
    float fade = min(1, 12 * age) * (1 - age * age);

    // A few stars are far brighter than the rest, and each cluster's first is a cloud of gas.
    float rank = pow(uniform_random(i, 11), 12);
    bool is_gas = i % CLUSTER == 0;
    float radius = is_gas ? 0.14 : 0.006 + 0.005 * rank;
    float brightness = is_gas ? 0.028 : 0.12 + 0.9 * rank;
    sprites[i] = Sprite(vec4(centre, radius, 0), vec4(fade * brightness * colour, 0));
}
