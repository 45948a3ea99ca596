// Reduces the middle axis of an array that is seen as [outer, length, inner].
//
// A team of threads makes each result, and its members take turns at the vec4s along the axis. A
// long axis takes two launches. In the first, a team reduces each part of the axis, giving [outer,
// parts, inner]. The second reduces those partial results.
//
// dtypes: f32 f64 f16 bf16 i32 u32
// option: SUBGROUPS
#version 450
#include "team.glsl"

layout(constant_id = 4) const uint OPERATION = 0;
layout(constant_id = 5) const bool ALIGNED = false;     // four elements of the axis can be one load
layout(constant_id = 6) const bool FROM_PARTS = false;  // reads `partials`, not x
layout(constant_id = 7) const bool TO_PARTS = false;    // writes `partials`, not the result
layout(constant_id = 8) const bool WIDE_RESULT = false; // the result is NUMBER, not STORED
layout(constant_id = 9) const uint LOADS_IN_FLIGHT = 4; // loads that a thread starts at once
layout(constant_id = 10) const bool LONG_INDEX = false; // an index is stored in 64 bits

layout(push_constant) uniform Push {
    uint out_first, x_first, y_first;
    uint teams, axis_length, inner, parts, part_length;
    // A launch may have only a piece of a larger array. `pitch` is the distance from one element of
    // the axis to the next, and `first_index` is where on the whole axis the piece starts.
    uint pitch, first_index;
};

VIEW(0, writeonly, STORED, out_stored);
VIEW(0, writeonly, NUMBER, out_wide);
VIEW(0, writeonly, uint, out_index);
VIEW(0, writeonly, uvec2, out_long_index);
VIEW(0, writeonly, partial, out_partials);
ARRAY(1, readonly, x);
VIEW(1, readonly, partial, partials);
ARRAY(2, readonly, y);

#define LOAD_VEC4(name, at)                                          \
    (ALIGNED ? decode4(name##4[(at) / 4])                            \
             : NUMBER4(decode(name[at]), decode(name[(at) + pitch]), \
                       decode(name[(at) + 2 * pitch]), decode(name[(at) + 3 * pitch])))

#define IN_ORDER(earlier, later) combine_in_order(OPERATION, earlier, later)

// Reduces the four elements `v`, the first of which is at `index` on the axis. For a dot product,
// `w` has the matching elements of y.
partial reduce_vec4(NUMBER4 v, NUMBER4 w, uint index)
{
#if !defined(IS_INTEGER)
    if (OPERATION == NORM) {
        uint tag = max(max(exponent_of(v.x), exponent_of(v.y)),
                       max(exponent_of(v.z), exponent_of(v.w)));
        // The clamp keeps both the scale and its inverse normal numbers.
        tag = clamp(tag, 1, 2 * BIAS - 1);
        v *= power_of_two(BIAS - int(tag));
        return partial(dot(v, v), tag);
    }
#endif
    if (OPERATION == DOT)
        v *= w;
    return IN_ORDER(IN_ORDER(partial(v.x, index), partial(v.y, index + 1)),
                    IN_ORDER(partial(v.z, index + 2), partial(v.w, index + 3)));
}

// Reduces this thread's elements among those from `begin` up to `end` on the axis. The line along
// the axis starts at element `start` of the array.
partial reduce_elements(uint start, uint begin, uint end)
{
    partial mine = identity(OPERATION);
    uint vector = begin / 4 + team_member(), end_vector = end / 4;
    // If no element beats the identity, they all equal it, and the first one is the result.
    if ((OPERATION == ARGMIN || OPERATION == ARGMAX) && vector <= (end - 1) / 4)
        mine.tag = vector * 4;
    for (; vector + (LOADS_IN_FLIGHT - 1) * TEAM_SIZE < end_vector;
         vector += LOADS_IN_FLIGHT * TEAM_SIZE) {
        NUMBER4 v[LOADS_IN_FLIGHT], w[LOADS_IN_FLIGHT];
        [[unroll]] for (uint i = 0; i < LOADS_IN_FLIGHT; i++) {
            uint at = start + (vector + i * TEAM_SIZE) * 4 * (ALIGNED ? 1 : pitch);
            v[i] = LOAD_VEC4(x, x_first + at);
            w[i] = OPERATION == DOT ? LOAD_VEC4(y, y_first + at) : NUMBER4(0);
        }
        [[unroll]] for (uint i = 0; i < LOADS_IN_FLIGHT; i++)
            mine = IN_ORDER(mine, reduce_vec4(v[i], w[i], (vector + i * TEAM_SIZE) * 4));
    }
    for (; vector < end_vector; vector += TEAM_SIZE) {
        uint at = start + vector * 4 * pitch;
        NUMBER4 w = OPERATION == DOT ? LOAD_VEC4(y, y_first + at) : NUMBER4(0);
        mine = IN_ORDER(mine, reduce_vec4(LOAD_VEC4(x, x_first + at), w, vector * 4));
    }
    // The member whose turn comes next takes the last one to three elements.
    if (vector == end_vector && end % 4 != 0) {
        NUMBER4 v = NUMBER4(identity(OPERATION).value), w = NUMBER4(0);
        [[unroll]] for (uint i = 0; i < 3; i++) {
            uint at = start + (vector * 4 + i) * pitch;
            if (i < end % 4)
                v[i] = decode(x[x_first + at]);
            if (i < end % 4 && OPERATION == DOT)
                w[i] = decode(y[y_first + at]);
        }
        mine = IN_ORDER(mine, reduce_vec4(v, w, vector * 4));
    }
    return mine;
}

// Reduces this thread's partial results among the `end` of the line that starts at `start`.
partial reduce_parts(uint start, uint end)
{
    partial mine = identity(OPERATION);
    for (uint part = team_member(); part < end; part += LOADS_IN_FLIGHT * TEAM_SIZE) {
        partial loaded[LOADS_IN_FLIGHT];
        [[unroll]] for (uint i = 0; i < LOADS_IN_FLIGHT; i++)
            loaded[i] = partials[start + min(part + i * TEAM_SIZE, end - 1) * pitch];
        [[unroll]] for (uint i = 0; i < LOADS_IN_FLIGHT; i++) {
            if (part + i * TEAM_SIZE < end)
                mine = combine(OPERATION, mine, loaded[i]);
        }
    }
    return mine;
}

void write_result(uint at, partial whole)
{
#if !defined(IS_INTEGER)
    if (OPERATION == NORM)
        whole.value = sqrt(whole.value) * power_of_two(int(whole.tag) - BIAS);
#endif
    if (LONG_INDEX)
        out_long_index[at] = uvec2(whole.tag, 0);
    else if (OPERATION == ARGMIN || OPERATION == ARGMAX)
        out_index[at] = whole.tag;
    else if (WIDE_RESULT)
        out_wide[at] = whole.value;
    else
        out_stored[at] = encode(whole.value);
}

void main()
{
    uint team = team_index(), line = INTERLEAVE == 1 ? team : team / inner;
    uint outer = TO_PARTS ? line / parts : line;
    uint start = outer * axis_length * pitch + (team - line * inner);
    uint begin = (line - outer * parts) * part_length, end = min(begin + part_length, axis_length);
    partial mine = identity(OPERATION);
    if (team < teams)
        mine = FROM_PARTS ? reduce_parts(start, end) : reduce_elements(start, begin, end);
    mine = combine_in_team(OPERATION, mine);
    if (team >= teams || team_member() != 0)
        return;
    if (OPERATION == ARGMIN || OPERATION == ARGMAX)
        mine.tag += first_index;
    if (TO_PARTS)
        out_partials[out_first + team] = mine;
    else
        write_result(out_first + team, mine);
}
