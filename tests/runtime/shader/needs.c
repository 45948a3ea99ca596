/* The features that a shader is found to need, by the Vulkan specification's tables. */
#include "tests/runtime/shader/shaders.h"

#define STORED(type) "layout(binding = 0) buffer B { " type " x, y; };"
#define MAIN(body) "void main() { " body "; }"
#define SUBGROUPS EXTENSION(KHR_shader_subgroup_arithmetic)
#define FLOAT_ATOMICS EXTENSION(EXT_shader_atomic_float) EXTENSION(EXT_shader_atomic_float2)
#define LAYOUT(rules, members) \
    EXTENSION(EXT_scalar_block_layout) "layout(binding = 0, " rules " B { " members " };" MAIN("")

static const struct {
    const char *text;
    const char *features;
} cases[] = {
    {STORED("uint") MAIN("atomicAdd(x, y)"), ""},
    {STORED("double") MAIN("x *= y"), "shaderFloat64"},
    {ALL_TYPES STORED("float16_t") MAIN("x *= y"), "shaderFloat16 storageBuffer16BitAccess"},
    {EXTENSION(EXT_shader_8bit_storage) STORED("uint8_t") MAIN("x = y"), "storageBuffer8BitAccess"},
    {ALL_TYPES EXTENSION(EXT_shader_atomic_int64) "shared uint64_t s;" MAIN("atomicAdd(s, 1ul)"),
     "shaderInt64 shaderSharedInt64Atomics"},
    {FLOAT_ATOMICS STORED("float") MAIN("atomicAdd(x, y)"), "shaderBufferFloat32AtomicAdd"},
    {FLOAT_ATOMICS STORED("float") MAIN("atomicExchange(x, y)"), "shaderBufferFloat32Atomics"},
    {FLOAT_ATOMICS "shared double s;" MAIN("atomicMin(s, 1.0lf)"),
     "shaderFloat64 shaderSharedFloat64AtomicMinMax"},
    {FLOAT_ATOMICS
     "layout(binding = 0, r32f) uniform image2D i;" MAIN("imageAtomicAdd(i, ivec2(0), 1.0)"),
     "shaderImageFloat32AtomicAdd"},
    {SUBGROUPS STORED("float") MAIN("x = subgroupAdd(y)"), "subgroupArithmetic"},
    {SUBGROUPS ALL_TYPES EXTENSION(EXT_shader_subgroup_extended_types_int64) STORED("i64vec2")
         MAIN("x = subgroupAdd(y)"),
     "shaderInt64 subgroupArithmetic shaderSubgroupExtendedTypes"},
    {EXTENSION(KHR_memory_scope_semantics) "#pragma use_vulkan_memory_model\n" MAIN(""),
     "vulkanMemoryModel"},
    {EXTENSION(ARB_shader_clock) MAIN("clock2x32ARB()"), "shaderSubgroupClock"},
    {EXTENSION(EXT_shader_realtime_clock) MAIN("clockRealtime2x32EXT()"), "shaderDeviceClock"},
    {EXTENSION(EXT_null_initializer) "shared int s = {};" MAIN("s++"),
     "shaderZeroInitializeWorkgroupMemory"},
    {"layout(binding = 0) buffer B { int x; } b[2];" MAIN("b[b[0].x].x = 1"),
     "shaderStorageBufferArrayDynamicIndexing"},
    {"layout(binding = 0) uniform samplerCubeArray s;" MAIN("textureSize(s, 0)"), "imageCubeArray"},
    {EXTENSION(EXT_spirv_intrinsics) "spirv_execution_mode(capabilities = [4467], 4462, 16);"
                                     "spirv_execution_mode(capabilities = [4464], 4459, 64);" MAIN(
                                         ""),
     "shaderDenormPreserveFloat64 shaderRoundingModeRTEFloat16"},
    {LAYOUT("std140) uniform", "float a[2]; mat2 m; vec3 v; float f;"), ""},
    {LAYOUT("std430) uniform", "float a[2];"), "uniformBufferStandardLayout"},
    {LAYOUT("scalar) buffer", "float a; vec3 within_a_line;"), ""},
    {LAYOUT("scalar) buffer", "vec2 a; vec3 straddling;"), "scalarBlockLayout"},
    {LAYOUT("scalar) buffer", "vec3 list[];"), "scalarBlockLayout"},
    {LAYOUT("scalar) buffer", "mat3 m;"), "scalarBlockLayout"},
    {"#extension GL_EXT_scalar_block_layout : require\nstruct S { vec2 v; float f; };"
     "layout(binding = 0, scalar) buffer B { S s; float in_its_padding; };" MAIN(""),
     "scalarBlockLayout"},
    {EXTENSION(EXT_scalar_block_layout)
         EXTENSION(EXT_buffer_reference) "layout(buffer_reference, scalar) buffer R { vec3 v[]; "
                                         "};" STORED("R") MAIN("x.v[1] = vec3(1)"),
     "bufferDeviceAddress scalarBlockLayout"},
};

TEST(a_shader_needs_exactly_the_features_that_it_uses)
{
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        char text[1024] = VERSION;
        text_append(text, sizeof text, "%s", cases[i].text);
        const shader *code = build(KERNEL(.glsl = text));
        const char *got = joined(code->reflection.features, code->reflection.feature_count);
        ck_assert_msg(strcmp(got, cases[i].features) == 0, "%s\nneeds \"%s\"", text, got);
        ck_assert(!code->prints);
    }
}
END_TEST

TEST(printing_is_noticed)
{
    const shader *code = build(
        KERNEL(.glsl = VERSION EXTENSION(EXT_debug_printf) MAIN("debugPrintfEXT(\"%d\", 1)")));
    ck_assert(code->prints && code->needs.has[FEATURE_shaderNonSemanticInfo]);
}
END_TEST

static millrace_kernel_desc *declaring(const char *declaration)
{
    char text[1024] = "";
    text_append(text, sizeof text, "%s %s", declaration,
                ASSEMBLY_HEAD ASSEMBLY_TYPES ASSEMBLY_FUNCTION("main", ""));
    return assemble(text);
}

TEST(cooperative_matrices_are_known_whatever_the_headers_age)
{
    const millrace_reflection *found =
        &build(declaring("OpCapability !6022 OpCapability !5433"))->reflection;
    ck_assert_str_eq(joined(found->features, found->feature_count),
                     "cooperativeMatrix cooperativeMatrix2");
}
END_TEST

TEST(a_bfloat16_constant_is_rounded_to_the_nearest_and_needs_its_feature)
{
    /* Raw words: OpTypeFloat with an encoding, and OpSpecConstant with the bits of 1.5. */
    millrace_kernel_desc *desc =
        assemble("OpCapability !5116 " ASSEMBLY_HEAD "OpDecorate %91 SpecId 0 "
                 "!0x40016 %90 !16 !0 !0x40032 %90 %91 !0x3fc0 " ASSEMBLY_TYPES ASSEMBLY_FUNCTION(
                     "main", ""));
    const millrace_reflection *found = &build(desc)->reflection;
    ck_assert_str_eq(joined(found->features, found->feature_count), "shaderBFloat16Type");
    ck_assert_uint_eq(found->constants[0]->dtype, MILLRACE_BF16);
    ck_assert(found->constants[0]->value == 1.5);

    millrace_constant given = {.value = -1003}; /* as a float 0xc47ac000 */
    desc->constants = &given;
    desc->constant_count = 1;
    ck_assert_uint_eq(build(desc)->reflection.constants[0]->bits, 0xc47b);
    given.value = 3.4e38;
    FAILS(try_build(desc), MILLRACE_ERROR_INVALID_ARGUMENT, "bfloat16_t");
}
END_TEST

TEST(what_no_device_is_asked_for_is_refused_by_name)
{
    const millrace_status unsupported = MILLRACE_ERROR_UNSUPPORTED;
    FAILS(try_build(declaring("OpCapability Kernel")), unsupported, "capability Kernel");
    FAILS(try_build(declaring("OpCapability RayQueryKHR")), unsupported, "capability RayQueryKHR");
    FAILS(try_build(declaring("OpCapability !5568")), unsupported,
          "capability SubgroupShuffleINTEL");
    FAILS(try_build(declaring("OpCapability !99999")), unsupported, "capability 99999");
    FAILS(try_build(declaring("OpExtension \"SPV_AMD_gcn_shader\"")), unsupported,
          "SPV_AMD_gcn_shader");
}
END_TEST

TEST(an_extension_that_needs_newer_spirv_gets_it)
{
    ck_assert_uint_eq(build(KERNEL(.glsl = VERSION MAIN("")))->spirv_version, 0x10500);
    if (try_build(KERNEL(.glsl = VERSION "#ifndef GL_NV_cooperative_matrix2\n#error\n#endif\n" MAIN(
                             ""))) != MILLRACE_OK)
        test_skip("the GLSL compiler lacks GL_NV_cooperative_matrix2");
    const shader *code = build(
        KERNEL(.glsl = VERSION ALL_TYPES EXTENSION(KHR_memory_scope_semantics)
                   EXTENSION(KHR_cooperative_matrix) EXTENSION(
                       NV_cooperative_matrix2) "layout(binding = 0) buffer A { float a[]; }; "
                                               "layout(binding = 1) buffer B { float b[]; };"
                                               "void main() { coopmat<float, gl_ScopeWorkgroup, "
                                               "32, 32, gl_MatrixUseAccumulator> tile;"
                                               "tensorLayoutNV<2> shape = createTensorLayoutNV(2);"
                                               "coopMatLoadTensorNV(tile, a, 0, shape); "
                                               "coopMatStoreTensorNV(tile, b, 0, shape); }"));
    ck_assert_uint_eq(code->spirv_version, 0x10600);
    ck_assert(code->needs.has[FEATURE_cooperativeMatrix2]);
    ck_assert_uint_eq(resource_named(&code->reflection, "a")->access, MILLRACE_ACCESS_READ);
    ck_assert_uint_eq(resource_named(&code->reflection, "b")->access, MILLRACE_ACCESS_WRITE);
}
END_TEST
