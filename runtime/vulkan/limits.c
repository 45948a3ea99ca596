/* Checks a shader against an adapter's features and limits. A driver may crash on a shader that
 * exceeds them, so it must never see one. */
#include "runtime/vulkan/pipeline.h"

#include <inttypes.h>

#define SPIRV_VERSION(minor) (0x10000u | (minor) << 8)

static millrace_status check_features(const adapter *on, const shader *code)
{
    char missing[STATUS_TEXT_SIZE] = "";
    feature_set needs = code->needs;
    needs.has[FEATURE_computeFullSubgroups] = code->full_subgroups;
    /* Where each format says whether it can be accessed without a declared format, any shader may
     * have these capabilities, and its launches check their formats. */
    if (on->features.has[FEATURE_formatFeatureFlags2]) {
        needs.has[FEATURE_shaderStorageImageReadWithoutFormat] = false;
        needs.has[FEATURE_shaderStorageImageWriteWithoutFormat] = false;
    }
    for (feature which = 0; which < FEATURE_COUNT; which++) {
        if (needs.has[which] && !on->features.has[which])
            text_append(missing, sizeof missing, "%s%s", *missing ? ", " : "", feature_name(which));
    }
    if (*missing)
        return FAIL(MILLRACE_ERROR_UNSUPPORTED, "the shader needs %s, which \"%s\" lacks or %s",
                    missing, on->info.name, adapter_other_cause(on));

    const physical_device *physical = on->native;
    uint32_t newest = physical->offer.version >= VK_API_VERSION_1_3 ? 6 : 5;
    if (code->spirv_version > SPIRV_VERSION(newest))
        return FAIL(
            MILLRACE_ERROR_UNSUPPORTED,
            "the shader is SPIR-V %u.%u, and \"%s\" takes up to 1.%u; compile it for Vulkan 1.2",
            code->spirv_version >> 16, code->spirv_version >> 8 & 0xff, on->info.name, newest);
    return MILLRACE_OK;
}

static millrace_status check_most(uint64_t value, const char *what, uint64_t limit)
{
    if (value > limit)
        return FAIL(MILLRACE_ERROR_OUT_OF_RANGE,
                    "the shader has %" PRIu64 " %s; this device allows %" PRIu64, value, what,
                    limit);
    return MILLRACE_OK;
}

static millrace_status check_workgroup(const millrace_adapter_info *info,
                                       const millrace_reflection *reflection)
{
    const uint32_t *size = reflection->group_size, *most = info->max_group_size;
    for (int axis = 0; axis < 3; axis++) {
        if (size[axis] == 0 || size[axis] > most[axis])
            return FAIL(MILLRACE_ERROR_OUT_OF_RANGE,
                        "the workgroup size in %c is %u; this device allows 1 to %u", "xyz"[axis],
                        size[axis], most[axis]);
    }
    TRY(check_most((uint64_t)size[0] * size[1] * size[2], "threads in a workgroup",
                   info->max_group_threads));
    return check_most(reflection->shared_size, "bytes of shared memory", info->max_shared_memory);
}

static uint32_t count_subgroups(const shader *code)
{
    const uint32_t *group = code->reflection.group_size;
    return (group[0] * group[1] * group[2] + code->subgroup_size - 1) / code->subgroup_size;
}

bool limits_require_subgroup_size(const millrace_adapter_info *info, const shader *code)
{
    return code->subgroup_size && count_subgroups(code) <= info->max_group_subgroups;
}

/* Whether a pipeline that requires no subgroup size is certain to have the shader's. Before SPIR-V
 * 1.6 it has the adapter's usual size, and from then on any of the adapter's sizes. */
static bool has_subgroup_size_anyway(const millrace_adapter_info *info, const shader *code)
{
    return code->subgroup_size == info->subgroup_size &&
           (code->spirv_version < SPIRV_VERSION(6) ||
            info->min_subgroup_size == info->max_subgroup_size);
}

static millrace_status check_subgroup_size(const adapter *on, const shader *code)
{
    const millrace_adapter_info *info = &on->info;
    uint32_t size = code->subgroup_size;
    uint32_t least = info->min_subgroup_size, most = info->max_subgroup_size;
    if (size < least || size > most)
        return FAIL(MILLRACE_ERROR_OUT_OF_RANGE, "subgroup_size is %u; this device allows %u to %u",
                    size, least, most);
    if (has_subgroup_size_anyway(info, code))
        return MILLRACE_OK;
    if (info->max_group_subgroups == 0)
        return FAIL(MILLRACE_ERROR_UNSUPPORTED,
                    "the shader needs subgroupSizeControl, which \"%s\" lacks for compute shaders "
                    "or %s; without it, subgroup_size can only be %u, in SPIR-V older than 1.6",
                    info->name, adapter_other_cause(on), info->subgroup_size);
    return check_most(count_subgroups(code), "subgroups in a workgroup", info->max_group_subgroups);
}

static millrace_status check_full_subgroups(const millrace_adapter_info *info, const shader *code)
{
    /* From SPIR-V 1.6 on, a driver may choose any of its subgroup sizes, so the largest must
     * fit. */
    uint32_t chosen =
        code->spirv_version >= SPIRV_VERSION(6) ? info->max_subgroup_size : info->subgroup_size;
    uint32_t size = code->subgroup_size ? code->subgroup_size : chosen;
    if (code->reflection.group_size[0] % size != 0)
        return FAIL_INVALID("the workgroup size in x is %u; full subgroups need a multiple of %u",
                            code->reflection.group_size[0], size);
    return MILLRACE_OK;
}

/* Refuses a shader that has `one` mode for floats of one width and the `other` for another width,
 * if the device sets those widths together. Each mode is its feature for 16 bits, which those for
 * 32 and 64 bits follow. */
static millrace_status check_independence(const shader *code, feature one, feature other,
                                          VkShaderFloatControlsIndependence independence)
{
    enum {
        WIDTH_32 = 1,
        WIDTH_COUNT = 3
    };
    for (int i = 0; i < WIDTH_COUNT; i++) {
        for (int j = 0; j < WIDTH_COUNT; j++) {
            bool apart = independence == VK_SHADER_FLOAT_CONTROLS_INDEPENDENCE_ALL ||
                         (independence == VK_SHADER_FLOAT_CONTROLS_INDEPENDENCE_32_BIT_ONLY &&
                          (i == WIDTH_32 || j == WIDTH_32));
            if (i != j && !apart && code->needs.has[one + i] && code->needs.has[other + j])
                return FAIL(MILLRACE_ERROR_UNSUPPORTED,
                            "the shader needs both %s and %s; this device has one mode for floats "
                            "of those two widths",
                            feature_name(one + i), feature_name(other + j));
        }
    }
    return MILLRACE_OK;
}

static millrace_status check_float_controls(const VkPhysicalDeviceFloatControlsProperties *floats,
                                            const shader *code)
{
    TRY(check_independence(code, FEATURE_shaderDenormPreserveFloat16,
                           FEATURE_shaderDenormFlushToZeroFloat16,
                           floats->denormBehaviorIndependence));
    return check_independence(code, FEATURE_shaderRoundingModeRTEFloat16,
                              FEATURE_shaderRoundingModeRTZFloat16,
                              floats->roundingModeIndependence);
}

static millrace_status check_descriptors(const VkPhysicalDeviceLimits *limits,
                                         const millrace_reflection *reflection)
{
    descriptor_counts counts = bindings_count(reflection);
#define COUNT(kind) counts.of_kind[MILLRACE_RESOURCE_##kind]
#define LIMIT(name) smaller(limits->maxPerStageDescriptor##name, limits->maxDescriptorSet##name)
    TRY(check_most(COUNT(STORAGE_BUFFER), "storage buffers", LIMIT(StorageBuffers)));
    TRY(check_most(COUNT(UNIFORM_BUFFER), "uniform buffers", LIMIT(UniformBuffers)));
    TRY(check_most(COUNT(STORAGE_IMAGE) + COUNT(STORAGE_TEXEL_BUFFER),
                   "storage images and texel buffers", LIMIT(StorageImages)));
    TRY(check_most(COUNT(SAMPLED_IMAGE) + COUNT(IMAGE_AND_SAMPLER) + COUNT(UNIFORM_TEXEL_BUFFER),
                   "sampled images and texel buffers", LIMIT(SampledImages)));
    TRY(check_most(COUNT(SAMPLER) + COUNT(IMAGE_AND_SAMPLER), "samplers", LIMIT(Samplers)));
    return check_most(counts.total - COUNT(SAMPLER), "resources", limits->maxPerStageResources);
#undef LIMIT
#undef COUNT
}

millrace_status limits_check(const adapter *on, const shader *code)
{
    const physical_device *physical = on->native;
    TRY(check_features(on, code));
    TRY(check_float_controls(&physical->offer.chain.floats, code));
    TRY(check_workgroup(&on->info, &code->reflection));
    if (code->subgroup_size)
        TRY(check_subgroup_size(on, code));
    if (code->full_subgroups)
        TRY(check_full_subgroups(&on->info, code));
    TRY(check_most(code->reflection.push_size, "bytes of push constants", on->info.max_push_size));
    return check_descriptors(&physical->properties.limits, &code->reflection);
}
