/* Translates between Millrace's feature sets and Vulkan's extensions and feature structs. */
#ifndef RUNTIME_VULKAN_FEATURES_H
#define RUNTIME_VULKAN_FEATURES_H

#include "runtime/feature.h"
#include "runtime/vulkan/api.h"

/* A part of Vulkan that a driver has or lacks as a whole: a core version or an extension. */
typedef enum vulkan_part {
    PART_core,
    PART_version11,
    PART_version12,
    PART_size_control,
    PART_image_robustness,
    PART_maintenance4,
    PART_zero_initialize,
    PART_dot_product,
    PART_non_semantic,
    PART_format_flags2,
    PART_push_descriptor,
    PART_memory_budget,
    PART_host_memory,
    PART_memory_fd,
    PART_semaphore_fd,
    PART_calibration,
    PART_older_calibration,
    PART_portability,
    PART_robustness2,
    PART_explicit_layout,
    PART_clock,
    PART_atomic_float,
    PART_atomic_float2,
    PART_uniform_flow,
    PART_matrix,
    PART_matrix2,
    PART_multiprocessors,
    PART_shader_cores,
    PART_pci_address,
    PART_rotate,
    PART_reconvergence,
    PART_quad_control,
    PART_expect_assume,
    PART_float_controls2,
    PART_bfloat16,
    PART_fault,
    PART_tooling,
    PART_binary_import,
    PART_conditions,
    PART_COUNT
} vulkan_part;

/* The feature struct of each vulkan_part that has one, under that part's name. */
typedef struct feature_chain {
    VkPhysicalDeviceFeatures2 core;
    VkPhysicalDeviceVulkan11Features version11;
    VkPhysicalDeviceVulkan12Features version12;
    VkPhysicalDeviceSubgroupSizeControlFeatures size_control;
    VkPhysicalDeviceImageRobustnessFeatures image_robustness;
    VkPhysicalDeviceMaintenance4Features maintenance4;
    VkPhysicalDeviceZeroInitializeWorkgroupMemoryFeatures zero_initialize;
    VkPhysicalDeviceShaderIntegerDotProductFeatures dot_product;
    VkPhysicalDeviceRobustness2FeaturesEXT robustness2;
    VkPhysicalDeviceWorkgroupMemoryExplicitLayoutFeaturesKHR explicit_layout;
    VkPhysicalDeviceShaderClockFeaturesKHR clock;
    VkPhysicalDeviceShaderAtomicFloatFeaturesEXT atomic_float;
    VkPhysicalDeviceShaderAtomicFloat2FeaturesEXT atomic_float2;
    VkPhysicalDeviceShaderSubgroupUniformControlFlowFeaturesKHR uniform_flow;
    VkPhysicalDeviceCooperativeMatrixFeaturesKHR matrix;
    VkPhysicalDeviceCooperativeMatrix2FeaturesNV matrix2;
    VkPhysicalDeviceShaderSMBuiltinsFeaturesNV multiprocessors;
    VkPhysicalDeviceFaultFeaturesEXT fault;
    VkPhysicalDeviceConditionalRenderingFeaturesEXT conditions;
    VkPhysicalDeviceShaderSubgroupRotateFeaturesKHR rotate;
    VkPhysicalDeviceShaderMaximalReconvergenceFeaturesKHR reconvergence;
    VkPhysicalDeviceShaderQuadControlFeaturesKHR quad_control;
    VkPhysicalDeviceShaderExpectAssumeFeaturesKHR expect_assume;
    VkPhysicalDeviceShaderFloatControls2FeaturesKHR float_controls2;
    VkPhysicalDeviceShaderBfloat16FeaturesKHR bfloat16;
    /* These are properties, which need no enabling. The struct is never linked into the chain of
     * features, and adapters.c fills it with the adapter's other properties. */
    VkPhysicalDeviceFloatControlsProperties floats;
} feature_chain;

/* What Vulkan has for a vulkan_part: an extension, a feature struct, and the versions with it. */
typedef struct part_info {
    const char *extension;
    size_t offset, size;   /* of its struct in a feature_chain */
    VkStructureType type;  /* 0: it has no struct */
    uint32_t core_version; /* the Vulkan version that made it core; 0 if it is only an extension */
    /* The release of the specification that added it, if a validation layer may be older than
     * that. */
    uint32_t first_version;
    bool informs; /* Millrace only queries it, so a device need not enable it. */
} part_info;

extern const part_info vulkan_parts[PART_COUNT];

static inline bool part_is_core(const part_info *part, uint32_t version)
{
    return part->core_version && part->core_version <= version;
}

/* What a driver supports: which parts it has, and their feature flags. */
typedef struct feature_offer {
    uint32_t version; /* of the API in use on the adapter */
    bool has[PART_COUNT];
    feature_chain chain;
} feature_offer;

/* What vkCreateDevice is given. It points into itself, so it must not be moved. */
typedef struct feature_request {
    feature_chain chain;
    const char *extensions[PART_COUNT];
    uint32_t extension_count;
} feature_request;

/* Gives a physical device's extensions, in an array that the caller frees. */
millrace_status features_list_extensions(const instance_functions *vk, VkPhysicalDevice native,
                                         VkExtensionProperties **extensions, uint32_t *count);

/* Fills `offer` for an adapter whose `version` is at least Vulkan 1.2. `layer_version` is that of
 * the validation layer, or 0 without one. Parts that are newer than the layer count as missing,
 * because the layer would reject them. */
millrace_status features_query(const instance_functions *vk, VkPhysicalDevice native,
                               uint32_t version, uint32_t layer_version, feature_offer *offer);

/* Returns the features that `offer` and the supported subgroup operations amount to. It leaves out
 * multipleQueues, timestamps, unifiedMemory and mappedDeviceMemory, which depend on the queue
 * family and the memory types. */
feature_set features_offered(const feature_offer *offer, VkSubgroupFeatureFlags subgroups);

/* Fills `request` with the extensions and the feature structs that enable the `wanted` features. */
void features_request(const feature_offer *offer, const feature_set *wanted,
                      feature_request *request);

#endif
