#version 450
// Reduces the middle axis of [outer, length, inner]. A long axis is cut into parts, a team to each,
// whose results [outer, parts, inner] this kernel then reduces in turn.
// dtypes: f32 f64 f16 bf16 i32 u32
// option: SUBGROUPS
#include "team.glsl"

layout(constant_id = 4) const uint OPERATION = 0;
layout(constant_id = 5) const bool ALIGNED = false;    // each quad of elements is one load
layout(constant_id = 6) const bool FROM_PARTS = false; // reads `partials`, not x
layout(constant_id = 7) const bool TO_PARTS = false;   // writes `partials`, not the result
layout(constant_id = 8) const bool WIDE_RESULT = false;
layout(constant_id = 9) const uint BATCH = 4; // quads that a thread loads before it needs one

layout(push_constant) uniform Push {
    uint out_first, x_first, y_first;
    uint teams, axis_length, inner, parts, part_length;
};

VIEW(0, writeonly, STORED, out_stored);
VIEW(0, writeonly, NUMBER, out_wide);
VIEW(0, writeonly, uint, out_index);
VIEW(0, writeonly, partial, out_partials);
ARRAY(1, readonly, x);
VIEW(1, readonly, partial, partials);
ARRAY(2, readonly, y);

#define LOAD_QUAD(name, at)                                                             \
    (ALIGNED ? decode4(name##4[(at) / 4])                                               \
             : NUMBER4(decode(name[at]), decode(name[(at) + inner]),                    \
                       decode(name[(at) + 2 * inner]), decode(name[(at) + 3 * inner])))

// Of four elements, the first of which is at `index` on the axis; `w` are those of y.
partial of_quad(NUMBER4 v, NUMBER4 w, uint index)
{
#if !defined(IS_INTEGER)
    if (OPERATION == NORM) {
        uint tag = max(max(exponent_of(v.x), exponent_of(v.y)),
                       max(exponent_of(v.z), exponent_of(v.w)));
        tag = clamp(tag, 1, 2 * BIAS - 1); // the scale and its inverse are both normal numbers
        v *= power_of_two(BIAS - int(tag));
        return partial(dot(v, v), tag);
    }
#endif
    if (OPERATION == DOT)
        v *= w;
    return join(OPERATION, join(OPERATION, partial(v.x, index), partial(v.y, index + 1)),
                join(OPERATION, partial(v.z, index + 2), partial(v.w, index + 3)));
}

partial of_elements(uint start, uint begin, uint end)
{
    partial mine = nothing(OPERATION);
    uint quad = begin / 4 + team_member(), end_quad = end / 4;
    for (; quad + (BATCH - 1) * TEAM < end_quad; quad += BATCH * TEAM) {
        NUMBER4 v[BATCH], w[BATCH];
        [[unroll]] for (uint i = 0; i < BATCH; i++) {
            uint at = start + (quad + i * TEAM) * 4 * (ALIGNED ? 1 : inner);
            v[i] = LOAD_QUAD(x, x_first + at);
            w[i] = OPERATION == DOT ? LOAD_QUAD(y, y_first + at) : NUMBER4(0);
        }
        [[unroll]] for (uint i = 0; i < BATCH; i++)
            mine = join(OPERATION, mine, of_quad(v[i], w[i], (quad + i * TEAM) * 4));
    }
    for (; quad < end_quad; quad += TEAM) {
        uint at = start + quad * 4 * inner;
        NUMBER4 w = OPERATION == DOT ? LOAD_QUAD(y, y_first + at) : NUMBER4(0);
        mine = join(OPERATION, mine, of_quad(LOAD_QUAD(x, x_first + at), w, quad * 4));
    }
    if (quad == end_quad && end % 4 != 0) {
        NUMBER4 v = NUMBER4(nothing(OPERATION).value), w = NUMBER4(0);
        [[unroll]] for (uint i = 0; i < 3; i++) {
            uint at = start + (quad * 4 + i) * inner;
            if (i < end % 4)
                v[i] = decode(x[x_first + at]);
            if (i < end % 4 && OPERATION == DOT)
                w[i] = decode(y[y_first + at]);
        }
        mine = join(OPERATION, mine, of_quad(v, w, quad * 4));
    }
    return mine;
}

partial of_parts(uint start, uint end)
{
    partial mine = nothing(OPERATION);
    for (uint part = team_member(); part < end; part += BATCH * TEAM) {
        partial loaded[BATCH];
        [[unroll]] for (uint i = 0; i < BATCH; i++)
            loaded[i] = partials[start + min(part + i * TEAM, end - 1) * inner];
        [[unroll]] for (uint i = 0; i < BATCH; i++) {
            if (part + i * TEAM < end)
                mine = join(OPERATION, mine, loaded[i]);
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
    if (OPERATION == ARGMIN || OPERATION == ARGMAX)
        out_index[at] = whole.tag;
    else if (WIDE_RESULT)
        out_wide[at] = whole.value;
    else
        out_stored[at] = encode(whole.value);
}

void main()
{
    uint team = team_number(), line = WIDTH == 1 ? team : team / inner;
    uint outer = TO_PARTS ? line / parts : line;
    uint start = outer * axis_length * inner + (team - line * inner);
    uint begin = (line - outer * parts) * part_length, end = min(begin + part_length, axis_length);
    partial mine = nothing(OPERATION);
    if (team < teams)
        mine = FROM_PARTS ? of_parts(start, end) : of_elements(start, begin, end);
    mine = join_team(OPERATION, mine);
    if (team >= teams || team_member() != 0)
        return;
    if (TO_PARTS)
        out_partials[team] = mine;
    else
        write_result(out_first + team, mine);
}
