/* Specialization constants that are copied, or that are each other's defaults. */
#include "tests/streams/launcher/field_shaders/runner.h"

TEST(a_constant_answers_to_its_own_name_and_to_those_of_its_copies)
{
    static const char source[] =
        VERSION "layout(constant_id = 0) const uint WIDTH = 1;\n"
                "const uint pitch = WIDTH;\n" THREADS RESULT MAIN("result[i] = WIDTH + pitch * i");
    fixture f = fixture_open();
    ck_assert_str_eq(reflect_glsl(source)->constants[0]->name, "WIDTH");
    EXPECT_RUN(&f, KERNEL(.glsl = source, CONSTANTS({"WIDTH", .value = 9})), 9, 9);
    EXPECT_RUN(&f, KERNEL(.glsl = source, CONSTANTS({"pitch", .value = 5})), 5, 5);
    fixture_close(&f);
}
END_TEST

#define WITH_DEFAULT(expression)                                       \
    GLSL("layout(constant_id = 0) const int ROWS = 3;\n"               \
         "layout(constant_id = 1) const int COLS = " expression ";\n", \
         "result[i] = ROWS + COLS * i")

TEST(a_constant_whose_default_is_made_of_another_follows_it_until_it_is_set)
{
    fixture f = fixture_open();
    EXPECT_RUN(&f, KERNEL(WITH_DEFAULT("ROWS")), 3, 3);
    EXPECT_RUN(&f, KERNEL(WITH_DEFAULT("ROWS"), CONSTANTS({.id = 1, .value = 8})), 3, 8);
    EXPECT_RUN(&f, KERNEL(WITH_DEFAULT("ROWS"), CONSTANTS({"ROWS", .value = 7})), 7, 7);
    EXPECT_RUN(&f, KERNEL(WITH_DEFAULT("2 * ROWS"), CONSTANTS({"ROWS", .value = 7})), 7, 14);
    EXPECT_RUN(&f, KERNEL(WITH_DEFAULT("2 * ROWS"), CONSTANTS({"COLS", .value = 5})), 3, 5);
    fixture_close(&f);
}
END_TEST

TEST(constants_that_a_module_has_fused_cannot_be_set_alone)
{
    millrace_kernel_desc *desc = assemble(
        ASSEMBLY_HEAD "OpDecorate %both SpecId 0 OpDecorate %both SpecId 1\n" ASSEMBLY_TYPES
                      "%both = OpSpecConstant %uint 3\n" ASSEMBLY_FUNCTION("main", ""));
    OK(try_build(desc));
    desc->constants = &(millrace_constant){.id = 1, .value = 8};
    desc->constant_count = 1;
    FAILS(try_build(desc), MILLRACE_ERROR_COMPILE, "id 1 cannot be set alone");
    desc->constants = (millrace_constant[]){{.id = 0, .value = 8}, {.id = 1, .value = 8}};
    for (desc->constant_count = 1; desc->constant_count <= 2; desc->constant_count++)
        ck_assert_uint_eq(build(desc)->reflection.constants[1]->bits, 8);
}
END_TEST
