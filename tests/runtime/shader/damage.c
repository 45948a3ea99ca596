/* Damaged and hostile modules end in an error or a sound reflection, never in a crash or a hang. */
#include "tests/runtime/shader/shaders.h"

#include <stdlib.h>

enum {
    MUTANTS_PER_SEED = 5000
};

static const shader *build_specimen(void)
{
    return build(KERNEL(
            .glsl = VERSION ALL_TYPES EXTENSION(EXT_buffer_reference)
                EXTENSION(KHR_shader_subgroup_arithmetic) EXTENSION(
                    EXT_shader_atomic_float) "layout(local_size_x_id = 0) in; layout(constant_id = "
                                             "0) const int N = 8;"
                                             "layout(constant_id = 1) const bool ON = true; "
                                             "layout(constant_id = 2) const float16_t H = 1.0hf;"
                                             "layout(buffer_reference) buffer Node; "
                                             "layout(buffer_reference) buffer Node { Node next; "
                                             "int n; };"
                                             "struct S { vec3 v; mat2x3 m[2]; };"
                                             "layout(push_constant, row_major) uniform P { S s; "
                                             "Node head; int grid[2][2]; } p;"
                                             "layout(binding = 0) buffer A { float a[]; } list[N / "
                                             "4]; layout(binding = 0) buffer B { uint b[]; };"
                                             "layout(set = 1, binding = 1, r32f) uniform image2D "
                                             "picture; layout(binding = 2) uniform sampler2D photo;"
                                             "shared S tile[ON ? gl_WorkGroupSize.yx.y % 5 + 1 : "
                                             "2];"
                                             "float look(sampler2D s) { return textureLod(s, "
                                             "vec2(0), 0).x; }"
                                             "void main() { tile[0].v = p.s.v; for (int i = 0; i < "
                                             "p.head.next.n; i++) b[i] = subgroupAdd(i);"
                                             "atomicAdd(list[p.grid[0][0]].a[0], "
                                             "sqrt(look(photo))); imageStore(picture, ivec2(0), "
                                             "vec4(H)); }"));
}

static bool is_sound_type(const millrace_type *type)
{
    bool is_sound = type->kind <= MILLRACE_TYPE_POINTER && strlen(type->name) < 4096;
    for (size_t i = 0; i < type->member_count; i++) {
        const millrace_member *member = type->members[i];
        is_sound &= strlen(member->name) < 4096 && is_sound_type(member->type) &&
                    member->offset + member->type->size <= type->size;
    }
    return is_sound && (!type->element || is_sound_type(type->element));
}

static bool is_sound(const millrace_reflection *found)
{
    bool sound = found->group_size[0] && found->group_size[1] && found->group_size[2] &&
                 (!found->push || is_sound_type(found->push));
    size_t arg_count = 0;
    for (size_t i = 0; i < found->resource_count; i++) {
        const millrace_resource *resource = found->resources[i];
        sound &= resource->first_arg == arg_count && resource->count > 0 && resource->access <= 3 &&
                 (!resource->type || is_sound_type(resource->type));
        arg_count += resource->count;
    }
    for (size_t i = 1; i < found->constant_count; i++)
        sound &= found->constants[i - 1]->id < found->constants[i]->id;
    return sound && arg_count == found->arg_count;
}

static uint32_t mutate(uint32_t word, const shader *original, unsigned *seed)
{
    static const uint32_t edges[] = {0,        1,          0xFFFF,     0x10000,
                                     0x3FFFFF, 0x7FFFFFFF, 0x80000000, UINT32_MAX};
    uint32_t random = (uint32_t)rand_r(seed);
    switch (rand_r(seed) % 5) {
    case 0:
        return word ^ 1u << random % 32;
    case 1:
        return edges[random % COUNT_OF(edges)];
    case 2: /* another id, or a small literal */
        return word >> 16 ? word : random % original->words[3];
    case 3: /* another opcode */
        return (word & 0xFFFF0000) | random % 400;
    default:
        return original->words[random % original->word_count];
    }
}

TEST_REPEATED(a_mutated_module_is_refused_or_reflected_soundly, 4)
{
    const shader *original = build_specimen();
    size_t size = original->word_count * sizeof(uint32_t);
    uint32_t *words = malloc(size);
    unsigned seed = (unsigned)_i;
    int accepted = 0;
    for (int mutant = 0; mutant < MUTANTS_PER_SEED; mutant++) {
        memcpy(words, original->words, size);
        for (int changes = 1 + mutant % 4; changes > 0; changes--) {
            uint32_t *word = &words[(size_t)rand_r(&seed) % original->word_count];
            *word = mutate(*word, original, &seed);
        }
        const millrace_reflection *found;
        millrace_status status =
            millrace_reflect(KERNEL(.spirv = words, .spirv_size = size), &found);
        /* Damage can also spell a capability, or a second entry point. */
        bool is_right = status == MILLRACE_OK
                            ? is_sound(found)
                            : status == MILLRACE_ERROR_COMPILE ||
                                  status == MILLRACE_ERROR_UNSUPPORTED ||
                                  strstr(millrace_last_error(), "several compute entry points");
        if (!is_right)
            ck_abort_msg("mutant %d gave %s", mutant, millrace_status_name(status));
        accepted += status == MILLRACE_OK;
        millrace_reflection_free(found);
    }
    free(words);
    /* Else the mutants would not be reaching both the last pass and the checks. */
    ck_assert(accepted > MUTANTS_PER_SEED / 10 && accepted < MUTANTS_PER_SEED * 9 / 10);
}
END_TEST

TEST(a_module_cut_short_anywhere_is_refused)
{
    const shader *whole = build_specimen();
    for (size_t size = 0; size < whole->word_count * sizeof(uint32_t); size++)
        FAILS(try_build(KERNEL(.spirv = whole->words, .spirv_size = size)), MILLRACE_ERROR_COMPILE,
              NULL);
}
END_TEST

/* A push block of structs `depth` deep, each with `width` members of the one before. */
static millrace_status try_nested_push_block(int depth, int width)
{
    static char text[1 << 16];
    strcpy(text, ASSEMBLY_HEAD);
    for (int level = 1; level <= depth; level++) {
        for (int i = 0; i < width; i++)
            text_append(text, sizeof text, "OpMemberDecorate %%s%d %d Offset 0 ", level, i);
    }
    text_append(text, sizeof text, "%s %%s0 = OpTypeStruct", ASSEMBLY_TYPES);
    for (int level = 1; level <= depth; level++) {
        text_append(text, sizeof text, " %%s%d = OpTypeStruct", level);
        for (int i = 0; i < width; i++)
            text_append(text, sizeof text, " %%s%d", level - 1);
    }
    text_append(text, sizeof text,
                " %%p = OpTypePointer PushConstant %%s%d %%v = OpVariable %%p PushConstant %s",
                depth, ASSEMBLY_FUNCTION("main", ""));
    return try_build(assemble(text));
}

TEST(types_that_would_overwhelm_a_walk_are_refused)
{
    OK(try_nested_push_block(64, 1));
    FAILS(try_nested_push_block(65, 1), MILLRACE_ERROR_COMPILE, "nested more than 64 deep");
    FAILS(try_nested_push_block(60, 3), MILLRACE_ERROR_COMPILE, "more than 65536 nested members");
}
END_TEST

TEST(damage_is_named)
{
    static const char *const cases[][2] = {
        {"%s = OpTypeStruct %s %p = OpTypePointer PushConstant %s %v = OpVariable %p PushConstant",
         "lacks an offset"},
        {"%n = OpConstant %uint 4000000000 %a = OpTypeArray %uint %n %b = OpTypeArray %a %n",
         "larger than"},
        {"%n = OpUndef %uint %a = OpTypeArray %uint %n", "length is not a constant"},
        {"%v = OpTypeVector %uint 1000000", "not a vector"},
        {"%odd = OpTypeInt 7 0", "not a number"},
        {"OpNop !0x00020014 %uint", "twice"},
        {"OpName %main \"\xC3(\"", "not UTF-8"},
        {"OpNop !0x00030005 %main !0x41414141", "has no end"},
        {"OpNop !0", "claims 0 words"}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        char text[1024] = ASSEMBLY_HEAD ASSEMBLY_TYPES;
        text_append(text, sizeof text, "%s %s", cases[i][0], ASSEMBLY_FUNCTION("main", ""));
        FAILS(try_build(assemble(text)), MILLRACE_ERROR_COMPILE, cases[i][1]);
    }
}
END_TEST
