/* A description of CUDA code is checked against the code, which needs no device. */
#include "runtime/cuda/elf.h"
#include "tests/support/test.h"

#define PTX(text) ".version 8.0\n.target sm_90\n.address_size 64\n" text
#define CUDA(...) MILLRACE_DESC(millrace_cuda_desc, __VA_ARGS__)
#define VALUE(type, length)                                        \
    {                                                              \
        .is_value = 1, .dtype = MILLRACE_##type, .count = (length) \
    }
#define PARAMETERS(...)                                     \
    .parameters = (millrace_cuda_parameter[]){__VA_ARGS__}, \
    .parameter_count = COUNT_OF(((millrace_cuda_parameter[]){__VA_ARGS__}))
#define POINTER     \
    {               \
        .name = "p" \
    }

static const millrace_reflection *found;

static millrace_status reflect_twins(const char *glsl, const millrace_cuda_desc *cuda)
{
    millrace_reflection_free(found);
    return millrace_reflect(MILLRACE_DESC(millrace_kernel_desc, .glsl = glsl, .cuda = cuda),
                            &found);
}

static millrace_status reflect(const millrace_cuda_desc *cuda)
{
    return reflect_twins(NULL, cuda);
}

#define INVALID(cuda, text) FAILS(reflect(cuda), MILLRACE_ERROR_INVALID_ARGUMENT, text)
#define TOO_LARGE(cuda, text) FAILS(reflect(cuda), MILLRACE_ERROR_OUT_OF_RANGE, text)
#define DAMAGED(cuda, text) FAILS(reflect(cuda), MILLRACE_ERROR_COMPILE, text)

static const char pair[] = PTX(".entry pair(.param .u64 p, .param .f32 v) {}");

/* ---- PTX ------------------------------------------------------------------------------------ */

TEST(reflection_shows_pointers_as_buffers_and_values_as_a_c_struct)
{
    struct mirror {
        int16_t small;
        double wide;
        uint32_t words[3];
    };
    OK(reflect(CUDA(.code = PTX(".entry go(.param .s16 a, .param .u64 x, .param .f64 b,\n"
                                ".param .u64 s, .param .align 4 .b8 c[0xc], .param .b64 y) {}"),
                    PARAMETERS(VALUE(I16, 0), {"x", .access = MILLRACE_ACCESS_READ}, VALUE(F64, 0),
                               {.is_null = 1}, {"words", 1, .dtype = MILLRACE_U32, .count = 3},
                               {.name = "y"}),
                    .block_size = {8, 4}, .shared_size = 100)));
    ck_assert_str_eq(found->entry, "go");
    ck_assert_str_eq(found->cuda->entry, "go");
    ck_assert_str_eq(found->features[0], "cudaKernels");
    ck_assert_mem_eq(found->group_size, ((uint32_t[]){8, 4, 1}), sizeof found->group_size);
    ck_assert_uint_eq(found->shared_size, 100);
    ck_assert_uint_eq(found->arg_count, 2);
    ck_assert_uint_eq(found->resources[0]->access, MILLRACE_ACCESS_READ);
    ck_assert_str_eq(found->resources[1]->name, "y");
    ck_assert_uint_eq(found->resources[1]->access, MILLRACE_ACCESS_READ | MILLRACE_ACCESS_WRITE);
    ck_assert_uint_eq(found->push->members[1]->offset, offsetof(struct mirror, wide));
    ck_assert_str_eq(found->push->members[2]->name, "words");
    ck_assert_uint_eq(found->push->members[2]->type->count, 3);
    ck_assert_uint_eq(found->push_size, offsetof(struct mirror, words) + sizeof(uint32_t[3]));
}
END_TEST

TEST(reflection_shows_a_bool_value_as_a_byte_and_complex_values_as_their_parts)
{
    OK(reflect(CUDA(.code = PTX(".entry go(.param .u8 a, .param .align 16 .b8 b[16],\n"
                                ".param .align 8 .b8 c[24]) {}"),
                    PARAMETERS(VALUE(BOOL, 0), VALUE(C128, 0), VALUE(C64, 3)), .block_size = {1})));
    const millrace_member *const *values = found->push->members;
    ck_assert_uint_eq(values[0]->type->dtype, MILLRACE_U8);
    ck_assert(values[1]->offset == 16 && values[1]->type->count == 2);
    ck_assert_uint_eq(values[1]->type->element->dtype, MILLRACE_F64);
    ck_assert(values[2]->offset == 32 && values[2]->type->count == 6);
    ck_assert_uint_eq(values[2]->type->element->dtype, MILLRACE_F32);
}
END_TEST

TEST(a_wrong_entry_is_refused_with_the_list_of_entries)
{
    static const char two[] = PTX(".file 1 \".entry in_a_string() {}\"\n"
                                  ".extern .entry declared(); /* .entry gone() {} */\n"
                                  ".entry one() .pragma \"nounroll\"; { { ret; } }\n"
                                  ".func helper() {} .visible .entry two {}");
    OK(reflect(CUDA(.code = two, .entry = "two", .block_size = {1})));
    INVALID(CUDA(.code = two, .entry = "helper", .block_size = {1}),
            "no entry \"helper\"; it has \"one\", \"two\"");
    INVALID(CUDA(.code = two, .block_size = {1}), "name one: \"one\", \"two\"");
    DAMAGED(CUDA(.code = PTX(".func helper() {}"), .block_size = {1}), "has no entry");
}
END_TEST

TEST(parameters_that_differ_from_the_codes_are_refused)
{
#define PAIR(...) CUDA(.code = pair, PARAMETERS(__VA_ARGS__), .block_size = {1})
    OK(reflect(PAIR(POINTER, VALUE(F16, 2))));
    INVALID(PAIR(POINTER), "has 2 parameters (of 8, 4 bytes), but the description has 1");
    INVALID(PAIR(POINTER, VALUE(F32, 0), POINTER), "but the description has 3");
    INVALID(PAIR(POINTER, POINTER), "1 (\"p\") is described as a pointer of 8 bytes, but has 4");
    INVALID(PAIR(POINTER, VALUE(U32, 0x40000001)), "a value of 4294967300 bytes, but has 4");
    INVALID(PAIR(POINTER, {"p", .is_value = 1}), "1 (\"p\") has the same name as parameter 0");
    INVALID(PAIR(POINTER, {.dtype = MILLRACE_U32}), "`is_value` is not set");
    INVALID(PAIR(POINTER, {.is_value = 1, .dtype = 99}), "no millrace_dtype");
    INVALID(PAIR(POINTER, {.is_value = 1, .is_null = 1}), "only a pointer");
    FAILS(reflect(PAIR({.access = 4}, VALUE(F32, 0))), MILLRACE_ERROR_UNSUPPORTED,
          "unknown access");
    INVALID(CUDA(.code = pair, .parameter_count = 2), "`parameters` is NULL");
    OK(reflect(CUDA(.code = PTX(".entry e(.param .b8 a[4096]) {}"), PARAMETERS(VALUE(U8, 4096)),
                    .block_size = {1})));
    TOO_LARGE(CUDA(.code = PTX(".entry e(.param .u8 a, .param .align 16 .b8 b[4090]) {}"),
                   PARAMETERS(VALUE(U8, 0), VALUE(U8, 4090)), .block_size = {1}),
              "4106 bytes of parameters; the most is 4096");
}
END_TEST

TEST(a_block_that_the_entry_cannot_run_is_refused)
{
#define BLOCK(bounds, ...) \
    CUDA(.code = PTX(".entry e() " bounds " {}"), .block_size = {__VA_ARGS__})
    OK(reflect(BLOCK("", 4, 4, 64)));
    INVALID(BLOCK("", 0), "block size is 0");
    TOO_LARGE(BLOCK("", 33, 32), "33 x 32 x 1; CUDA allows 1024");
    TOO_LARGE(BLOCK("", 1, 1, 65), "64 in z");
    TOO_LARGE(BLOCK("", 65536, 65536), "CUDA allows 1024");
    OK(reflect(BLOCK(".reqntid 16, 2", 16, 2)));
    INVALID(BLOCK(".reqntid 16, 2", 32), "requires 16 x 2 x 1");
    OK(reflect(BLOCK(".maxntid 16, 2", 32)));
    INVALID(BLOCK(".maxntid 16, 2", 33), "allows 32");
    FAILS(reflect(BLOCK(".reqnctapercluster 2", 1)), MILLRACE_ERROR_UNSUPPORTED, "needs clusters");
    OK(reflect(BLOCK(".maxnreg 168", 384)));
    TOO_LARGE(BLOCK(".maxnreg 169", 384), "384 threads of 169 registers");
}
END_TEST

TEST(static_shared_memory_is_what_the_entry_can_reach)
{
    static const char code[] = PTX(
        ".extern .shared .align 16 .b8 dynamic[];\n"
        ".shared .v4 .f32 used[2][3], unused[1000];\n"
        ".func inner() { .shared .u16 own[8]; mov.u32 r, used; call inner; }\n"
        ".func outer() { call inner, (); }\n"
        ".entry other() { .shared .b8 big[5000]; }\n"
        ".entry e() { .shared .align 4 .b8 tile[400]; ld.shared.u32 r, [dynamic]; call outer; }");
    OK(reflect(CUDA(.code = code, .entry = "e", .block_size = {1}, .shared_size = 7)));
    ck_assert_uint_eq(found->shared_size, 2 * 3 * 16 + 16 + 400 + 7);
}
END_TEST

TEST(an_instruction_does_not_reach_the_symbol_that_is_named_like_it)
{
    static const char code[] = PTX(".shared .b8 max[100];\n"
                                   ".entry ret() { .shared .b8 tile[5000]; }\n"
                                   ".entry e() { max.f32 a, b, c; ret; }");
    OK(reflect(CUDA(.code = code, .entry = "e", .block_size = {1})));
    ck_assert_uint_eq(found->shared_size, 0);
}
END_TEST

TEST(ptx_is_read_as_editors_and_shells_save_it)
{
#define SAVED(line_end)                                      \
    "// made by nvcc" line_end ".version 8.0 .target sm_90 " \
    ".address_size 64 .entry e() {}" line_end
    static const char marked[] = "\xEF\xBB\xBF" SAVED("\r");
    static const uint16_t wide[] = u"\uFEFF" SAVED("\r\n");
    OK(reflect(CUDA(.code = marked, .code_size = sizeof marked, .block_size = {1})));
    ck_assert_str_eq(found->cuda->code, SAVED("\n"));
    OK(reflect(CUDA(.code = wide, .code_size = sizeof wide - sizeof *wide, .block_size = {1})));
    ck_assert_str_eq(found->cuda->code, SAVED("\n"));
    ck_assert_uint_eq(found->cuda->code_size, strlen(SAVED("\n")));
}
END_TEST

TEST(text_that_is_not_whole_ptx_is_refused)
{
    INVALID(CUDA(.block_size = {1}), "`code` is NULL");
    DAMAGED(CUDA(.code = "__global__ void go() {}"), "`nvcc -ptx`");
    DAMAGED(CUDA(.code = "\0\0\0\0", .code_size = 4), "neither a cubin nor text");
    DAMAGED(CUDA(.code = ".version 8.0 .address_size 64 .entry e() {}"), ".target");
    DAMAGED(CUDA(.code = ".version 8.0 .target sm_90 .entry e() {}"), ".address_size 64");
    DAMAGED(CUDA(.code = PTX("\n.entry e() { {}")), "line 5 of the PTX: the text ends inside");
    DAMAGED(CUDA(.code = PTX(".entry e(.param .texref t) {}")), "line 4 of the PTX: expected a");
    DAMAGED(CUDA(.code = PTX(".entry e(.param .u8 a .param .u8 b) {}")), "expected , or )");
    for (size_t size = 1; size < strlen(pair); size++)
        DAMAGED(CUDA(.code = pair, .code_size = size), NULL);
}
END_TEST

TEST(twins_must_take_the_same_launches)
{
#define SHADER(declarations, body) "#version 450\n" declarations "\nvoid main() { " body " }"
#define BUFFER "layout(binding = 0) buffer B { float x; };"
#define PUSH(members) "layout(push_constant) uniform P { float " members "; };"
    const millrace_cuda_desc *cuda = PAIR(POINTER, VALUE(F32, 0));
    OK(reflect_twins(SHADER(BUFFER PUSH("a"), "x = a;"), cuda));
    ck_assert_str_eq(found->entry, "main");
    ck_assert_str_eq(found->cuda->entry, "pair");
    ck_assert_uint_eq(found->feature_count, 0);
    FAILS(reflect_twins(SHADER(BUFFER PUSH("a, b"), "x = a;"), cuda),
          MILLRACE_ERROR_INVALID_ARGUMENT, "8 bytes of push values, but its CUDA twin has 4");
    FAILS(reflect_twins(SHADER("", ""), cuda), MILLRACE_ERROR_INVALID_ARGUMENT,
          "takes 0 arguments, but its CUDA twin takes 1");
    FAILS(reflect_twins(SHADER("layout(binding = 0) uniform sampler2D s;", ""), cuda),
          MILLRACE_ERROR_INVALID_ARGUMENT, "is no plain buffer");
    FAILS(millrace_reflect(MILLRACE_DESC(millrace_kernel_desc, .entry = "pair", .cuda = cuda),
                           &found),
          MILLRACE_ERROR_INVALID_ARGUMENT, "are for a shader");
}
END_TEST

TEST(twins_may_not_have_one_name_in_two_places)
{
#define FOUR(a, b, c, d)                                                                         \
    CUDA(.code = PTX(".entry e(.param .u64 a, .param .u64 b, .param .f32 c, .param .f32 d) {}"), \
         PARAMETERS({.name = (a)}, {.name = (b)}, {c, .is_value = 1}, {d, .is_value = 1}),       \
         .block_size = {1})
    static const char glsl[] =
        SHADER(BUFFER "layout(binding = 1) buffer C { float y; };" PUSH("a, b"), "x = y = a;");
    OK(reflect_twins(glsl, FOUR("x", "out", NULL, "b")));
    FAILS(reflect_twins(glsl, FOUR("y", "x", "a", "b")), MILLRACE_ERROR_INVALID_ARGUMENT,
          "\"y\" is the shader's argument 1, but its CUDA twin's argument 0");
    FAILS(reflect_twins(glsl, FOUR("x", "y", "b", "a")), MILLRACE_ERROR_INVALID_ARGUMENT,
          "\"b\" is at byte 4 of the shader's push values, but at byte 0 of its CUDA twin's");
}
END_TEST

/* ---- Cubins. tests/tools/test_cuda.py reads real ones, where there is an nvcc. -------------- */

enum {
    ELFDATA2LSB = 1,
    ET_REL = 1,
    EM_X86_64 = 62,
    SHT_SYMTAB = 2,
    SHT_STRTAB = 3,
    SHT_LOPROC = 0x70000000
};

#define NAMES "\0.symtab\0.nv.info\0.nv.info.go\0.nv.shared.go"

/* For sm_90: go(pointer, 4 bytes), of 100 registers, at most 1,000 threads and 400 shared bytes. */
typedef struct small_cubin {
    elf_header header;
    char names[48];
    elf_symbol symbols[2];
    uint32_t info[3], own_info[13];
    elf_section sections[6];
} small_cubin;

static small_cubin make_cubin(void)
{
#define SECTION(name, type, member)                             \
    {                                                           \
        name, type, .sh_offset = offsetof(small_cubin, member), \
                    sizeof(((small_cubin *)0)->member), 1       \
    }
    return (small_cubin){{{0x7f, 'E', 'L', 'F', ELFCLASS64, ELFDATA2LSB, [EI_ABIVERSION] = 8},
                          ET_EXEC,
                          EM_CUDA,
                          .e_shoff = offsetof(small_cubin, sections),
                          .e_flags = 90 << 8,
                          .e_shentsize = sizeof(elf_section),
                          .e_shnum = 6,
                          .e_shstrndx = 1},
                         NAMES,
                         {{0}, {.st_name = sizeof NAMES - 3, STT_FUNC, 0x10}},
                         {0x00082f04, 1, 100},
                         {0x000c1704, 0, 0x00080001, 0x0011f000, 0x000c1704, 0, 0, 0x0021f000,
                          0x00ff1b03, 0x000c0504, 1000, 1, 1},
                         {{0},
                          SECTION(0, SHT_STRTAB, names),
                          SECTION(1, SHT_SYMTAB, symbols),
                          SECTION(9, SHT_LOPROC, info),
                          SECTION(18, SHT_LOPROC, own_info),
                          {30, SHT_NOBITS, .sh_size = 1024 + 400}}};
}

#define CUBIN(...) CUDA(.code = &cubin, .code_size = sizeof cubin, __VA_ARGS__)
#define FITTING PARAMETERS(POINTER, VALUE(U32, 0))

TEST(a_cubin_is_checked_as_ptx_is)
{
    small_cubin cubin = make_cubin();
    OK(reflect(CUBIN(FITTING, .block_size = {512})));
    ck_assert_str_eq(found->entry, "go");
    ck_assert_uint_eq(found->shared_size, 400);
    INVALID(CUBIN(.entry = "stop"), "no entry \"stop\"; it has \"go\"");
    INVALID(CUBIN(PARAMETERS(POINTER)), "2 parameters (of 8, 4 bytes)");
    INVALID(CUBIN(FITTING, .block_size = {1001}), "allows 1000");
    TOO_LARGE(CUBIN(FITTING, .block_size = {513}), "513 threads of 100 registers");
    INVALID(CUDA(.code = &cubin), "needs its `code_size`");
    cubin.header.e_type = ET_REL;
    DAMAGED(CUBIN(FITTING), "is not linked");
    cubin.header.e_machine = EM_X86_64;
    DAMAGED(CUBIN(FITTING), "not for a GPU");
}
END_TEST

TEST(a_cubin_that_is_cut_short_is_refused_and_no_changed_byte_crashes_the_reader)
{
    small_cubin cubin = make_cubin();
    for (size_t size = strlen(ELF_MAGIC); size < sizeof cubin; size++)
        DAMAGED(CUDA(.code = &cubin, .code_size = size), "cut short");
    size_t refused = 0;
    for (size_t bit = 0; bit < 8 * sizeof cubin; bit++) {
        cubin = make_cubin();
        ((unsigned char *)&cubin)[bit / 8] ^= 1 << bit % 8;
        refused += reflect(CUBIN(FITTING, .block_size = {512})) != MILLRACE_OK;
    }
    ck_assert_uint_gt(refused, 500);
}
END_TEST
