// Declares what the two kernels share that factor a panel, and finds each step's pivot.
//
// A panel is up to WIDTH columns of a matrix, from the diagonal down. A team of TEAM threads takes
// one, and exchanges rows only within it.
#include "blocks.glsl"

layout(constant_id = 1) const uint TEAM = 128;
layout(constant_id = 2) const uint WIDTH = 8;
const uint TEAMS = THREADS / TEAM;

layout(push_constant) uniform Push {
    placement out_at, a_at, pivots_at, status_at;
    uint count, height, width, first_step;
};

VIEW(1, writeonly, uint, pivots);
VIEW(2, , uint, statuses);
#include "status.glsl"

// Rows compete to be the pivot by their keys, which are compared word by word. A key is the bits of
// the magnitude, so NaN beats every number, and then the inverted row, so the first of equals wins.
// A key of zeros stands for no row.
#if defined(DTYPE_f64)
#define KEY uvec3
const uint KEY_WORDS = 3;

KEY key_of(double element, uint row)
{
    uvec2 bits = unpackDouble2x32(element);
    return KEY(bits.y & 0x7fffffffu, bits.x, ~row);
}

bool beats(KEY a, KEY b)
{
    return a.x != b.x ? a.x > b.x : a.y != b.y ? a.y > b.y : a.z > b.z;
}
#else
#define KEY uvec2
const uint KEY_WORDS = 2;

KEY key_of(float element, uint row)
{
    return KEY(floatBitsToUint(element) & 0x7fffffffu, ~row);
}

bool beats(KEY a, KEY b)
{
    return a.x != b.x ? a.x > b.x : a.y > b.y;
}
#endif

shared uint best_keys[TEAMS * WIDTH * KEY_WORDS];
shared NUMBER pivot_rows[TEAMS * WIDTH];

uint team, member, matrix;
uint failure; // the number from 1 of the first step that failed, or 0

// A barrier must follow this.
void begin_panel()
{
    team = THREAD / TEAM;
    member = THREAD % TEAM;
    matrix = workgroup_index() * TEAMS + team;
    failure = 0;
    for (uint i = THREAD; i < TEAMS * WIDTH * KEY_WORDS; i += THREADS)
        best_keys[i] = 0;
}

// Returns the row of the team's best key. The whole workgroup must call this.
uint choose_pivot(uint step, KEY own)
{
    uint best = 0;
    bool is_best = true;
    [[unroll]] for (uint word = 0; word < KEY_WORDS; word++) {
        uint place = (team * WIDTH + step) * KEY_WORDS + word;
        if (is_best)
            atomicMax(best_keys[place], own[word]);
        barrier();
        best = best_keys[place];
        is_best = is_best && own[word] == best;
    }
    return ~best;
}

// Notes a pivot that fails, and returns what the step's column is divided by. Below a pivot of 0
// there are only zeros, which stay.
NUMBER divisor_for(uint step, NUMBER pivot)
{
    if (failure == 0 && is_unusable_pivot(pivot))
        failure = step + 1;
    return pivot == 0 ? 1 : pivot;
}

void end_panel()
{
    if (member < width) {
        uint row = ~best_keys[(team * WIDTH + member + 1) * KEY_WORDS - 1];
        pivots[index_of(pivots_at, matrix, first_step + member, 0)] = first_step + row;
    }
    if (member == 0)
        report(matrix, failure);
}
