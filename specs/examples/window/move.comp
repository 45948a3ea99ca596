// One step of the simulation. Stars are born in two spiral arms that turn slowly. They orbit in the
// galaxy's gravity, which carries them out of the arms, until they are born again.
#version 450
#include "stars.glsl"

layout(local_size_x = 256) in;
layout(binding = 0) buffer Stars { Star stars[]; };
layout(push_constant) uniform Push { uint step; };

const uint LIFE = 360, TURN = 2400; // the steps that a star lives, and that the arms take to turn
const float SPEED = 0.0022;         // of an orbit far from the centre, in radii per step
const float CORE = 0.1;             // within this radius, gravity fades
const float PI = 3.14159265;

// From -1 to 1, and mostly near 0. It uses two draws.
float scatter(uint key, uint draw)
{
    return uniform_random(key, draw) - uniform_random(key, draw + 1);
}

Star newborn(uint i)
{
    uint cluster = i / CLUSTER;
    float radius = 0.02 + pow(uniform_random(cluster, 1), 1.6);
    float arm = PI * (cluster % 2) + 2 * PI * (step % TURN) / TURN - 4.2 * log(radius + 0.12);
    float astray = scatter(cluster, 2), angle = arm + 2.6 * astray * abs(astray);
    float looseness = uniform_random(i, 10), spread = 0.004 + 0.11 * looseness * looseness;

    vec3 place = radius * vec3(cos(angle), sin(angle), 0);
    place += spread * vec3(scatter(i, 4), scatter(i, 6), scatter(i, 8));
    float turn_per_step = SPEED / sqrt(dot(place, place) + CORE * CORE);
    return Star(place, 0, turn_per_step * vec3(-place.y, place.x, 0), 0);
}

void main()
{
    uint i = gl_GlobalInvocationID.x;
    if (i >= stars.length())
        return;
    uint head_start = uint(uniform_random(i / CLUSTER, 0) * 16777216);
    uint lived = (head_start + step) % LIFE;
    Star star;
    if (step == 0 || lived == 0) {
        star = newborn(i);
    } else {
        star = stars[i];
        star.velocity -= SPEED * SPEED * star.place / (dot(star.place, star.place) + CORE * CORE);
        star.place += star.velocity;
    }
    star.age = float(lived) / LIFE;
    stars[i] = star;
}
