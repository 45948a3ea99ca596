// Makes one pass of a batch of Fourier transforms. A team of threads transforms each line.
//
// Where a transform fits in a workgroup, it is one line. A longer one is `parts` lines in each
// pass, and the pass is a Stockham stage whose radix is LENGTH. Real data, the inverse and
// Bluestein's convolution change only how points are loaded and stored.
//
// dtypes: f32 f64
#version 450
#extension GL_GOOGLE_include_directive : require
#include "../common/numbers.glsl"
#include "../common/workgroup.glsl"
#include "roots.glsl"
#include "small_roots.glsl"

layout(local_size_x_id = 0) in;
layout(constant_id = 1) const uint LINES = 1;  // of a workgroup
layout(constant_id = 2) const uint POINTS = 2; // the most that a thread holds
layout(constant_id = 3) const uint RADIX_0 = 2;
layout(constant_id = 4) const uint RADIX_1 = 1;
layout(constant_id = 5) const uint RADIX_2 = 1;
layout(constant_id = 6) const uint RADIX_3 = 1;
layout(constant_id = 7) const uint PITCH = 2; // from line to line in shared memory
layout(constant_id = 8) const uint TURNS = 1;
layout(constant_id = 9) const uint X_FORM = 0;
layout(constant_id = 10) const uint OUT_FORM = 0;
layout(constant_id = 11) const uint STEPS = 0;
const uint TEAM = gl_WorkGroupSize.x / LINES, LENGTH = RADIX_0 * RADIX_1 * RADIX_2 * RADIX_3;
const uint LAST_RADIX =
    RADIX_3 > 1 ? RADIX_3 : RADIX_2 > 1 ? RADIX_2 : RADIX_1 > 1 ? RADIX_1 : RADIX_0;
const uint RESULTS = (LENGTH / LAST_RADIX + TEAM - 1) / TEAM * LAST_RADIX; // of a thread

// pass.h explains the forms, and pass.c the steps.
const uint FORM_REAL = 1, FORM_HALF = 2, FORM_HALF_OF_PAIRS = 3;
const bool CHIRPS_X = (STEPS & 1) != 0, FILTERS = (STEPS & 2) != 0, CHIRPS_OUT = (STEPS & 4) != 0;
const bool HAS_PARTS = (STEPS & 8) != 0, TWIDDLES = (STEPS & 16) != 0;
const bool LOADS_ACROSS = (STEPS & 32) != 0, STORES_ACROSS = (STEPS & 64) != 0;
const bool REPEATS = FILTERS && CHIRPS_OUT;

VIEW(0, writeonly, COMPLEX, result);
VIEW(0, writeonly, NUMBER, real_result);
VIEW(1, readonly, COMPLEX, x);
VIEW(1, readonly, NUMBER, real_x);
VIEW(2, readonly restrict, COMPLEX, chirp);
VIEW(3, readonly restrict, COMPLEX, chirp_spectrum);
layout(push_constant) uniform Push {
    uvec4 extents, result_strides, x_strides; // of the batch's axes, the fastest first
    NUMBER scale;
    layout(offset = 56) uint result_origin;
    uint result_step, x_origin, x_step;
    uint batch_rank, lines;
    uint size; // of the transform, without the padding of a convolution
    uint parts, span;
    uint interleaved; // so many transforms alternate, as the lines count up
    float x_sign, result_sign; // of the imaginary parts
};

#include "stages.glsl"

// Where a line's transform starts in each array, and which of its parts the line is.
struct place {
    uint result, x, part;
};

place place_of(uint line)
{
    place at = place(result_origin, x_origin, 0);
    if (HAS_PARTS) {
        uint group = line / interleaved;
        at.part = group % parts;
        line = group / parts * interleaved + line % interleaved;
    }
    [[unroll]] for (uint axis = 0; axis < extents.length(); axis++) {
        uint index = line;
        line = 0;
        if (axis + 1 < batch_rank) {
            line = index / extents[axis];
            index -= line * extents[axis];
        }
        at.result += index * result_strides[axis];
        at.x += index * x_strides[axis];
    }
    return at;
}

// These two turn a position in the line into one in the whole transform.
uint position_in_x(place at, uint position)
{
    return HAS_PARTS ? at.part + position * parts : position;
}

uint position_in_result(place at, uint position)
{
    if (!HAS_PARTS)
        return position;
    return TWIDDLES ? (at.part / span * LENGTH + position) * span + at.part % span
                    : at.part * LENGTH + position;
}

COMPLEX load_element(place at, uint position)
{
    if (X_FORM == FORM_REAL)
        return COMPLEX(real_x[at.x + position * x_step], 0);
    bool is_mirrored = X_FORM == FORM_HALF && 2 * position > size;
    bool is_real = X_FORM == FORM_HALF && (position == 0 || 2 * position == size);
    COMPLEX z = x[at.x + (is_mirrored ? size - position : position) * x_step];
    return COMPLEX(z.x, is_real ? 0 : z.y * (is_mirrored ? -x_sign : x_sign));
}

// A transform Z of pairs of real points holds that of the even points and that of the odd ones.
// Given Z[k] and Z[-k], this separates them, and adds them up with the factor w on the odd one.
// With -w, it goes the other way.
COMPLEX untangle(COMPLEX z, COMPLEX mirrored, COMPLEX w)
{
    return z + conjugate(mirrored) + times_minus_i(times(z - conjugate(mirrored), w));
}

// Returns the root of order 2 * size for point j of the butterfly that starts at `position`. The
// points with even and with odd j each share one series.
COMPLEX root_of_pairs(uint position, uint j, const uint radix)
{
    return times_small_root(root(position + j % 2 * (size / radix), 2 * size), j / 2, radix);
}

// Loads point j of butterfly b. Loads past the end are clamped and not skipped, because a branch
// would keep them from overlapping.
COMPLEX load(place at, uint b, uint j)
{
    uint position = b + j * (LENGTH / RADIX_0), whole = position_in_x(at, position);
    uint clamped = CHIRPS_X ? min(whole, size - 1) : whole;
    COMPLEX z = load_element(at, clamped);
    if (X_FORM == FORM_HALF_OF_PAIRS) {
        COMPLEX mirrored = load_element(at, size - whole);
        if (j == 0 && whole == 0)
            z.y = mirrored.y = 0;
        z = untangle(z, mirrored, -root_of_pairs(position_in_x(at, b), j, RADIX_0));
    }
    if (CHIRPS_X)
        z = mix(times(z, conjugate(chirp[clamped])), COMPLEX(0), bvec2(whole >= size));
    return TWIDDLES ? times(z, root(at.part % span * position, span * LENGTH)) : z;
}

void store(place at, uint whole, COMPLEX z)
{
    if (OUT_FORM == FORM_REAL)
        real_result[at.result + whole * result_step] = z.x;
    else
        result[at.result + whole * result_step] = z;
}

// Returns the position in the whole transform of the thread's result i.
uint result_position(place at, seat s, uint i)
{
    uint b = butterfly_of(s, i / LAST_RADIX, LAST_RADIX);
    return position_in_result(at, b + i % LAST_RADIX * (LENGTH / LAST_RADIX));
}

// Multiplies by the chirp's spectrum. The conjugate makes the next transform an inverse one.
void filter_points(place at, seat s)
{
    [[unroll]] for (uint i = 0; i < RESULTS; i++)
        points[i] = conjugate(times(points[i], chirp_spectrum[result_position(at, s, i)]));
}

void untangle_points(seat s)
{
    COMPLEX mirrored[POINTS];
    mirror(s, mirrored);
    [[unroll]] for (uint i = 0; i < RESULTS; i++) {
        uint b = butterfly_of(s, i / LAST_RADIX, LAST_RADIX);
        points[i] = untangle(points[i], mirrored[i], root_of_pairs(b, i % LAST_RADIX, LAST_RADIX));
    }
}

// Each step has a short loop of its own. NVIDIA's compiler may leave a long one rolled, and then
// keeps the points in memory for the whole kernel.
void store_points(place at, seat s, bool has_line)
{
    COMPLEX factor = COMPLEX(scale, scale * result_sign);
    if (OUT_FORM == FORM_HALF_OF_PAIRS) {
        if (has_line && s.member == 0)
            store(at, LENGTH, COMPLEX(2 * scale * (points[0].x - points[0].y), 0));
        untangle_points(s);
    }
    if (!has_line)
        return;
    if (CHIRPS_OUT) {
        [[unroll]] for (uint i = 0; i < RESULTS; i++) {
            uint clamped = min(result_position(at, s, i), size - 1);
            points[i] = conjugate(times(points[i], chirp[clamped]));
        }
    }
    [[unroll]] for (uint i = 0; i < RESULTS; i++) {
        uint whole = result_position(at, s, i);
        bool is_kept = OUT_FORM == FORM_HALF ? whole <= size / 2 : !CHIRPS_OUT || whole < size;
        if (is_kept && has_butterfly(s, i / LAST_RADIX, LAST_RADIX))
            store(at, whole, points[i] * factor);
    }
}

void main()
{
    uint first_line = workgroup_index() * LINES;
    if (first_line >= lines)
        return;
    seat loader = seat_for(LOADS_ACROSS), storer = seat_for(STORES_ACROSS);
    place from = place_of(min(first_line + loader.line, lines - 1));
    place to = from;
    if (LOADS_ACROSS != STORES_ACROSS)
        to = place_of(min(first_line + storer.line, lines - 1));
    [[unroll]] for (uint i = 0; i < rounds_of(RADIX_0) * RADIX_0; i++)
        points[i] = load(from, butterfly_of(loader, i / RADIX_0, RADIX_0), i % RADIX_0);

    // A plan that repeats has the same radix and seats at both ends, so each thread ends the first
    // transform with the points that it needs for the second.
    for (uint repeat = 0; repeat < (REPEATS ? 2 : 1); repeat++) {
        transform_lines(loader, storer);
        if (FILTERS && repeat == 0)
            filter_points(to, storer);
    }
    store_points(to, storer, first_line + storer.line < lines);
}
