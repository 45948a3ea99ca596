// What the two kernels know of a star.
struct Star {
    vec3 place; // the galaxy's radius is 1, and z is its axis
    float age;  // from 0 to 1
    vec3 velocity;
    float unused;
};

// This many stars with neighbouring numbers are born together.
const uint CLUSTER = 16;

// Gives one of a key's 16 random numbers, from 0 to 1. They are the same on every device.
float uniform_random(uint key, uint draw)
{
    uint bits = (key * 16 + draw) * 0x9e3779b1u;
    bits = (bits ^ bits >> 15) * 0x85ebca6bu;
    bits = (bits ^ bits >> 13) * 0xc2b2ae35u;
    return float(bits >> 8) / 16777216;
}
