#version 450
// Softmax and the norms. A team holds a row in its registers, so that it is read once. A longer row
// is cut into parts: MEASURE sums up each, MERGE joins their summaries, and APPLY reads them again.
// dtypes: f32 f64 f16 bf16
// option: SUBGROUPS
#include "team.glsl"

const uint SOFTMAX = 0, LAYER_NORM = 1, RMS_NORM = 2;
const uint WHOLE = 0, MEASURE = 1, MERGE = 2, APPLY = 3;

layout(constant_id = 4) const uint KIND = 0;
layout(constant_id = 5) const uint PHASE = 0;
layout(constant_id = 6) const uint QUADS = 1; // of elements, for each thread
layout(constant_id = 7) const bool ALIGNED = false;
layout(constant_id = 8) const bool HAS_WEIGHT = false;
layout(constant_id = 9) const bool HAS_BIAS = false;
layout(constant_id = 10) const uint PART_LENGTH = 4;

layout(push_constant) uniform Push {
    NUMBER epsilon;
    layout(offset = 8) uint out_first;
    uint x_first, weight_first, bias_first;
    uint teams, row_length, parts;
};

struct summary {
    NUMBER centre;     // the greatest element, or the rounded mean
    NUMBER correction; // what that mean lacks
    NUMBER total;      // of the exponentials or the squares, about the centre
};

ARRAY(0, writeonly, result);
VIEW(0, writeonly, summary, new_summaries);
ARRAY(1, readonly, x);
ARRAY(2, readonly, weight);
ARRAY(3, readonly, bias);
VIEW(4, readonly, summary, summaries);

NUMBER4 held[QUADS];
uint count; // of the team's elements

#if defined(DTYPE_f64)
// GLSL has no exp of doubles. This is for arguments up to 0: a power of two times a Taylor series.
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
#define exponential exp
#endif

uint place_of(uint quad)
{
    return (quad * TEAM + team_member()) * 4;
}

// `v` where the quad has elements, and `filler` past their end.
NUMBER4 padded(NUMBER4 v, uint quad, NUMBER filler)
{
    uvec4 places = place_of(quad) + (ALIGNED ? uvec4(0) : uvec4(0, 1, 2, 3));
    return mix(NUMBER4(filler), v, lessThan(places, uvec4(count)));
}

// Past the end it repeats the last elements: loads without a branch are all under way at once.
#define LOAD_ONE(name, start, place) decode(name[(start) + min(place, count - 1)])
#define LOAD_QUAD(name, start, place)                                                   \
    (ALIGNED ? decode4(name##4[((start) + min(place, count - 4)) / 4])                  \
             : NUMBER4(LOAD_ONE(name, start, place), LOAD_ONE(name, start, place + 1),  \
                       LOAD_ONE(name, start, place + 2), LOAD_ONE(name, start, place + 3)))

NUMBER team_sum(NUMBER4 v)
{
    return join_team(SUM, partial((v.x + v.y) + (v.z + v.w), 0u)).value;
}

NUMBER held_sum(bool of_squares)
{
    NUMBER4 sum = NUMBER4(0);
    [[unroll]] for (uint i = 0; i < QUADS; i++)
        sum += padded(of_squares ? held[i] * held[i] : held[i], i, 0);
    return team_sum(sum);
}

void subtract(NUMBER amount)
{
    [[unroll]] for (uint i = 0; i < QUADS; i++) {
        precise NUMBER4 difference = held[i] - amount;
        held[i] = difference;
    }
}

void exponentiate(NUMBER centre)
{
    subtract(centre);
    [[unroll]] for (uint i = 0; i < QUADS; i++)
        held[i] = NUMBER4(exponential(held[i].x), exponential(held[i].y), exponential(held[i].z),
                          exponential(held[i].w));
}

// Leaves the exponentials, or the distances from the mean, in `held`.
summary measure()
{
    summary s = summary(0, 0, 0);
    if (KIND == SOFTMAX) {
        // A NaN may get lost here, but not in the total.
        NUMBER4 top = held[0];
        [[unroll]] for (uint i = 1; i < QUADS; i++)
            top = max(top, held[i]);
        s.centre = join_team(MAX, partial(max(max(top.x, top.y), max(top.z, top.w)), 0u)).value;
        // A part that is all -inf adds 0 to its row, not NaN.
        exponentiate(PHASE == MEASURE && s.centre == LOWEST ? 0 : s.centre);
    } else if (KIND == LAYER_NORM) {
        s.centre = held_sum(false) / count;
        subtract(s.centre);
        s.correction = held_sum(false) / count;
        subtract(s.correction);
    }
    s.total = held_sum(KIND != SOFTMAX);
    return s;
}

#define EACH_PART for (uint part = team_member(); part < parts; part += TEAM)
#define OF_PART summaries[row * parts + part]
#define PART_COUNT NUMBER(min(PART_LENGTH, row_length - part * PART_LENGTH))

summary merge(uint row)
{
    summary s = summary(0, 0, 0);
    NUMBER4 sum = NUMBER4(0);
    if (KIND == SOFTMAX) {
        NUMBER top = LOWEST;
        EACH_PART top = max(top, OF_PART.centre);
        s.centre = join_team(MAX, partial(top, 0u)).value;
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

void write_scaled(uint start, uint column, NUMBER factor)
{
    [[unroll]] for (uint i = 0; i < QUADS; i++) {
        uint place = place_of(i);
        NUMBER4 v = held[i] * factor;
        if (HAS_WEIGHT)
            v *= LOAD_QUAD(weight, weight_first + column, place);
        if (HAS_BIAS)
            v += LOAD_QUAD(bias, bias_first + column, place);
        if (ALIGNED && place < count)
            result4[(start + place) / 4] = encode4(v);
        [[unroll]] for (uint k = 0; k < 4; k++) {
            if (!ALIGNED && place + k < count)
                result[start + place + k] = encode(v[k]);
        }
    }
}

void main()
{
    // Spare teams take part in the barriers: they repeat the last one's work, and write nothing.
    bool spare = team_number() >= teams;
    uint team = min(team_number(), teams - 1), row = PHASE == WHOLE ? team : team / parts;
    uint column = PHASE == WHOLE ? 0 : team % parts * PART_LENGTH;
    uint start = row * row_length + column;
    summary s;
    if (PHASE == MERGE) {
        s = merge(team);
    } else {
        count = min(PART_LENGTH, row_length - column);
        [[unroll]] for (uint i = 0; i < QUADS; i++)
            held[i] = LOAD_QUAD(x, x_first + start, place_of(i));
        if (PHASE == APPLY)
            s = summaries[row];
        else
            s = measure();
    }
    if (spare)
        return;
    if (PHASE == MEASURE || PHASE == MERGE) {
        if (team_member() == 0)
            new_summaries[team] = s;
        return;
    }
    if (PHASE == APPLY && KIND == SOFTMAX)
        exponentiate(s.centre);
    if (PHASE == APPLY && KIND == LAYER_NORM) {
        subtract(s.centre);
        subtract(s.correction);
    }
    write_scaled(out_first + start, column,
                 1 / (KIND == SOFTMAX ? s.total : sqrt(s.total / row_length + epsilon)));
}
