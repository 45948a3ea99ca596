// Adds a 64-bit amount to a random generator's counter, in one thread.
//
// dtypes: u32
#version 450

layout(local_size_x = 1) in;

layout(push_constant) uniform Push {
    uvec2 amount; // low word first, as in the counter
    uint first;
};

layout(binding = 0) buffer Counters { uvec2 counters[]; };

void main()
{
    uint carry, low = uaddCarry(counters[first].x, amount.x, carry);
    counters[first] = uvec2(low, counters[first].y + amount.y + carry);
}
