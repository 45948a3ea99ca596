/* Queries and enables optional features. One table says where Vulkan keeps each feature's flag, and
 * it serves both directions. */
#include "runtime/vulkan/features.h"

#include <stdlib.h>

#define STRUCT(name, suffix)                                                           \
    .offset = offsetof(feature_chain, name), .size = sizeof((feature_chain *)0)->name, \
    .type = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_##suffix
#define SINCE(minor, patch) .first_version = VK_MAKE_API_VERSION(0, 1, minor, patch)
#define CORE_IN(minor) .core_version = VK_API_VERSION_1_##minor

const part_info vulkan_parts[PART_COUNT] = {
    [PART_core] = {STRUCT(core, FEATURES_2), CORE_IN(0)},
    [PART_version11] = {STRUCT(version11, VULKAN_1_1_FEATURES), CORE_IN(2)},
    [PART_version12] = {STRUCT(version12, VULKAN_1_2_FEATURES), CORE_IN(2)},
    [PART_size_control] = {"VK_EXT_subgroup_size_control",
                           STRUCT(size_control, SUBGROUP_SIZE_CONTROL_FEATURES), CORE_IN(3)},
    [PART_image_robustness] = {"VK_EXT_image_robustness",
                               STRUCT(image_robustness, IMAGE_ROBUSTNESS_FEATURES), CORE_IN(3)},
    [PART_maintenance4] = {"VK_KHR_maintenance4", STRUCT(maintenance4, MAINTENANCE_4_FEATURES),
                           CORE_IN(3)},
    [PART_zero_initialize] = {"VK_KHR_zero_initialize_workgroup_memory",
                              STRUCT(zero_initialize, ZERO_INITIALIZE_WORKGROUP_MEMORY_FEATURES),
                              CORE_IN(3)},
    [PART_dot_product] = {"VK_KHR_shader_integer_dot_product",
                          STRUCT(dot_product, SHADER_INTEGER_DOT_PRODUCT_FEATURES), CORE_IN(3)},
    [PART_non_semantic] = {"VK_KHR_shader_non_semantic_info", CORE_IN(3)},
    [PART_format_flags2] = {"VK_KHR_format_feature_flags2", CORE_IN(3)},
    [PART_push_descriptor] = {.extension = "VK_KHR_push_descriptor"},
    [PART_memory_budget] = {.extension = "VK_EXT_memory_budget"},
    [PART_host_memory] = {.extension = "VK_EXT_external_memory_host"},
    [PART_memory_fd] = {.extension = "VK_KHR_external_memory_fd"},
    [PART_semaphore_fd] = {.extension = "VK_KHR_external_semaphore_fd"},
    [PART_calibration] = {"VK_KHR_calibrated_timestamps", SINCE(3, 273)},
    [PART_older_calibration] = {.extension = "VK_EXT_calibrated_timestamps"},
    [PART_portability] = {.extension = "VK_KHR_portability_subset"},
    [PART_robustness2] = {"VK_EXT_robustness2", STRUCT(robustness2, ROBUSTNESS_2_FEATURES_EXT)},
    [PART_explicit_layout] = {"VK_KHR_workgroup_memory_explicit_layout",
                              STRUCT(explicit_layout,
                                     WORKGROUP_MEMORY_EXPLICIT_LAYOUT_FEATURES_KHR)},
    [PART_clock] = {"VK_KHR_shader_clock", STRUCT(clock, SHADER_CLOCK_FEATURES_KHR)},
    [PART_atomic_float] = {"VK_EXT_shader_atomic_float",
                           STRUCT(atomic_float, SHADER_ATOMIC_FLOAT_FEATURES_EXT)},
    [PART_atomic_float2] = {"VK_EXT_shader_atomic_float2",
                            STRUCT(atomic_float2, SHADER_ATOMIC_FLOAT_2_FEATURES_EXT)},
    [PART_uniform_flow] = {"VK_KHR_shader_subgroup_uniform_control_flow",
                           STRUCT(uniform_flow, SHADER_SUBGROUP_UNIFORM_CONTROL_FLOW_FEATURES_KHR)},
    [PART_matrix] = {"VK_KHR_cooperative_matrix", STRUCT(matrix, COOPERATIVE_MATRIX_FEATURES_KHR),
                     SINCE(3, 255)},
    [PART_matrix2] = {"VK_NV_cooperative_matrix2",
                      STRUCT(matrix2, COOPERATIVE_MATRIX_2_FEATURES_NV), SINCE(3, 300)},
    [PART_multiprocessors] = {"VK_NV_shader_sm_builtins",
                              STRUCT(multiprocessors, SHADER_SM_BUILTINS_FEATURES_NV),
                              .informs = true},
    [PART_fault] = {"VK_EXT_device_fault", STRUCT(fault, FAULT_FEATURES_EXT)},
    [PART_conditions] = {"VK_EXT_conditional_rendering",
                         STRUCT(conditions, CONDITIONAL_RENDERING_FEATURES_EXT)},
    [PART_tooling] = {"VK_EXT_tooling_info", CORE_IN(3), .informs = true},
    [PART_binary_import] = {.extension = "VK_NVX_binary_import"},
    [PART_pci_address] = {"VK_EXT_pci_bus_info", .informs = true},
    [PART_shader_cores] = {"VK_AMD_shader_core_properties", .informs = true},
    [PART_rotate] = {"VK_KHR_shader_subgroup_rotate",
                     STRUCT(rotate, SHADER_SUBGROUP_ROTATE_FEATURES_KHR), SINCE(3, 276)},
    [PART_reconvergence] = {"VK_KHR_shader_maximal_reconvergence",
                            STRUCT(reconvergence, SHADER_MAXIMAL_RECONVERGENCE_FEATURES_KHR),
                            SINCE(3, 276)},
    [PART_quad_control] = {"VK_KHR_shader_quad_control",
                           STRUCT(quad_control, SHADER_QUAD_CONTROL_FEATURES_KHR), SINCE(3, 276)},
    [PART_expect_assume] = {"VK_KHR_shader_expect_assume",
                            STRUCT(expect_assume, SHADER_EXPECT_ASSUME_FEATURES_KHR),
                            SINCE(3, 276)},
    [PART_float_controls2] = {"VK_KHR_shader_float_controls2",
                              STRUCT(float_controls2, SHADER_FLOAT_CONTROLS_2_FEATURES_KHR),
                              SINCE(3, 276)},
    [PART_bfloat16] = {"VK_KHR_shader_bfloat16", STRUCT(bfloat16, SHADER_BFLOAT16_FEATURES_KHR),
                       SINCE(4, 311)},
};

/* The macros below make the rows of the table of features:
 * - IN and CORE: a flag of the feature's own name, in a part's struct or in Vulkan 1.0's.
 * - FLOAT and FLOATS: float controls, which are properties.
 * - WHOLE: an extension that has no flag.
 * - SUBGROUP: a bit among the supported subgroup operations.
 * - MATRIX2: an optional flag of cooperativeMatrix2. */

/* NOLINTNEXTLINE(bugprone-macro-parentheses): a member's path cannot stand in parentheses. */
#define FLAG(part, member) .offset = offsetof(feature_chain, part.member)
#define IN(part, name)                                \
    {                                                 \
        FEATURE_##name, PART_##part, FLAG(part, name) \
    }
#define CORE(name)                                           \
    {                                                        \
        FEATURE_##name, PART_core, FLAG(core, features.name) \
    }
#define FLOAT(name)                                   \
    {                                                 \
        FEATURE_##name, PART_core, FLAG(floats, name) \
    }
#define FLOATS(mode) \
    FLOAT(shader##mode##Float16), FLOAT(shader##mode##Float32), FLOAT(shader##mode##Float64)
#define WHOLE(part, name)                        \
    {                                            \
        FEATURE_##name, PART_##part, .offset = 0 \
    }
#define SUBGROUP(name, bit)                                                     \
    {                                                                           \
        FEATURE_##name, PART_core, .subgroups = VK_SUBGROUP_FEATURE_##bit##_BIT \
    }
#define MATRIX2(name)                                                                   \
    {                                                                                   \
        FEATURE_cooperativeMatrix2, PART_matrix2, FLAG(matrix2, name), .optional = true \
    }

static const struct location {
    feature which;
    vulkan_part part;
    size_t offset; /* of its flag in a feature_chain; 0: it has none */
    VkSubgroupFeatureFlags subgroups;
    bool optional; /* the feature does not need this flag, but enables it if the driver has it */
} locations[] = {
    CORE(robustBufferAccess),
    CORE(shaderFloat64),
    CORE(shaderInt64),
    CORE(shaderInt16),
    CORE(shaderUniformBufferArrayDynamicIndexing),
    CORE(shaderStorageBufferArrayDynamicIndexing),
    CORE(shaderSampledImageArrayDynamicIndexing),
    CORE(shaderStorageImageArrayDynamicIndexing),
    CORE(shaderImageGatherExtended),
    CORE(shaderStorageImageExtendedFormats),
    CORE(shaderStorageImageReadWithoutFormat),
    CORE(shaderStorageImageWriteWithoutFormat),
    IN(version11, storageBuffer16BitAccess),
    IN(version11, uniformAndStorageBuffer16BitAccess),
    IN(version11, storagePushConstant16),
    IN(version11, variablePointers),
    IN(version11, variablePointersStorageBuffer),
    IN(version12, bufferDeviceAddress),
    IN(version12, shaderFloat16),
    IN(version12, shaderInt8),
    IN(version12, storageBuffer8BitAccess),
    IN(version12, uniformAndStorageBuffer8BitAccess),
    IN(version12, storagePushConstant8),
    IN(version12, scalarBlockLayout),
    IN(version12, uniformBufferStandardLayout),
    IN(version12, vulkanMemoryModel),
    IN(version12, vulkanMemoryModelDeviceScope),
    IN(version12, shaderBufferInt64Atomics),
    IN(version12, shaderSharedInt64Atomics),
    IN(version12, shaderSubgroupExtendedTypes),
    IN(version12, shaderUniformBufferArrayNonUniformIndexing),
    IN(version12, shaderStorageBufferArrayNonUniformIndexing),
    IN(version12, shaderSampledImageArrayNonUniformIndexing),
    IN(version12, shaderStorageImageArrayNonUniformIndexing),
    IN(version12, runtimeDescriptorArray),
    IN(size_control, subgroupSizeControl),
    IN(size_control, computeFullSubgroups),
    IN(image_robustness, robustImageAccess),
    IN(maintenance4, maintenance4),
    IN(zero_initialize, shaderZeroInitializeWorkgroupMemory),
    IN(dot_product, shaderIntegerDotProduct),
    IN(robustness2, robustBufferAccess2),
    IN(explicit_layout, workgroupMemoryExplicitLayout),
    IN(explicit_layout, workgroupMemoryExplicitLayout8BitAccess),
    IN(explicit_layout, workgroupMemoryExplicitLayout16BitAccess),
    IN(clock, shaderSubgroupClock),
    IN(clock, shaderDeviceClock),
    IN(atomic_float, shaderBufferFloat32Atomics),
    IN(atomic_float, shaderBufferFloat32AtomicAdd),
    IN(atomic_float, shaderBufferFloat64Atomics),
    IN(atomic_float, shaderBufferFloat64AtomicAdd),
    IN(atomic_float, shaderSharedFloat32Atomics),
    IN(atomic_float, shaderSharedFloat32AtomicAdd),
    IN(atomic_float, shaderSharedFloat64Atomics),
    IN(atomic_float, shaderSharedFloat64AtomicAdd),
    IN(atomic_float, shaderImageFloat32Atomics),
    IN(atomic_float, shaderImageFloat32AtomicAdd),
    IN(atomic_float2, shaderBufferFloat16Atomics),
    IN(atomic_float2, shaderBufferFloat16AtomicAdd),
    IN(atomic_float2, shaderBufferFloat16AtomicMinMax),
    IN(atomic_float2, shaderBufferFloat32AtomicMinMax),
    IN(atomic_float2, shaderBufferFloat64AtomicMinMax),
    IN(atomic_float2, shaderSharedFloat16Atomics),
    IN(atomic_float2, shaderSharedFloat16AtomicAdd),
    IN(atomic_float2, shaderSharedFloat16AtomicMinMax),
    IN(atomic_float2, shaderSharedFloat32AtomicMinMax),
    IN(atomic_float2, shaderSharedFloat64AtomicMinMax),
    IN(uniform_flow, shaderSubgroupUniformControlFlow),
    IN(fault, deviceFault),
    IN(conditions, conditionalRendering),
    IN(matrix, cooperativeMatrix),
    CORE(imageCubeArray),
    IN(version12, shaderUniformTexelBufferArrayDynamicIndexing),
    IN(version12, shaderStorageTexelBufferArrayDynamicIndexing),
    IN(version12, shaderUniformTexelBufferArrayNonUniformIndexing),
    IN(version12, shaderStorageTexelBufferArrayNonUniformIndexing),
    IN(multiprocessors, shaderSMBuiltins),
    IN(rotate, shaderSubgroupRotate),
    IN(rotate, shaderSubgroupRotateClustered),
    IN(reconvergence, shaderMaximalReconvergence),
    IN(quad_control, shaderQuadControl),
    IN(expect_assume, shaderExpectAssume),
    IN(float_controls2, shaderFloatControls2),
    IN(bfloat16, shaderBFloat16Type),
    IN(bfloat16, shaderBFloat16DotProduct),
    IN(bfloat16, shaderBFloat16CooperativeMatrix),
    FLOATS(DenormPreserve),
    FLOATS(DenormFlushToZero),
    FLOATS(SignedZeroInfNanPreserve),
    FLOATS(RoundingModeRTE),
    FLOATS(RoundingModeRTZ),
    WHOLE(non_semantic, shaderNonSemanticInfo),
    WHOLE(format_flags2, formatFeatureFlags2),
    WHOLE(push_descriptor, pushDescriptor),
    WHOLE(memory_budget, memoryBudget),
    WHOLE(host_memory, externalMemoryHost),
    WHOLE(memory_fd, externalMemoryFd),
    WHOLE(semaphore_fd, externalSemaphoreFd),
    WHOLE(binary_import, cudaKernels),
    SUBGROUP(subgroupVote, VOTE),
    SUBGROUP(subgroupArithmetic, ARITHMETIC),
    SUBGROUP(subgroupBallot, BALLOT),
    SUBGROUP(subgroupShuffle, SHUFFLE),
    SUBGROUP(subgroupShuffleRelative, SHUFFLE_RELATIVE),
    SUBGROUP(subgroupClustered, CLUSTERED),
    SUBGROUP(subgroupQuad, QUAD),
    {FEATURE_workgroupMemoryExplicitLayout, PART_explicit_layout,
     FLAG(explicit_layout, workgroupMemoryExplicitLayoutScalarBlockLayout), .optional = true},
    {FEATURE_robustBufferAccess, PART_matrix, FLAG(matrix, cooperativeMatrixRobustBufferAccess),
     .optional = true},
    /* No SPIR-V capability shows that a shader uses workgroup scope, so cooperativeMatrix2 is
     * offered only together with that flag. */
    {FEATURE_cooperativeMatrix2, PART_matrix2, FLAG(matrix2, cooperativeMatrixWorkgroupScope)},
    MATRIX2(cooperativeMatrixFlexibleDimensions),
    MATRIX2(cooperativeMatrixReductions),
    MATRIX2(cooperativeMatrixConversions),
    MATRIX2(cooperativeMatrixPerElementOperations),
    MATRIX2(cooperativeMatrixTensorAddressing),
    MATRIX2(cooperativeMatrixBlockLoads),
};

/* Links the feature structs of the `included` parts into a pNext chain that starts at `core`. */
static void link_chain(feature_chain *chain, const bool *included)
{
    VkBaseOutStructure *next = NULL;
    for (size_t i = PART_COUNT; i-- > 0;) {
        if (!included[i] || !vulkan_parts[i].type)
            continue;
        VkBaseOutStructure *link = (VkBaseOutStructure *)((char *)chain + vulkan_parts[i].offset);
        link->sType = vulkan_parts[i].type;
        link->pNext = next;
        next = link;
    }
}

static bool is_flag_set(const feature_chain *chain, size_t offset)
{
    return *(const VkBool32 *)((const char *)chain + offset);
}

millrace_status features_list_extensions(const instance_functions *vk, VkPhysicalDevice native,
                                         VkExtensionProperties **extensions, uint32_t *count)
{
    PFN_vkEnumerateDeviceExtensionProperties list = vk->vkEnumerateDeviceExtensionProperties;
    const char *action = "list an adapter's extensions";
    TRY(vulkan_check_listing(list(native, NULL, count, NULL), action));
    *extensions = calloc(*count + 1, sizeof **extensions);
    if (!*extensions)
        return FAIL_HOST_MEMORY("an adapter's extensions");
    millrace_status status = vulkan_check_listing(list(native, NULL, count, *extensions), action);
    if (status != MILLRACE_OK)
        free(*extensions);
    return status;
}

millrace_status features_query(const instance_functions *vk, VkPhysicalDevice native,
                               uint32_t version, uint32_t layer_version, feature_offer *offer)
{
    VkExtensionProperties *extensions;
    uint32_t count = 0;
    TRY(features_list_extensions(vk, native, &extensions, &count));
    *offer = (feature_offer){.version = version};
    for (size_t i = 0; i < PART_COUNT; i++) {
        const part_info *part = &vulkan_parts[i];
        bool listed = part->extension && vulkan_has_extension(extensions, count, part->extension);
        bool too_new = layer_version && layer_version < part->first_version;
        offer->has[i] = part_is_core(part, version) || (listed && !too_new);
    }
    free(extensions);
    link_chain(&offer->chain, offer->has);
    vk->vkGetPhysicalDeviceFeatures2(native, &offer->chain.core);
    return MILLRACE_OK;
}

feature_set features_offered(const feature_offer *offer, VkSubgroupFeatureFlags subgroups)
{
    feature_set set = {0};
    for (const struct location *location = locations; location < locations + COUNT_OF(locations);
         location++) {
        if (!location->optional)
            set.has[location->which] =
                offer->has[location->part] &&
                (!location->offset || is_flag_set(&offer->chain, location->offset)) &&
                (subgroups & location->subgroups) == location->subgroups;
    }
    set.has[FEATURE_calibratedTimestamps] =
        offer->has[PART_calibration] || offer->has[PART_older_calibration];
    return set;
}

void features_request(const feature_offer *offer, const feature_set *wanted,
                      feature_request *request)
{
    /* A driver that lists the portability subset requires it to be turned on. */
    bool used[PART_COUNT] = {[PART_core] = true,
                             [PART_version12] = true,
                             [PART_portability] = offer->has[PART_portability]};
    *request = (feature_request){.chain.version12.timelineSemaphore = VK_TRUE};
    /* No SPIR-V capability shows that a shader broadcasts from a lane that is not a constant. */
    request->chain.version12.subgroupBroadcastDynamicId =
        offer->chain.version12.subgroupBroadcastDynamicId;
    for (const struct location *location = locations; location < locations + COUNT_OF(locations);
         location++) {
        if (!wanted->has[location->which])
            continue;
        used[location->part] |= !location->optional;
        if (location->offset)
            *(VkBool32 *)((char *)&request->chain + location->offset) =
                is_flag_set(&offer->chain, location->offset);
    }
    used[PART_atomic_float] |= used[PART_atomic_float2];
    used[offer->has[PART_calibration] ? PART_calibration : PART_older_calibration] =
        wanted->has[FEATURE_calibratedTimestamps];

    link_chain(&request->chain, used);
    for (size_t i = 0; i < PART_COUNT; i++) {
        if (used[i] && !part_is_core(&vulkan_parts[i], offer->version))
            request->extensions[request->extension_count++] = vulkan_parts[i].extension;
    }
}
