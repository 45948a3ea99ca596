/* Including the GLSL files that are built into the library. */
#include "runtime/base/files.h"
#include "tests/runtime/shader/shaders.h"
#include "tests/support/folder.h"

#define VALUES(type) "layout(binding = 0) buffer Values { " type " values[]; };\n"
#define CALL(function) "void main() { values[0] = " function "(values[1]); }\n"

TEST(the_math_library_needs_float64_only_where_a_double_function_is_called)
{
    const shader *single = build(KERNEL(.glsl = VERSION "#include <millrace/complex.glsl>\n" VALUES(
                                            "vec2") CALL("millrace_csin")));
    expect_valid(single);
    ck_assert_uint_eq(single->reflection.feature_count, 0);
    ck_assert_uint_eq(single->reflection.file_count, 0);
    const millrace_reflection *wide = reflect_glsl(
        VERSION "#include <millrace/math_f64.glsl>\n" VALUES("double") CALL("millrace_sin"));
    ck_assert_str_eq(joined(wide->features, wide->feature_count), "shaderFloat64");
}
END_TEST

TEST(the_math_library_may_be_included_twice_among_a_shaders_own_names)
{
    expect_valid(build(KERNEL(
            .glsl = VERSION
            "#define NUMBER int\n#define REAL int\n#define PI 3\n#define N 4\n"
            "#define i gl_GlobalInvocationID.x\n#define n 5\n" VALUES(
                "float") "const int exponent = 1;\n"
                         "float scaled(float x) { return x; }\n"
                         "#include <millrace/math_f32.glsl>\n"
                         "#include <millrace/complex.glsl>\n"
                         "#include \"millrace/math.glsl\"\n"
                         "#if defined(MILLRACE_REAL) || defined(MILLRACE_WIDTH)\n#error\n#endif\n"
                         "float sine(float x) { return scaled(millrace_sin(x)); }\n" CALL(
                             "sine"))));
}
END_TEST

TEST(a_users_file_comes_before_a_built_in_one_but_replaces_none_of_its_parts)
{
    enter_folder();
    ck_assert_int_eq(FILE_CALL(uv_fs_mkdir, "a/millrace", FOLDER_MODE_PRIVATE), 0);
    const millrace_kernel_desc *desc =
        KERNEL(FOLDERS("a"), .glsl = VERSION "#include <millrace/math.glsl>\n" VALUES("float")
                                 CALL("millrace_exp"));
    write_text("a/millrace/math_f32.glsl", "#error\n");
    ck_assert_uint_eq(build(desc)->reflection.file_count, 0);
    write_text("a/millrace/math.glsl", "#define millrace_exp exp\n");
    const millrace_reflection *own = &build(desc)->reflection;
    ck_assert_str_eq(joined(own->files, own->file_count), "a/millrace/math.glsl");
    FAILS(try_build(KERNEL(.glsl = VERSION "#include <millrace/maths.glsl>\n")),
          MILLRACE_ERROR_COMPILE, "millrace/maths.glsl is not in the include folders");
}
END_TEST
