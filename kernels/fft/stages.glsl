// Transforms a workgroup's lines in up to four Stockham stages, with shared memory between them.
//
// A stage of radix R has LENGTH / R butterflies, and point j of butterfly b is at position
// b + j * LENGTH / R of the line. A team takes the butterflies in rounds. A stage's span is the
// product of the radices before it, which is the length of the transforms that are complete.
COMPLEX points[POINTS];
#include "butterflies.glsl"

// Where shared memory is too small for the lines, their real and imaginary parts pass in turn.
const bool SPLITS = TURNS > 1;
shared COMPLEX shared_points[SPLITS ? 1 : LINES * PITCH];
shared NUMBER shared_parts[SPLITS ? LINES * PITCH : 1];

// A thread's line in the workgroup, and its number in that line's team.
struct seat {
    uint line, member;
};

// Neighbouring threads should touch neighbouring elements. Those are in one line, or `across` many.
seat seat_for(const bool across)
{
    uint thread = gl_LocalInvocationID.x;
    return across ? seat(thread % LINES, thread / LINES) : seat(thread / TEAM, thread % TEAM);
}

uint rounds_of(const uint radix)
{
    return (LENGTH / radix + TEAM - 1) / TEAM;
}

bool has_butterfly(seat s, uint round, const uint radix)
{
    return (round + 1) * TEAM <= LENGTH / radix || round * TEAM + s.member < LENGTH / radix;
}

// A thread with no butterfly left repeats the first, so that only its stores need a branch.
uint butterfly_of(seat s, uint round, const uint radix)
{
    return has_butterfly(s, round, radix) ? round * TEAM + s.member : 0;
}

// The first stage writes RADIX_0 apart. An odd distance spreads that over the banks. All later
// distances are multiples of RADIX_0, so their padding can be added separately, as a constant.
uint padded(uint position)
{
    return RADIX_0 % 2 == 0 ? position + position / RADIX_0 : position;
}

// Puts the results of a stage in shared memory, in the order of the line.
void share(seat s, const uint radix, const uint span, const uint turn)
{
    [[unroll]] for (uint round = 0; round < rounds_of(radix); round++) {
        uint b = butterfly_of(s, round, radix);
        uint first = s.line * PITCH + padded(b / span * span * radix + b % span);
        if (has_butterfly(s, round, radix)) {
            [[unroll]] for (uint j = 0; j < radix; j++) {
                if (SPLITS)
                    shared_parts[first + padded(j * span)] = points[round * radix + j][turn];
                else
                    shared_points[first + padded(j * span)] = points[round * radix + j];
            }
        }
    }
    barrier();
}

void take(inout COMPLEX z, uint slot, const uint turn)
{
    if (SPLITS)
        z[turn] = shared_parts[slot];
    else
        z = shared_points[slot];
}

// Hands the results of a stage to the threads that need them for the next.
void exchange(seat from, seat to, const uint radix, const uint span, const uint next_radix)
{
    [[unroll]] for (uint turn = 0; turn < TURNS; turn++) {
        if (span > 1 || turn > 0 || REPEATS)
            barrier();
        share(from, radix, span, turn);
        [[unroll]] for (uint round = 0; round < rounds_of(next_radix); round++) {
            uint first = to.line * PITCH + padded(butterfly_of(to, round, next_radix));
            [[unroll]] for (uint j = 0; j < next_radix; j++) {
                uint slot = first + padded(j * (LENGTH / next_radix));
                take(points[round * next_radix + j], slot, turn);
            }
        }
    }
}

// Gives, for each of the thread's results at a position k, the result at -k.
void mirror(seat s, out COMPLEX mirrored[POINTS])
{
    const uint span = LENGTH / LAST_RADIX;
    [[unroll]] for (uint turn = 0; turn < TURNS; turn++) {
        barrier();
        share(s, LAST_RADIX, span, turn);
        [[unroll]] for (uint i = 0; i < RESULTS; i++) {
            uint b = butterfly_of(s, i / LAST_RADIX, LAST_RADIX), j = i % LAST_RADIX;
            uint slot = j == 0 && b == 0 ? 0 : padded(LENGTH - b) - padded(j * span);
            take(mirrored[i], s.line * PITCH + slot, turn);
        }
    }
}

void stage(seat s, const uint radix, const uint span)
{
    [[unroll]] for (uint round = 0; round < rounds_of(radix); round++) {
        if (span > 1)
            twiddle(round * radix, radix, butterfly_of(s, round, radix) % span, span * radix);
        butterfly(round * radix, radix);
    }
}

// Takes the points of the first stage's butterflies, and leaves those of the last stage's.
void transform_lines(seat first, seat last)
{
    stage(first, RADIX_0, 1);
    if (RADIX_1 > 1) {
        exchange(first, last, RADIX_0, 1, RADIX_1);
        stage(last, RADIX_1, RADIX_0);
    }
    if (RADIX_2 > 1) {
        exchange(last, last, RADIX_1, RADIX_0, RADIX_2);
        stage(last, RADIX_2, RADIX_0 * RADIX_1);
    }
    if (RADIX_3 > 1) {
        exchange(last, last, RADIX_2, RADIX_0 * RADIX_1, RADIX_3);
        stage(last, RADIX_3, RADIX_0 * RADIX_1 * RADIX_2);
    }
}
