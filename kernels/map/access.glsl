// Finds, loads and stores the elements of a formula's views. form.h explains the words and the
// terms, and source.c writes the uses of these macros.
#extension GL_EXT_shader_8bit_storage : require
#extension GL_EXT_shader_16bit_storage : require

layout(local_size_x_id = 0) in;
layout(constant_id = 1) const uint TEAM_SIZE = 1;
layout(constant_id = 2) const uint INTERLEAVE = 1; // this many teams alternate, thread by thread
layout(constant_id = 3) const uint UNROLL = 1;     // the runs that a thread loads at once
const uint THREADS = gl_WorkGroupSize.x;

#if defined(WORDS_BINDING)
VIEW(WORDS_BINDING, readonly, uint, words);
#else
layout(push_constant) uniform Push {
    uint words[WORD_COUNT];
};
#endif

#define EXTENT(axis) words[EXTENTS_WORD + (axis)]

// Where a run is: its first element's index on each axis. That may lie before the start of axis 0,
// and the run may reach past the end.
struct place {
    uint at[RANK];
    bool exists; // it is within the work on the other axes
};

// Splits `number` into indices on the axes from `begin` up to `end`.
void split(inout place p, uint number, int begin, int end)
{
    [[unroll]] for (int axis = begin; axis < end; axis++) {
        uint rest = axis == end - 1 ? 0 : number / EXTENT(axis);
        p.at[axis] = number - rest * EXTENT(axis);
        number = rest;
    }
}

// Returns `number` modulo `count`, and leaves the quotient in it. The last digit needs no division.
uint take_digit(inout uint number, uint count, bool is_last)
{
    uint rest = is_last ? 0 : number / count, digit = number - rest * count;
    number = rest;
    return digit;
}

// Moves a place to a run of the inner axes. The runs are numbered tile by tile.
place find_run(place p, uint run)
{
    uint skew = WIDTH == 1 ? 0 : words[SKEW_WORD];
    uint tiles_across = (EXTENT(0) + skew + WIDTH * TILE_RUNS - 1) / (WIDTH * TILE_RUNS);
    uint across = take_digit(run, TILE_RUNS, false), down = take_digit(run, TILE_ROWS, false);
    across += take_digit(run, tiles_across, INNER_RANK == 1) * TILE_RUNS;
    p.at[0] = across * WIDTH - skew;
#if TILE_ROWS > 1
    uint tiles_down = (EXTENT(1) + TILE_ROWS - 1) / TILE_ROWS;
    p.at[1] = down + take_digit(run, tiles_down, INNER_RANK == 2) * TILE_ROWS;
    p.exists = p.exists && p.at[1] < EXTENT(1) && across * WIDTH < EXTENT(0) + skew;
#endif
    split(p, run, TILE_ROWS > 1 ? 2 : 1, INNER_RANK);
    return p;
}

bool has_lane(place p, uint lane)
{
    return p.exists && (WIDTH == 1 || p.at[0] + lane < EXTENT(0));
}

// Each of these ends in the size of an element. BIND declares `name[]`, and for short elements a
// view of four at a time. GET and PUT move one element's bits; GET4 and PUT4 move four, each in a
// word of its own.
#define BIND_1(index, access, name) VIEW(index, access, uint8_t, name); VIEW(index, access, uint, name##_4)
#define BIND_2(index, access, name) VIEW(index, access, uint16_t, name); VIEW(index, access, uvec2, name##_4)
#define BIND_4(index, access, name) VIEW(index, access, uint, name); VIEW(index, access, uvec4, name##_4)
#define BIND_8(index, access, name) VIEW(index, access, uvec2, name)
#define BIND_16(index, access, name) VIEW(index, access, uvec4, name)

#define GET_1(name, at) uvec4(uint(name[at]))
#define GET_2 GET_1
#define GET_4 GET_1
#define GET_8(name, at) name[at].xyxy
#define GET_16(name, at) name[at]

#define PUT_1(name, at, bits) name[at] = uint8_t(bits.x)
#define PUT_2(name, at, bits) name[at] = uint16_t(bits.x)
#define PUT_4(name, at, bits) name[at] = bits.x
#define PUT_8(name, at, bits) name[at] = bits.xy
#define PUT_16(name, at, bits) name[at] = bits

uvec4 split_pairs(uvec2 pairs)
{
    return uvec4(pairs.x & 0xffffu, pairs.x >> 16, pairs.y & 0xffffu, pairs.y >> 16);
}

#define GET4_1(name, at) (uvec4(name##_4[(at) / 4]) >> uvec4(0, 8, 16, 24) & 0xffu)
#define GET4_2(name, at) split_pairs(name##_4[(at) / 4])
#define GET4_4(name, at) name##_4[(at) / 4]

#define PUT4_1(name, at, bits) name##_4[(at) / 4] = bits.x | bits.y << 8 | bits.z << 16 | bits.w << 24
#define PUT4_2(name, at, bits) name##_4[(at) / 4] = bits.xz | bits.yw << 16
#define PUT4_4(name, at, bits) name##_4[(at) / 4] = bits

// A thread holds f16 elements as f32, because the hardware converts two of them at once.
#define GET_f16(name, at) f32_bits(f16_to_float(uint(name[at])))
#define PUT_f16(name, at, bits) name[at] = uint16_t(float_to_f16(f32_of(bits)))
#define GET4_f16(name, at) widen_pairs(name##_4[(at) / 4])
#define PUT4_f16(name, at, bits) name##_4[(at) / 4] = narrow_pairs(uintBitsToFloat(bits))

uvec4 widen_pairs(uvec2 pairs)
{
    return floatBitsToUint(vec4(unpackHalf2x16(pairs.x), unpackHalf2x16(pairs.y)));
}

uvec2 narrow_pairs(vec4 v)
{
    return uvec2(floats_to_f16(v.xy), floats_to_f16(v.zw));
}

// There is a LOAD and a STORE for each run_access in form.h. They move the run `p` between the
// array `name` and a thread's `bits`. It starts at element `at`, and its elements are `step` apart.
// If `whole` is true, all of them exist.
#define EACH_LANE [[unroll]] for (uint lane = 0; lane < 4; lane++) if (whole || has_lane(p, lane))

#define LOAD_ONE(bits, name, size, at, step) bits = whole || p.exists ? GET_##size(name, at) : uvec4(0)
#define LOAD_FOUR(bits, name, size, at, step) \
    bits = uvec4(0);                          \
    EACH_LANE bits[lane] = GET_##size(name, at + lane * step).x
#define LOAD_VECTOR(bits, name, size, at, step) \
    if (whole) bits = GET4_##size(name, at); else { LOAD_FOUR(bits, name, size, at, step); }

#define STORE_ONE(bits, name, size, at, step) if (whole || p.exists) PUT_##size(name, at, bits)
#define STORE_FOUR(bits, name, size, at, step) EACH_LANE PUT_##size(name, at + lane * step, uvec4(bits[lane]))
#define STORE_VECTOR(bits, name, size, at, step) \
    if (whole) PUT4_##size(name, at, bits); else STORE_FOUR(bits, name, size, at, step)
