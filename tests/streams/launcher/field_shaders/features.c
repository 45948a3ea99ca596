/* The optional features that public shaders use. */
#include "tests/streams/launcher/field_shaders/runner.h"

#define SUBGROUPS EXTENSION(KHR_shader_subgroup_arithmetic) EXTENSION(KHR_shader_subgroup_shuffle)
#define SCOPES EXTENSION(KHR_memory_scope_semantics)
#define FLOAT_CONTROL(number, mode) \
    EXTENSION(EXT_spirv_intrinsics) \
    "spirv_execution_mode(capabilities = [" #number "], " #mode ", 32);\n"

TEST(narrow_and_wide_numbers_are_stored_and_computed)
{
    fixture f = fixture_open();
    EXPECT_RUN(&f,
               KERNEL(GLSL(ALL_TYPES INPUT("uint8_t"),
                           "result[i] = uint8_t(given[4 * i] + uint8_t(156))")),
               0, 1);
    EXPECT_RUN(&f,
               KERNEL(GLSL(ALL_TYPES INPUT("uint16_t"), "result[i] = given[2 * i] * uint16_t(3)")),
               300, 3);
    /* Halves are 2 apart from 2,048 on. */
    EXPECT_RUN(
        &f,
        KERNEL(GLSL(ALL_TYPES INPUT("f16vec2"), "given[i].y = float16_t(i) * 2.0hf + 2048.0hf; "
                                                "result[i] = packFloat2x16(given[i]) >> 16")),
        0x6800, 1);
    EXPECT_RUN(
        &f,
        KERNEL(GLSL(INPUT("uint"),
                    "precise double sum = given[i] + 1e15lf; result[i] = uint(sum - 1e15lf)")),
        100, 1);
    EXPECT_RUN(
        &f,
        KERNEL(GLSL(ALL_TYPES INPUT("uint"), "result[i] = uint(given[i] * 0x300000000ul >> 32)")),
        300, 3);
    if (compiler_has("GL_EXT_bfloat16"))
        EXPECT_RUN(&f,
                   KERNEL(GLSL(EXTENSION(EXT_bfloat16) "layout(constant_id = 0) const bfloat16_t K "
                                                       "= bfloat16_t(1.0);",
                               "result[i] = uint(float(bfloat16_t(float(i))) * float(K))"),
                          CONSTANTS({"K", .value = 1001})),
                   0, 1000);
    fixture_close(&f);
}

TEST(atomics_the_memory_model_and_float_controls_run)
{
    fixture f = fixture_open();
    EXPECT_RUN(
        &f,
        KERNEL(GLSL(
            EXTENSION(
                EXT_shader_atomic_float) "layout(binding = 1) coherent buffer S { float sum; };",
            "if (i == 0) sum = 0; memoryBarrierBuffer(); barrier(); atomicAdd(sum, 0.5); "
            "memoryBarrierBuffer(); barrier(); result[i] = uint(sum)")),
        32, 0);
    EXPECT_RUN(&f,
               KERNEL(GLSL(SCOPES "#pragma use_vulkan_memory_model\n" INPUT("uint"),
                           "atomicAdd(result[i], given[i], gl_ScopeDevice, "
                           "gl_StorageSemanticsBuffer, gl_SemanticsAcquireRelease)")),
               100, 2);
    /* SignedZeroInfNanPreserve: 0 times infinity is NaN. */
    EXPECT_RUN(&f,
               KERNEL(GLSL(FLOAT_CONTROL(4466, 4461),
                           "result[i] = isnan(uintBitsToFloat(0x7f800000 + result[i] - i) * "
                           "float(result[i] - i)) ? i + 1 : 0")),
               1, 1);
    /* RoundingModeRTZ: the nearest would be 2^24 + 4. */
    EXPECT_RUN(&f,
               KERNEL(GLSL(FLOAT_CONTROL(4468, 4463),
                           "result[i] = uint(float(result[i] - i + 3) + 16777216.0)")),
               16777218, 0);
    fixture_close(&f);
}

TEST(subgroup_operations_run)
{
    fixture f = fixture_open();
    EXPECT_RUN(
        &f,
        KERNEL(GLSL(SUBGROUPS, "result[i] = subgroupInclusiveAdd(3) - 3 * gl_SubgroupInvocationID "
                               "+ subgroupShuffleXor(subgroupShuffleXor(i, 1), 1)")),
        3, 1);
    if (compiler_has("GL_KHR_shader_subgroup_rotate"))
        EXPECT_RUN(
            &f,
            KERNEL(GLSL(
                SUBGROUPS EXTENSION(KHR_shader_subgroup_rotate),
                "uint lane = gl_SubgroupInvocationID; result[i] = i + (subgroupRotate(lane, 3) - "
                "lane) % gl_SubgroupSize + (subgroupClusteredRotate(lane, 1, 2) ^ lane)")),
            4, 1);
    if (compiler_has("GL_EXT_maximal_reconvergence"))
        EXPECT_RUN(
            &f,
            KERNEL(.glsl = VERSION SUBGROUPS EXTENSION(EXT_maximal_reconvergence) THREADS RESULT
                   "void main() [[maximally_reconverges]] { uint i = gl_LocalInvocationID.x; if (i "
                   "% 2 == 0) result[i] = 0; result[i] = subgroupAdd(5) / gl_SubgroupSize; }"),
            5, 0);
    if (compiler_has("GL_EXT_shader_quad_control"))
        EXPECT_RUN(
            &f,
            KERNEL(GLSL(EXTENSION(KHR_shader_subgroup_vote) EXTENSION(EXT_shader_quad_control),
                        "result[i] += uint(subgroupQuadAny(gl_SubgroupInvocationID % 4 == 1))")),
            1, 1);
    if (compiler_has("GL_EXT_expect_assume"))
        EXPECT_RUN(&f,
                   KERNEL(GLSL(EXTENSION(EXT_expect_assume),
                               "assumeEXT(i < 64); result[i] = expectEXT(2 * i, 0u)")),
                   0, 2);
    fixture_close(&f);
}

TEST(every_subgroup_size_of_the_device_can_be_required_and_no_other)
{
    fixture f = fixture_open();
    require_feature(&f, "computeFullSubgroups");
    require_feature(&f, "subgroupArithmetic");
    millrace_kernel_desc *desc = KERNEL(GLSL(SUBGROUPS, "result[i] = subgroupAdd(1)"),
                                        .flags = MILLRACE_KERNEL_FULL_SUBGROUPS);
    for (uint32_t size = f.info.min_subgroup_size;
         size <= f.info.max_subgroup_size && size <= WORDS; size *= 2) {
        desc->subgroup_size = size;
        if (f.info.max_group_subgroups || size == f.info.subgroup_size)
            EXPECT_RUN(&f, desc, size, 0);
        else
            test_skip_case("subgroups of %u: the device lets no kernel require a size", size);
    }
    millrace_kernel kernel;
    desc->subgroup_size = 2 * f.info.max_subgroup_size;
    FAILS(millrace_kernel_create(f.device, desc, &kernel), MILLRACE_ERROR_OUT_OF_RANGE,
          "subgroup_size is");
    desc->subgroup_size = 24;
    FAILS(millrace_kernel_create(f.device, desc, &kernel), MILLRACE_ERROR_INVALID_ARGUMENT,
          "power of two");
    desc->subgroup_size = 0;
    desc->glsl = VERSION "layout(local_size_x = 3) in; void main() {}";
    FAILS(millrace_kernel_create(f.device, desc, &kernel), MILLRACE_ERROR_INVALID_ARGUMENT,
          "full subgroups need a multiple");
    fixture_close(&f);
}

TEST(a_feature_that_is_missing_is_refused_by_name)
{
    test_disable("computeFullSubgroups,shaderRoundingModeRTEFloat32,cooperativeMatrix");
    fixture f = fixture_open();
    millrace_kernel kernel;
    FAILS(millrace_kernel_create(
              f.device, KERNEL(GLSL("", ""), .flags = MILLRACE_KERNEL_FULL_SUBGROUPS), &kernel),
          MILLRACE_ERROR_UNSUPPORTED, "needs computeFullSubgroups");
    FAILS(millrace_kernel_create(f.device, KERNEL(GLSL(FLOAT_CONTROL(4467, 4462), "")), &kernel),
          MILLRACE_ERROR_UNSUPPORTED, "needs shaderRoundingModeRTEFloat32");
    FAILS(millrace_kernel_create(f.device,
                                 assemble("OpCapability !6022 " ASSEMBLY_HEAD ASSEMBLY_TYPES
                                              ASSEMBLY_FUNCTION("main", "")),
                                 &kernel),
          MILLRACE_ERROR_UNSUPPORTED, "needs cooperativeMatrix");
    ck_assert_uint_eq(f.info.matrix_shape_count, 0);
    fixture_close(&f);
}

TEST(a_matrix_shape_that_the_adapter_lists_multiplies)
{
    fixture f = fixture_open();
    if (!has_feature(&f, "cooperativeMatrix") || !compiler_has("GL_KHR_cooperative_matrix"))
        test_skip("the device or the GLSL compiler lacks cooperative matrices");
    const millrace_matrix_shape *shape = NULL;
    for (size_t i = 0; i < f.info.matrix_shape_count && !shape; i++) {
        const millrace_matrix_shape *each = f.info.matrix_shapes[i];
        if (!each->flags && each->a_dtype == MILLRACE_F16 && each->c_dtype == MILLRACE_F32)
            shape = each;
    }
    ck_assert_ptr_nonnull(shape);
    EXPECT_RUN(&f,
               KERNEL(GLSL("#pragma use_vulkan_memory_model\n" ALL_TYPES SCOPES SUBGROUPS EXTENSION(
                               KHR_cooperative_matrix) "layout(constant_id = 0) const uint M = 1; "
                                                       "layout(constant_id = 1) const uint N = 1; "
                                                       "layout(constant_id = 2) const uint K = 1; "
                                                       "shared float product[M * N];\n"
                                                       "#define MATRIX(type, rows, columns, use) "
                                                       "coopmat<type, gl_ScopeSubgroup, rows, "
                                                       "columns, gl_MatrixUse##use>\n",
                           "if (gl_SubgroupID == 0) coopMatStore(coopMatMulAdd(MATRIX(float16_t, "
                           "M, K, A)(2), MATRIX(float16_t, K, N, B)(3), MATRIX(float, M, N, "
                           "Accumulator)(1)), product, 0, N, gl_CooperativeMatrixLayoutRowMajor); "
                           "barrier(); result[i] += uint(product[i % (M * N)])"),
                      CONSTANTS({"M", .value = shape->m}, {"N", .value = shape->n},
                                {"K", .value = shape->k})),
               6 * shape->k + 1, 1);
    fixture_close(&f);
}

TEST(a_matrix_size_that_the_adapter_lacks_is_refused)
{
    fixture f = fixture_open();
    if (!has_feature(&f, "cooperativeMatrix") || !compiler_has("GL_KHR_cooperative_matrix"))
        test_skip("the device or the GLSL compiler lacks cooperative matrices");
    millrace_kernel kernel;
    FAILS(millrace_kernel_create(f.device,
                                 KERNEL(GLSL("#pragma use_vulkan_memory_model\n" ALL_TYPES SCOPES
                                                 EXTENSION(KHR_cooperative_matrix),
                                             "coopmat<float16_t, gl_ScopeSubgroup, 3, 5, "
                                             "gl_MatrixUseA> odd; result[i] = odd.length()")),
                                 &kernel),
          MILLRACE_ERROR_UNSUPPORTED, "matrix is 3 x 5");
    fixture_close(&f);
}
END_TEST

TEST(an_image_with_no_declared_format_needs_only_its_own_format_to_allow_that)
{
    test_disable("shaderStorageImageReadWithoutFormat,shaderStorageImageWriteWithoutFormat");
    spy_skip_validation(); /* Older layers know only the two features. */
    spy_fake_format_lacks(VK_FORMAT_R8G8B8A8_UNORM,
                          VK_FORMAT_FEATURE_2_STORAGE_WRITE_WITHOUT_FORMAT_BIT, 0);
    fixture f = fixture_open();
    require_feature(&f, "formatFeatureFlags2");
    /* Slang declares the capability to read whether or not it reads, as this does. */
    millrace_kernel kernel = new_kernel(
        &f, "paint",
        VERSION EXTENSION(
            EXT_spirv_intrinsics) "spirv_execution_mode(capabilities = [55], 17, 1, 1, 1);"
                                  "layout(binding = 0) writeonly uniform image2D canvas;\n"
                                  "void main() { imageStore(canvas, ivec2(0), vec4(3)); }");
    millrace_image image;
    millrace_image_desc desc = {sizeof desc, .format = MILLRACE_FORMAT_R32F, .width = 1,
                                .height = 1};
    OK(millrace_image_create(f.device, &desc, &image));
    millrace_arg canvas = millrace_whole_image(image);
    OK(millrace_launch(f.stream, kernel, ONE_GROUP, &canvas, 1, NULL, 0));
    float texel;
    OK(millrace_image_read(image, NULL, &texel, sizeof texel, NULL));
    ck_assert(texel == 3);

    desc.format = MILLRACE_FORMAT_RGBA8;
    OK(millrace_image_create(f.device, &desc, &canvas.image));
    FAILS(millrace_launch(f.stream, kernel, ONE_GROUP, &canvas, 1, NULL, 0),
          MILLRACE_ERROR_UNSUPPORTED, "can write only if the shader declares it");
    fixture_close(&f);
}
END_TEST
