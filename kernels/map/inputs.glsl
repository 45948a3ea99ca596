// Reads the inputs of a map's kernel. There is a READ_ macro for each map_reading in source.h,
// which also describes the push constants.
//
// The macros are used in the generated compute_vec4(). Each gives an input's values for the four
// output elements whose indices are in `at`. If `whole` is true, those are one aligned vec4.
layout(push_constant) uniform Push {
    uint words[WORD_COUNT];
};

#define INPUT(index, name) ARRAY(index, readonly, name); VIEW(index, readonly, NUMBER, name##wide)

// Maps four indices of the output to those of an input that has only the axes in the mask `axes`.
uvec4 broadcast(uvec4 at, uint axes)
{
    uvec4 place = uvec4(0);
    uint stride = 1;
    [[unroll]] for (int axis = 0; axis < RANK; axis++) {
        uint extent = words[2 + axis];
        uvec4 outer = axis == RANK - 1 ? uvec4(0) : at / extent;
        if ((axes >> axis & 1) != 0) {
            place += (at - outer * extent) * stride;
            stride *= extent;
        }
        at = outer;
    }
    return place;
}

#define PICK(name, places)                                      \
    NUMBER4(decode(name[(places).x]), decode(name[(places).y]), \
            decode(name[(places).z]), decode(name[(places).w]))

#define READ_NUMBER(name, word, axes) NUMBER4(number_of(words[word], words[word + 1]))
#define READ_SINGLE(name, word, axes) NUMBER4(decode(name[words[word]]))
#define READ_SINGLE_WIDE(name, word, axes) NUMBER4(name##wide[words[word]])
#define READ_FULL(name, word, axes) PICK(name, words[word] + at)
#define READ_FULL_ALIGNED(name, word, axes) \
    (whole ? decode4(name##4[(words[word] + at.x) / 4]) : PICK(name, words[word] + at))
#define READ_BROADCAST(name, word, axes) PICK(name, words[word] + broadcast(at, axes))
// The host chooses these two only if every vec4 is whole and lies within one row.
#define READ_BROADCAST_ALIGNED(name, word, axes) \
    decode4(name##4[(words[word] + broadcast(at, axes).x) / 4])
#define READ_BROADCAST_REPEATED(name, word, axes) \
    NUMBER4(decode(name[words[word] + broadcast(at, axes).x]))
