/* Which subgroup sizes and float modes a shader may have, on adapters modelled on real ones. */
#include "runtime/vulkan/pipeline.h"

#include "tests/support/test.h"

enum {
    SPIRV_1_5 = 0x10500,
    SPIRV_1_6 = 0x10600
};

static physical_device physical = {.offer.version = VK_API_VERSION_1_3};

static adapter adapter_with(uint32_t least, uint32_t usual, uint32_t most, uint32_t subgroups)
{
    adapter made = {.info = {.name = "GPU",
                             .max_group_size = {1024, 1, 1},
                             .max_group_threads = 1024,
                             .min_subgroup_size = least,
                             .subgroup_size = usual,
                             .max_subgroup_size = most,
                             .max_group_subgroups = subgroups},
                    .native = &physical};
    for (feature which = 0; which < FEATURE_COUNT; which++)
        made.features.has[which] = true;
    return made;
}

static shader shader_with(uint32_t threads, uint32_t subgroup_size, uint32_t spirv_version)
{
    return (shader){.reflection.group_size = {threads, 1, 1},
                    .subgroup_size = subgroup_size,
                    .spirv_version = spirv_version};
}

TEST(a_subgroup_size_is_required_where_it_can_be_and_otherwise_must_be_certain)
{
    const adapter apple = adapter_with(4, 32, 32, 0), intel = adapter_with(8, 32, 32, 16),
                  narrow = adapter_with(4, 4, 4, 32);
    const struct {
        const adapter *on;
        uint32_t threads, size, version;
        millrace_status status;
        bool required;
    } cases[] = {
        {&apple, 64, 0, SPIRV_1_6, MILLRACE_OK, false},
        {&apple, 64, 32, SPIRV_1_5, MILLRACE_OK, false},
        {&apple, 64, 32, SPIRV_1_6, MILLRACE_ERROR_UNSUPPORTED, false},
        {&apple, 64, 16, SPIRV_1_5, MILLRACE_ERROR_UNSUPPORTED, false},
        {&apple, 64, 64, SPIRV_1_5, MILLRACE_ERROR_OUT_OF_RANGE, false},
        {&intel, 128, 8, SPIRV_1_6, MILLRACE_OK, true},
        {&intel, 129, 8, SPIRV_1_5, MILLRACE_ERROR_OUT_OF_RANGE, false},
        {&intel, 512, 32, SPIRV_1_5, MILLRACE_OK, true},
        {&intel, 1024, 32, SPIRV_1_6, MILLRACE_ERROR_OUT_OF_RANGE, false},
        {&narrow, 128, 4, SPIRV_1_6, MILLRACE_OK, true},
        {&narrow, 256, 4, SPIRV_1_6, MILLRACE_OK, false},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        shader code = shader_with(cases[i].threads, cases[i].size, cases[i].version);
        ck_assert_msg(limits_check(cases[i].on, &code) == cases[i].status, "case %zu", i);
        ck_assert_msg(limits_require_subgroup_size(&cases[i].on->info, &code) == cases[i].required,
                      "case %zu", i);
    }
}
END_TEST

static millrace_status check_modes(feature one, feature other)
{
    adapter on = adapter_with(32, 32, 32, 0);
    shader code = shader_with(1, 0, SPIRV_1_5);
    code.needs.has[one] = code.needs.has[other] = true;
    return limits_check(&on, &code);
}

TEST(float_modes_may_differ_only_between_widths_that_the_device_sets_apart)
{
#define MODES(one, other) check_modes(FEATURE_shader##one, FEATURE_shader##other)
    VkPhysicalDeviceFloatControlsProperties *floats = &physical.offer.chain.floats;
    floats->denormBehaviorIndependence = VK_SHADER_FLOAT_CONTROLS_INDEPENDENCE_32_BIT_ONLY;
    floats->roundingModeIndependence = VK_SHADER_FLOAT_CONTROLS_INDEPENDENCE_NONE;
    OK(MODES(DenormPreserveFloat16, DenormFlushToZeroFloat32));
    FAILS(MODES(DenormPreserveFloat64, DenormFlushToZeroFloat16), MILLRACE_ERROR_UNSUPPORTED,
          "both shaderDenormPreserveFloat64 and shaderDenormFlushToZeroFloat16");
    OK(MODES(RoundingModeRTEFloat16, RoundingModeRTEFloat32));
    FAILS(MODES(RoundingModeRTEFloat16, RoundingModeRTZFloat32), MILLRACE_ERROR_UNSUPPORTED,
          "both shaderRoundingModeRTEFloat16 and shaderRoundingModeRTZFloat32");
    floats->roundingModeIndependence = VK_SHADER_FLOAT_CONTROLS_INDEPENDENCE_ALL;
    OK(MODES(RoundingModeRTEFloat16, RoundingModeRTZFloat64));
#undef MODES
}
END_TEST
