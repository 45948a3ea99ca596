/* Every way to give a shader's source. */
#include "tests/runtime/shader/shaders.h"
#include "tests/support/folder.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <uchar.h>
#include <unistd.h>

#define SIZED_BY(size) "layout(local_size_x = " size ") in;\nvoid main() {}\n"
#define EMPTY_MODULE ASSEMBLY_HEAD ASSEMBLY_TYPES ASSEMBLY_FUNCTION("main", "")

static void expect_words(const shader *code, const void *words, size_t size)
{
    ck_assert_uint_eq(code->word_count * sizeof(uint32_t), size);
    ck_assert(memcmp(code->words, words, size) == 0);
}

TEST(spirv_is_read_in_either_byte_order_at_any_address_whatever_the_suffix)
{
    enter_folder();
    const millrace_kernel_desc *plain = assemble(EMPTY_MODULE);
    size_t size = plain->spirv_size;
    for (size_t swap = 0; swap <= 3; swap += 3) {
        _Alignas(uint32_t) unsigned char bytes[512];
        for (size_t i = 0; i < size; i++)
            bytes[1 + i] = ((const unsigned char *)plain->spirv)[i ^ swap];
        expect_words(build(KERNEL(.spirv = bytes + 1, .spirv_size = size)), plain->spirv, size);
        write_bytes("kernel.comp", bytes + 1, size);
        expect_words(build(KERNEL(.file = "kernel.comp")), plain->spirv, size);
    }
}
END_TEST

TEST(hints_for_tools_do_not_reach_the_driver)
{
    const millrace_kernel_desc *plain =
        assemble(ASSEMBLY_HEAD "OpSource Unknown 1 " ASSEMBLY_TYPES ASSEMBLY_FUNCTION("main", ""));
    const shader *hinted = build(assemble(
        "OpExtension \"SPV_GOOGLE_user_type\" " ASSEMBLY_HEAD "OpSource !11 1 "
        "OpDecorateString %main UserTypeGOOGLE \"x\" " ASSEMBLY_TYPES ASSEMBLY_FUNCTION("main",
                                                                                        "")));
    expect_words(hinted, plain->spirv, plain->spirv_size);
}
END_TEST

TEST(how_an_editor_saved_a_file_makes_no_difference)
{
#define SAVED(end)                                                  \
    "#version 460" end "#define SIZE \\" end "  (__LINE__ + 1)" end \
    "#include \"\u00e9\u20ac\U0001F30A.glsl\"" end                  \
    "layout(local_size_x = SIZE, local_size_y = Y) in;" end "void main() {}"
    enter_folder();
    write_text("\u00e9\u20ac\U0001F30A.glsl", "\xEF\xBB\xBF#define Y \\\r\n3");
    write_text("clean.glsl", SAVED("\n") "\n");
    const shader *clean = build(KERNEL(.file = "clean.glsl"));
    ck_assert_uint_eq(clean->reflection.group_size[0], 6);
    ck_assert_uint_eq(clean->reflection.group_size[1], 3);

    write_text("0", "\xEF\xBB\xBF" SAVED("\r\n"));
    write_text("1", SAVED("\r"));
    char16_t wide[] = u"\uFEFF" SAVED("\r\n");
    write_bytes("2", wide, sizeof wide - 2);
    write_bytes("3", wide + 1, sizeof wide - 4);
    for (size_t i = 0; i < COUNT_OF(wide); i++)
        wide[i] = __builtin_bswap16(wide[i]);
    write_bytes("4", wide, sizeof wide - 2);
    write_bytes("5", wide + 1, sizeof wide - 4);
    char32_t wider[] = U"\uFEFF" SAVED("\r\n");
    write_bytes("6", wider, sizeof wider - 4);
    for (size_t i = 0; i < COUNT_OF(wider); i++)
        wider[i] = __builtin_bswap32(wider[i]);
    write_bytes("7", wider, sizeof wider - 4);
    write_text("8", "\uFEFF\uFEFF" SAVED("\r\n") " // Latin-1: caf\xE9\r\n\x1A");
    const char16_t half_a_pair[] = u"" SAVED("\n") u" // \xD83C.";
    write_bytes("9", half_a_pair, sizeof half_a_pair - 2);
    for (char name[] = "0"; name[0] <= '9'; name[0]++)
        expect_words(build(KERNEL(.file = name)), clean->words, clean->word_count * 4);
}
END_TEST

TEST(a_file_of_utf16_with_half_a_unit_at_its_end_is_refused_with_the_place)
{
    enter_folder();
    write_bytes("odd.glsl", "/\0/\0\n", 5);
    FAILS(try_build(KERNEL(.file = "odd.glsl")), MILLRACE_ERROR_COMPILE,
          "starts as UTF-16LE but is not valid at byte 4");
}
END_TEST

TEST(includes_come_from_the_own_folder_and_then_the_include_folders_in_order)
{
    enter_folder();
    write_text("a/main.glsl", VERSION
               "#include \"x.h\"\n#include <y.h>\n#include \"x.h\"\n" SIZED_BY("X + Y + Z"));
    write_text("a/x.h", "#define X 1\n");
    write_text("b/x.h", "#define X 2\n");
    write_text("b/y.h", "#define Y 10\n#include \"z.h\"\n");
    write_text("c/y.h", "#define Y 20\n");
    write_text("a/z.h", "#define Z 200\n");
    write_text("b/z.h", "#define Z 100\n");
    const millrace_reflection *found =
        &build(KERNEL(.file = "a/main.glsl", FOLDERS("b/", "c")))->reflection;
    ck_assert_uint_eq(found->group_size[0], 111);
    ck_assert_str_eq(joined(found->files, found->file_count), "a/main.glsl a/x.h b/y.h b/z.h");

    const char *text = VERSION "#include \"x.h\"\n" SIZED_BY("X");
    found = &build(KERNEL(.glsl = text, .file = "b/unsaved.comp"))->reflection;
    ck_assert_uint_eq(found->group_size[0], 2);
    ck_assert_str_eq(joined(found->files, found->file_count), "b/x.h");
    FAILS(try_build(KERNEL(.glsl = text, FOLDERS("c"))), MILLRACE_ERROR_COMPILE,
          "x.h is not in the include folders (c)");
}
END_TEST

TEST(an_include_cycle_is_an_error_unless_a_guard_ends_it)
{
    enter_folder();
    const millrace_kernel_desc *desc =
        KERNEL(.glsl = VERSION "#include \"x.h\"\n" SIZED_BY("1"), FOLDERS("a"));
    write_text("a/x.h", "#include \"../a/x.h\"\n#include \"x.h\"\n");
    FAILS(try_build(desc), MILLRACE_ERROR_COMPILE, "x.h includes itself in a cycle");
    write_text("a/x.h", "#ifndef X\n#define X\n#include \"x.h\"\n#endif\n");
    OK(try_build(desc));
}
END_TEST

static millrace_status include_chain(int depth, int repeats)
{
    for (int level = 1; level <= depth; level++) {
        char name[32];
        char text[128] = "";
        snprintf(name, sizeof name, "a/%d", level);
        for (int i = 0; level < depth && i < repeats; i++)
            text_append(text, sizeof text, "#include \"%d\"\n", level + 1);
        write_text(name, text);
    }
    return try_build(KERNEL(.glsl = VERSION "#include \"1\"\n" SIZED_BY("1"), FOLDERS("a")));
}

TEST(includes_past_the_limits_are_errors)
{
    enter_folder();
    OK(include_chain(64, 1));
    FAILS(include_chain(65, 1), MILLRACE_ERROR_COMPILE, "nested more than 64 deep");
    FAILS(include_chain(40, 2), MILLRACE_ERROR_COMPILE, "more than 4096 includes");
    ck_assert_int_eq(truncate("a/1", (32 << 20) - 1), 0);
    FAILS(try_build(KERNEL(.glsl = VERSION "#include \"1\"\n", FOLDERS("a"))),
          MILLRACE_ERROR_COMPILE, "with its includes the text is larger than 32 MiB");
    ck_assert_int_eq(truncate("a/1", (32 << 20) + 1), 0);
    FAILS(try_build(KERNEL(.file = "a/1")), MILLRACE_ERROR_COMPILE, "a/1 is larger than 32 MiB");
}
END_TEST

TEST(a_compile_error_gives_file_line_and_text)
{
    enter_folder();
    write_text("a/bad.h", "\r\n\r\nint f() { return nothing; }\r\n");
    FAILS(try_build(KERNEL(.glsl = VERSION "#include \"bad.h\"\n", FOLDERS("a"))),
          MILLRACE_ERROR_COMPILE, "a/bad.h:3: error: 'nothing' : undeclared identifier");
    FAILS(try_build(KERNEL(.glsl = VERSION "\nvoid main() { oops; }", .file = "blur.comp",
                           DEFINES({"A", "1"}, {"B", "2"}))),
          MILLRACE_ERROR_COMPILE, "blur.comp:3: error: 'oops'");
}
END_TEST

TEST(defines_may_be_empty_or_take_parameters)
{
    const char *text = VERSION "#ifdef ON\n" SIZED_BY("ON TIMES(N, 3)") "#endif\n";
    const shader *code = build(
        KERNEL(.glsl = text, DEFINES({"ON", NULL}, {"N", "7"}, {"TIMES(a, b)", "((a) * (b))"})));
    ck_assert_uint_eq(code->reflection.group_size[0], 21);

    static const millrace_define bad[] = {{"A B", ""}, {"1A", ""},         {"F(a", ""}, {"", ""},
                                          {NULL, ""},  {"A", "1\n#error"}, {"A", "1\\"}};
    for (size_t i = 0; i < COUNT_OF(bad); i++)
        FAILS(try_build(KERNEL(.glsl = text, DEFINES(bad[i]))), MILLRACE_ERROR_INVALID_ARGUMENT,
              "define ");
}
END_TEST

TEST(a_define_may_hold_a_literal_that_needs_an_extension)
{
    const shader *code =
        build(KERNEL(.glsl = VERSION ALL_TYPES SIZED_BY("int(BIG >> 32) + int(HALF)"),
                     DEFINES({"BIG", "0x500000000ul"}, {"HALF", "2.0hf"})));
    ck_assert_uint_eq(code->reflection.group_size[0], 7);
}
END_TEST

TEST(a_description_that_cannot_be_meant_is_refused)
{
    const millrace_status invalid = MILLRACE_ERROR_INVALID_ARGUMENT;
    enter_folder();
    FAILS(try_build(KERNEL()), invalid, "no source");
    FAILS(try_build(KERNEL(.glsl = "", .spirv = "")), invalid, "give one");
    FAILS(try_build(KERNEL(.file = "missing")), invalid, "cannot open missing");
    FAILS(try_build(KERNEL(.file = "a")), invalid, "cannot read a");
    FAILS(try_build(KERNEL(.glsl = "", .define_count = 1)), invalid, "`defines` is NULL");
    FAILS(try_build(KERNEL(.glsl = "", .constant_count = 1)), invalid, "`constants` is NULL");
    FAILS(try_build(KERNEL(.glsl = "", .include_folder_count = 1)), invalid, "folder 0 is NULL");
    FAILS(try_build(KERNEL(.spirv = VERSION, .spirv_size = 12)), MILLRACE_ERROR_COMPILE, "magic");
    write_bytes("picture", "\x89PNG\0\0", 6);
    FAILS(try_build(KERNEL(.file = "picture")), MILLRACE_ERROR_COMPILE, "neither SPIR-V nor text");
    const millrace_kernel_desc *module = assemble(EMPTY_MODULE);
    FAILS(try_build(KERNEL(.spirv = module->spirv, .spirv_size = module->spirv_size,
                           DEFINES({"A", "1"}))),
          invalid, "defines cannot change SPIR-V");
}
END_TEST

TEST(the_public_call_names_the_kernel_and_its_result_is_counted)
{
    const millrace_reflection *found;
    FAILS(millrace_reflect(NULL, &found), MILLRACE_ERROR_INVALID_ARGUMENT, "`desc` is NULL");
    FAILS(millrace_reflect(KERNEL(), NULL), MILLRACE_ERROR_INVALID_ARGUMENT,
          "`reflection` is NULL");
    FAILS(millrace_reflect(KERNEL(.label = "blur"), &found), MILLRACE_ERROR_INVALID_ARGUMENT,
          "kernel \"blur\": there is no source");
    millrace_reflection_free(found);

    millrace_kernel_desc *desc = assemble(EMPTY_MODULE);
    OK(millrace_reflect(desc, &found));
    memset((void *)desc->spirv, 0, desc->spirv_size);
    shader_retain((const shader *)found);
    millrace_reflection_free(found);
    ck_assert_str_eq(found->entry, "main");
    millrace_reflection_free(found);
}
END_TEST

#ifdef MILLRACE_NO_GLSL

TEST(glsl_is_unsupported_without_the_compiler)
{
    const millrace_reflection *found;
    FAILS(millrace_reflect(KERNEL(.glsl = VERSION), &found), MILLRACE_ERROR_UNSUPPORTED, "glslc");
}
END_TEST

#else

/* Replaces the size that it is given with the one that reflection finds. The runner has not
 * prepared the compiler for this version, so the threads also race to do that. */
static void *compile_with_size(void *size)
{
    char text[16];
    snprintf(text, sizeof text, "%u + 100", *(uint32_t *)size);
    const millrace_reflection *found;
    if (millrace_reflect(KERNEL(.glsl = "#version 460\n" SIZED_BY("N"), DEFINES({"N", text})),
                         &found) == MILLRACE_OK)
        *(uint32_t *)size = found->group_size[0];
    millrace_reflection_free(found);
    return NULL;
}

TEST(threads_may_compile_at_once)
{
    pthread_t threads[8];
    uint32_t sizes[COUNT_OF(threads)];
    for (uint32_t i = 0; i < COUNT_OF(threads); i++) {
        sizes[i] = i;
        ck_assert_int_eq(pthread_create(&threads[i], NULL, compile_with_size, &sizes[i]), 0);
    }
    for (uint32_t i = 0; i < COUNT_OF(threads); i++) {
        pthread_join(threads[i], NULL);
        ck_assert_uint_eq(sizes[i], i + 100);
    }
}
END_TEST

#endif
