// Computes the softmax, the layer norm or the RMS norm of each row. This is the body of rows.comp
// and its two variants.
//
// A team of threads holds a row in its registers, so that the row is read only once; that is the
// phase WHOLE. A longer row is split into parts and takes three launches:
// - MEASURE has a team for each part, which writes that part's summary.
// - MERGE has a team for each row, which combines the summaries of its parts.
// - APPLY reads each part again, and normalizes it with its row's summary.
// For a small array, MERGE_AND_APPLY replaces the last two: each part's team does the row's merge.
//
// If a norm's squares turn out too large or too small, it measures again, with the elements divided
// by a power of two near the largest of them.
#include "team.glsl"

const uint SOFTMAX = 0, LAYER_NORM = 1, RMS_NORM = 2;
const uint WHOLE = 0, MEASURE = 1, MERGE = 2, APPLY = 3, MERGE_AND_APPLY = 4;

layout(constant_id = 4) const uint KIND = 0;
layout(constant_id = 5) const uint PHASE = 0;
layout(constant_id = 6) const uint VEC4S_PER_THREAD = 1;
layout(constant_id = 7) const bool ALIGNED = false; // every array's rows are whole vec4s
layout(constant_id = 8) const bool HAS_WEIGHT = false;
layout(constant_id = 9) const bool HAS_BIAS = false;
layout(constant_id = 10) const uint PART_LENGTH = 4;
// The weight and the bias are loaded along with x. That takes registers, but saves a wait.
layout(constant_id = 11) const bool LOADS_EARLY = false;
layout(constant_id = 12) const bool EXP_KEEPS_NAN = false;
const bool APPLIES = PHASE == APPLY || PHASE == MERGE_AND_APPLY;

layout(push_constant) uniform Push {
    NUMBER epsilon;
    layout(offset = 8) uint out_first;
    uint x_first, weight_first, bias_first;
    uint teams, row_length, parts;
};

// The statistics that normalize a row, or those of one part of it.
struct summary {
    NUMBER centre;     // for softmax the greatest element; for layer norm the rounded mean
    NUMBER correction; // for layer norm, the rounding error of that mean
    NUMBER total;      // the sum of the exponentials or the squares, taken about the centre
    NUMBER exponent;   // the other members are of elements that were divided by 2 to this power
};

#if defined(narrow_result)
VIEW(0, writeonly, uint16_t, result);
VIEW(0, writeonly, uvec2, result4);
#define encode_result(number) uint16_t(narrow_result(number))
#define encode_results(v)                                \
    uvec2(narrow_result(v.x) | narrow_result(v.y) << 16, \
          narrow_result(v.z) | narrow_result(v.w) << 16)
#else
ARRAY(0, writeonly, result);
#define encode_result encode
#define encode_results encode4
#endif
VIEW(0, writeonly, summary, new_summaries);
ARRAY(1, readonly, x);
ARRAY(2, readonly, weight);
ARRAY(3, readonly, bias);
VIEW(4, readonly, NUMBER, summaries);

NUMBER4 elements[VEC4S_PER_THREAD]; // this thread's own
NUMBER4 weights[VEC4S_PER_THREAD], biases[VEC4S_PER_THREAD];
uint count;                         // how many elements the whole team has

#if defined(DTYPE_f64)
// GLSL has no exp of doubles. This one takes arguments of at most 0, and computes a power of two
// times a Taylor series.
double exponential(double v)
{
    double twos = roundEven(max(v, -800.0lf) * 1.4426950408889634lf), series = 1;
    precise double rest = (v - twos * 6.93147180369123816490e-1lf) -
                          twos * 1.90821492927058770002e-10lf;
    [[unroll]] for (int term = 13; term > 0; term--)
        series = 1 + series * rest * (1.0lf / term);
    int power = int(twos);
    series = series * power_of_two(power / 2) * power_of_two(power - power / 2);
    return isnan(v) ? v : v < -746.0lf ? 0.0lf : series;
}
#else
// SignedZeroInfNanPreserve does not cover exp(), and SwiftShader's turns NaN into a number.
float exponential(float v)
{
    float power = exp(v);
    bool is_lost = !EXP_KEEPS_NAN && (floatBitsToUint(v) & 0x7fffffffu) > 0x7f800000u;
    return is_lost ? v : power;
}
#endif

#if defined(DTYPE_f16)
const bool MAY_RESCALE = false; // f32 holds the square of any f16
#else
const bool MAY_RESCALE = KIND != SOFTMAX;
#endif

uint index_in_part(uint vector)
{
    return (vector * TEAM_SIZE + team_member()) * 4;
}

// Returns `v`, which is this thread's vec4 number `vector`, with `filler` in the components that
// are past the end of the part.
NUMBER4 padded(NUMBER4 v, uint vector, NUMBER filler)
{
    uvec4 places = index_in_part(vector) + (ALIGNED ? uvec4(0) : uvec4(0, 1, 2, 3));
    return mix(NUMBER4(filler), v, lessThan(places, uvec4(count)));
}

// Loads past the end repeat the last elements. Without a branch, all of a thread's loads are in
// flight at once.
#define LOAD_ONE(name, start, place) decode(name[(start) + min(place, count - 1)])
#define LOAD_VEC4(name, start, place)                                                  \
    (ALIGNED ? decode4(name##4[((start) + min(place, count - 4)) / 4])                 \
             : NUMBER4(LOAD_ONE(name, start, place), LOAD_ONE(name, start, place + 1), \
                       LOAD_ONE(name, start, place + 2), LOAD_ONE(name, start, place + 3)))

NUMBER team_sum(NUMBER4 v)
{
    return combine_in_team(SUM, partial((v.x + v.y) + (v.z + v.w), 0u)).value;
}

NUMBER sum_elements(bool of_squares)
{
    NUMBER4 sum = NUMBER4(0);
    [[unroll]] for (uint i = 0; i < VEC4S_PER_THREAD; i++)
        sum += padded(of_squares ? elements[i] * elements[i] : elements[i], i, 0);
    return team_sum(sum);
}

void subtract(NUMBER amount)
{
    [[unroll]] for (uint i = 0; i < VEC4S_PER_THREAD; i++) {
        precise NUMBER4 difference = elements[i] - amount;
        elements[i] = difference;
    }
}

// Returns the exponent of the team's largest element, or of epsilon's root if that is larger. Both
// it and its negative are exponents of normal numbers.
NUMBER find_exponent()
{
    NUMBER4 top = abs(elements[0]);
    [[unroll]] for (uint i = 1; i < VEC4S_PER_THREAD; i++)
        top = max(top, abs(elements[i]));
    uint own = exponent_of(max(max(top.x, top.y), max(top.z, top.w)));
    uint least = epsilon > 0 ? (exponent_of(epsilon) + BIAS) / 2 : 1;
    int exponent = int(clamp(own, least, 2 * BIAS - 1)) - BIAS;
    return combine_in_team(ROUGH_MAX, partial(NUMBER(exponent), 0u)).value;
}

void rescale(NUMBER exponent)
{
    [[unroll]] for (uint i = 0; i < VEC4S_PER_THREAD; i++) {
        precise NUMBER4 scaled = elements[i] * power_of_two(-int(exponent));
        elements[i] = scaled;
    }
}

// Returns what a norm divides the rescaled elements by. An epsilon must not vanish on the way, or a
// constant row would give 0 / 0.
NUMBER deviation(summary s)
{
    NUMBER factor = power_of_two(-int(s.exponent));
    precise NUMBER scaled = epsilon * factor * factor;
    return sqrt(s.total / row_length + (epsilon > 0 ? max(scaled, power_of_two(1 - BIAS)) : 0));
}

void exponentiate(NUMBER centre)
{
    subtract(centre);
    [[unroll]] for (uint i = 0; i < VEC4S_PER_THREAD; i++)
        elements[i] = NUMBER4(exponential(elements[i].x), exponential(elements[i].y),
                              exponential(elements[i].z), exponential(elements[i].w));
}

// Returns the summary of the team's part. It leaves `elements` ready to be scaled: as exponentials
// for softmax, and as distances from the mean for layer norm.
summary measure(bool rescales)
{
    summary s = summary(0, 0, 0, 0);
    if (rescales) {
        s.exponent = find_exponent();
        rescale(s.exponent);
    }
    if (KIND == SOFTMAX) {
        // max() may drop a NaN here, but the NaN still reaches the total.
        NUMBER4 top = elements[0];
        [[unroll]] for (uint i = 1; i < VEC4S_PER_THREAD; i++)
            top = max(top, elements[i]);
        s.centre =
            combine_in_team(ROUGH_MAX, partial(max(max(top.x, top.y), max(top.z, top.w)), 0u)).value;
        // A part that is all -inf must add 0 to its row's total, but -inf - -inf would be NaN.
        exponentiate(PHASE == MEASURE && s.centre == LOWEST ? 0 : s.centre);
    } else if (KIND == LAYER_NORM) {
        s.centre = sum_elements(false) / count;
        subtract(s.centre);
        s.correction = sum_elements(false) / count;
        subtract(s.correction);
    }
    s.total = sum_elements(KIND != SOFTMAX);
    return s;
}

const bool TEAMS_SHARE_BARRIERS = TEAM_SIZE > SUBGROUP_SIZE && TEAM_SIZE < THREADS;
shared bool any_team_rescales;

// Returns whether a summary lies so far from 1 that it, or its merge with others, may have
// overflowed or underflowed. Teams that share barriers all get the same answer.
bool needs_rescaling(summary s)
{
    bool needs = !(abs(s.centre) < power_of_two(BIAS / 3) && s.total < power_of_two(2 * BIAS / 3) &&
                   s.total + epsilon > power_of_two(-BIAS / 2));
    if (!TEAMS_SHARE_BARRIERS)
        return needs;
    if (needs)
        any_team_rescales = true;
    barrier();
    return any_team_rescales;
}

void load_elements(uint start)
{
    [[unroll]] for (uint i = 0; i < VEC4S_PER_THREAD; i++)
        elements[i] = LOAD_VEC4(x, x_first + start, index_in_part(i));
}

// The binding is one of plain numbers, because the array that stands in on it may be very short.
summary load_summary(uint index)
{
    uint at = 4 * index;
    return summary(summaries[at], summaries[at + 1], summaries[at + 2], summaries[at + 3]);
}

summary with_exponent(summary s, NUMBER exponent)
{
    NUMBER factor = MAY_RESCALE ? power_of_two(int(s.exponent - exponent)) : 1;
    return summary(s.centre * factor, s.correction * factor, s.total * factor * factor, exponent);
}

#define EACH_PART for (uint part = team_member(); part < parts; part += TEAM_SIZE)
#define OF_PART with_exponent(load_summary(row * parts + part), s.exponent)
#define PART_COUNT NUMBER(min(PART_LENGTH, row_length - part * PART_LENGTH))

// Combines the summaries of a row's parts, moving each part's total to the row's centre.
summary merge(uint row)
{
    summary s = summary(0, 0, 0, 0);
    NUMBER4 sum = NUMBER4(0);
    if (MAY_RESCALE) {
        NUMBER top = LOWEST;
        EACH_PART top = max(top, load_summary(row * parts + part).exponent);
        s.exponent = combine_in_team(ROUGH_MAX, partial(top, 0u)).value;
    }
    if (KIND == SOFTMAX) {
        NUMBER top = LOWEST;
        EACH_PART top = max(top, OF_PART.centre);
        s.centre = combine_in_team(ROUGH_MAX, partial(top, 0u)).value;
    } else if (KIND == LAYER_NORM) {
        EACH_PART sum.x += OF_PART.centre * PART_COUNT;
        s.centre = team_sum(sum) / row_length;
        sum.x = 0;
        EACH_PART {
            precise NUMBER distance = (OF_PART.centre - s.centre) + OF_PART.correction;
            sum.x += distance * PART_COUNT;
        }
        s.correction = team_sum(sum) / row_length;
        sum.x = 0;
    }
    EACH_PART {
        precise NUMBER distance = (OF_PART.centre - s.centre) + (OF_PART.correction - s.correction);
        sum.x += KIND == SOFTMAX ? OF_PART.total * exponential(distance)
                                 : OF_PART.total + distance * distance * PART_COUNT;
    }
    s.total = team_sum(sum);
    return s;
}

void load_weight_and_bias(uint column, uint vector)
{
    if (HAS_WEIGHT)
        weights[vector] = LOAD_VEC4(weight, weight_first + column, index_in_part(vector));
    if (HAS_BIAS)
        biases[vector] = LOAD_VEC4(bias, bias_first + column, index_in_part(vector));
}

void write_scaled(uint start, uint column, NUMBER factor)
{
    [[unroll]] for (uint i = 0; i < VEC4S_PER_THREAD; i++) {
        uint place = index_in_part(i);
        NUMBER4 v = elements[i] * factor;
        if (!LOADS_EARLY)
            load_weight_and_bias(column, i);
        if (HAS_WEIGHT)
            v *= weights[i];
        if (HAS_BIAS)
            v += biases[i];
        if (ALIGNED && place < count)
            result4[(start + place) / 4] = encode_results(v);
        [[unroll]] for (uint k = 0; k < 4; k++) {
            if (!ALIGNED && place + k < count)
                result[start + place + k] = encode_result(v[k]);
        }
    }
}

void main()
{
    // Teams past the end must still reach the barriers, so they repeat the last team's work and
    // write nothing.
    bool spare = team_index() >= teams;
    uint team = min(team_index(), teams - 1), row = PHASE == WHOLE ? team : team / parts;
    uint column = PHASE == WHOLE ? 0 : team % parts * PART_LENGTH;
    uint start = row * row_length + column;
    summary s;
    if (PHASE == MERGE) {
        s = merge(team);
    } else {
        count = min(PART_LENGTH, row_length - column);
        // The barriers of the first measurement come between this and any other use of it.
        if (MAY_RESCALE && TEAMS_SHARE_BARRIERS && thread_index() == 0)
            any_team_rescales = false;
        load_elements(start);
        [[unroll]] for (uint i = 0; i < VEC4S_PER_THREAD; i++) {
            if (LOADS_EARLY)
                load_weight_and_bias(column, i);
        }
        if (PHASE == APPLY)
            s = load_summary(row);
        else if (PHASE == MERGE_AND_APPLY)
            s = merge(row);
        else
            s = measure(false);
        if (!APPLIES && MAY_RESCALE && needs_rescaling(s)) {
            // The term is 0. It keeps a compiler from holding on to the first loads, which would
            // double the registers of every row.
            load_elements(start + (parts >> 31));
            s = measure(true);
        }
    }
    if (spare)
        return;
    if (PHASE == MEASURE || PHASE == MERGE) {
        if (team_member() == 0)
            new_summaries[team] = s;
        return;
    }
    if (APPLIES && MAY_RESCALE && s.exponent != 0)
        rescale(s.exponent);
    if (APPLIES && KIND == SOFTMAX)
        exponentiate(s.centre);
    if (APPLIES && KIND == LAYER_NORM) {
        subtract(s.centre);
        subtract(s.correction);
    }
    write_scaled(out_first + start, column, 1 / (KIND == SOFTMAX ? s.total : deviation(s)));
}
