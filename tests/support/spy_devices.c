/* The devices that the spy can fake. The figures of real drivers are from their sources: MoltenVK
 * of August 2026, AMD's XGL, and v3dv of Mesa 25.0. No profile can change the real subgroup size.
 */
#include "runtime/base/arithmetic.h"
#include "tests/support/spy_profile.h"
#include "tests/support/test.h"

#include <stdio.h>
#include <stdlib.h>

#define GIB (1024 * MIB)

#define MOST(limit, value) SPY_LIMIT(limit, AT_MOST, value)
#define ALIGNMENT(kind, value) SPY_LIMIT(min##kind##BufferOffsetAlignment, AT_LEAST, value)
#define MOST_BOUND(kind, value) MOST(maxPerStageDescriptor##kind, value)
/* NOLINTNEXTLINE(bugprone-macro-parentheses): a member's name cannot stand in parentheses. */
#define MOST_ALONG_AXES(limit, x, y, z) MOST(limit[0], x), MOST(limit[1], y), MOST(limit[2], z)
#define INTEGRATED(vendor, driver)                                    \
    SPY_PROPERTY(deviceType, VK_PHYSICAL_DEVICE_TYPE_INTEGRATED_GPU), \
        SPY_PROPERTY(vendorID, vendor),                               \
        SPY_VALUE(DriverProperties, DRIVER_PROPERTIES, driverID, EXACTLY, VK_DRIVER_ID_##driver)
#define VERSION11(member, rule, value) \
    SPY_VALUE(Vulkan11Properties, VULKAN_1_1_PROPERTIES, member, rule, value)
#define LARGEST_BUFFER(size)                           \
    VERSION11(maxMemoryAllocationSize, AT_MOST, size), \
        SPY_VALUE(Maintenance4Properties, MAINTENANCE_4_PROPERTIES, maxBufferSize, AT_MOST, size)
#define PAGE_SIZE_TO_IMPORT(size)                                                   \
    SPY_VALUE(ExternalMemoryHostPropertiesEXT, EXTERNAL_MEMORY_HOST_PROPERTIES_EXT, \
              minImportedHostPointerAlignment, AT_LEAST, size)
#define FLOAT_INDEPENDENCE(how)                                                                   \
    SPY_FLOATS(denormBehaviorIndependence, EXACTLY, VK_SHADER_FLOAT_CONTROLS_INDEPENDENCE_##how), \
        SPY_FLOATS(roundingModeIndependence, EXACTLY, VK_SHADER_FLOAT_CONTROLS_INDEPENDENCE_##how)
#define NO_FLOAT_MODE(mode, width) SPY_FLOATS(shader##mode##Float##width, AT_MOST, VK_FALSE)
#define NO_FLOAT_MODES(mode) \
    NO_FLOAT_MODE(mode, 16), NO_FLOAT_MODE(mode, 32), NO_FLOAT_MODE(mode, 64)
#define NO_CORE(name) SPY_VALUE(Features2, FEATURES_2, features.name, AT_MOST, VK_FALSE)
#define NO_11(name) SPY_VALUE(Vulkan11Features, VULKAN_1_1_FEATURES, name, AT_MOST, VK_FALSE)
#define NO_12(name) SPY_VALUE(Vulkan12Features, VULKAN_1_2_FEATURES, name, AT_MOST, VK_FALSE)
#define NO_ATOMIC(name)                                                                      \
    SPY_VALUE(ShaderAtomicFloatFeaturesEXT, SHADER_ATOMIC_FLOAT_FEATURES_EXT, name, AT_MOST, \
              VK_FALSE)
#define NO_DOUBLES                                                       \
    NO_CORE(shaderFloat64), NO_FLOAT_MODE(SignedZeroInfNanPreserve, 64), \
        NO_FLOAT_MODE(RoundingModeRTE, 64), NO_FLOAT_MODE(DenormPreserve, 64)
#define NO_ATOMICS_OF_64_BITS NO_12(shaderBufferInt64Atomics), NO_12(shaderSharedInt64Atomics)

enum {
    LOCAL = VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT,
    VISIBLE = VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT,
    COHERENT = VISIBLE | VK_MEMORY_PROPERTY_HOST_COHERENT_BIT,
    CACHED = VK_MEMORY_PROPERTY_HOST_CACHED_BIT,
    LAZY = VK_MEMORY_PROPERTY_LAZILY_ALLOCATED_BIT,
    LOCAL_HEAP = VK_MEMORY_HEAP_DEVICE_LOCAL_BIT
};

/* ---- MoltenVK on an Apple M-series GPU with 8 GiB ------------------------------------------- */

static const spy_value moltenvk_values[] = {
    INTEGRATED(0x106B, MOLTENVK),
    MOST(maxComputeWorkGroupInvocations, 1024),
    MOST(maxComputeSharedMemorySize, 32 * KIB),
    MOST_BOUND(StorageBuffers, 31),
    MOST_BOUND(UniformBuffers, 31),
    MOST_BOUND(Samplers, 16),
    MOST(maxImageDimension3D, 2048),
    MOST(maxImageArrayLayers, 2048),
    ALIGNMENT(Storage, 16),
    ALIGNMENT(Uniform, 16),
    PAGE_SIZE_TO_IMPORT(16 * KIB),
    /* It has subgroupSizeControl and a range of sizes, but no kernel can require one of them. */
    SPY_SUBGROUPS(minSubgroupSize, AT_MOST, 4),
    SPY_SUBGROUPS(requiredSubgroupSizeStages, ONLY_BITS, 0),
    FLOAT_INDEPENDENCE(NONE),
    NO_FLOAT_MODES(DenormPreserve),
    NO_FLOAT_MODES(DenormFlushToZero),
    NO_FLOAT_MODES(RoundingModeRTZ),
    NO_DOUBLES,
    NO_ATOMICS_OF_64_BITS,
    NO_ATOMIC(shaderBufferFloat64Atomics),
    NO_ATOMIC(shaderBufferFloat64AtomicAdd),
    NO_ATOMIC(shaderSharedFloat64Atomics),
    NO_ATOMIC(shaderSharedFloat64AtomicAdd),
    NO_ATOMIC(shaderImageFloat32Atomics),
    NO_ATOMIC(shaderImageFloat32AtomicAdd),
    SPY_VALUE(Robustness2FeaturesEXT, ROBUSTNESS_2_FEATURES_EXT, robustBufferAccess2, AT_MOST,
              VK_FALSE),
    {SPY_END}};

static const spy_memory moltenvk_memory = {
    {3,
     {{LOCAL, 0}, {LOCAL | COHERENT | CACHED, 0}, {LOCAL | LAZY, 0}},
     1,
     {{8 * GIB, LOCAL_HEAP}}},
    .buffer_types = 0x3,
    .image_types = 0x3};

/* ---- An AMD APU on Windows ------------------------------------------------------------------ */

static const spy_value apu_values[] = {
    INTEGRATED(0x1002, AMD_PROPRIETARY),
    MOST(maxComputeWorkGroupInvocations, 1024),
    MOST(maxComputeSharedMemorySize, 32 * KIB),
    MOST(maxPushConstantsSize, 256),
    ALIGNMENT(Uniform, 16),
    LARGEST_BUFFER(2 * GIB),
    SPY_VALUE(PushDescriptorPropertiesKHR, PUSH_DESCRIPTOR_PROPERTIES_KHR, maxPushDescriptors,
              AT_MOST, 32),
    SPY_VALUE(TimelineSemaphoreProperties, TIMELINE_SEMAPHORE_PROPERTIES,
              maxTimelineSemaphoreValueDifference, AT_MOST, UINT32_MAX),
    FLOAT_INDEPENDENCE(32_BIT_ONLY),
    {SPY_END}};

/* The firmware has set 256 MiB aside, and the rest is shared with the host. */
static const spy_memory apu_memory = {{3,
                                       {{LOCAL, 0}, {COHERENT, 1}, {COHERENT | CACHED, 1}},
                                       2,
                                       {{256 * MIB, LOCAL_HEAP}, {8 * GIB, 0}}},
                                      .buffer_types = 0x7,
                                      .image_types = 0x7};

/* ---- A Raspberry Pi 4 with 4 GiB ------------------------------------------------------------ */

static const spy_value raspberry_pi_values[] = {
    INTEGRATED(0x14E4, MESA_V3DV),
    MOST(maxComputeWorkGroupInvocations, 256),
    MOST_ALONG_AXES(maxComputeWorkGroupSize, 256, 256, 256),
    MOST_ALONG_AXES(maxComputeWorkGroupCount, 65535, 65535, 65535),
    MOST(maxComputeSharedMemorySize, 16 * KIB),
    MOST(maxPushConstantsSize, 128),
    MOST_BOUND(StorageBuffers, 8),
    MOST_BOUND(UniformBuffers, 16),
    MOST_BOUND(StorageImages, 4),
    MOST_BOUND(SampledImages, 16),
    MOST_BOUND(Samplers, 24),
    MOST(maxPerStageResources, 128),
    MOST(maxStorageBufferRange, GIB),
    MOST(maxImageDimension1D, 4096),
    MOST(maxImageDimension2D, 4096),
    MOST(maxImageDimension3D, 4096),
    MOST(maxImageArrayLayers, 2048),
    ALIGNMENT(Storage, 32),
    ALIGNMENT(Uniform, 32),
    ALIGNMENT(Texel, 64),
    SPY_LIMIT(bufferImageGranularity, AT_LEAST, 256),
    LARGEST_BUFFER(GIB),
    VERSION11(subgroupSupportedOperations, ONLY_BITS, VK_SUBGROUP_FEATURE_BASIC_BIT),
    NO_FLOAT_MODES(DenormFlushToZero),
    NO_FLOAT_MODES(RoundingModeRTZ),
    NO_DOUBLES,
    NO_ATOMICS_OF_64_BITS,
    NO_CORE(shaderInt64),
    NO_CORE(shaderInt16),
    NO_12(shaderInt8),
    NO_12(shaderFloat16),
    NO_12(scalarBlockLayout),
    NO_11(variablePointers),
    NO_CORE(shaderStorageImageWriteWithoutFormat),
    NO_CORE(shaderUniformBufferArrayDynamicIndexing),
    NO_CORE(shaderStorageBufferArrayDynamicIndexing),
    NO_CORE(shaderSampledImageArrayDynamicIndexing),
    NO_CORE(shaderStorageImageArrayDynamicIndexing),
    NO_12(shaderUniformTexelBufferArrayDynamicIndexing),
    NO_12(shaderStorageTexelBufferArrayDynamicIndexing),
    NO_12(shaderUniformBufferArrayNonUniformIndexing),
    NO_12(shaderStorageBufferArrayNonUniformIndexing),
    NO_12(shaderSampledImageArrayNonUniformIndexing),
    NO_12(shaderStorageImageArrayNonUniformIndexing),
    NO_12(shaderUniformTexelBufferArrayNonUniformIndexing),
    NO_12(shaderStorageTexelBufferArrayNonUniformIndexing),
    NO_12(runtimeDescriptorArray),
    {SPY_END}};

static const spy_memory raspberry_pi_memory = {
    {1, {{LOCAL | COHERENT, 0}}, 1, {{2 * GIB, LOCAL_HEAP}}},
    .buffer_types = 0x1,
    .image_types = 0x1,
    .page_padding = 256};

/* ---- Choosing one --------------------------------------------------------------------------- */

/* The lists have only the extensions that the library knows and that Vulkan 1.3 has not taken in.
 */
static const spy_profile profiles[] = {
    {"moltenvk", moltenvk_values,
     " KHR_push_descriptor EXT_memory_budget EXT_external_memory_host KHR_calibrated_timestamps"
     " EXT_calibrated_timestamps EXT_robustness2 EXT_shader_atomic_float KHR_shader_subgroup_rotate"
     " KHR_shader_subgroup_uniform_control_flow KHR_shader_maximal_reconvergence"
     " KHR_shader_quad_control KHR_shader_expect_assume KHR_shader_float_controls2 ",
     &moltenvk_memory, .queue_count = 1, .portability = true},
    {"apu", apu_values,
     " KHR_push_descriptor EXT_memory_budget EXT_external_memory_host KHR_calibrated_timestamps"
     " EXT_calibrated_timestamps EXT_robustness2 EXT_shader_atomic_float EXT_shader_atomic_float2"
     " KHR_shader_clock KHR_workgroup_memory_explicit_layout KHR_shader_subgroup_rotate"
     " KHR_shader_subgroup_uniform_control_flow KHR_shader_maximal_reconvergence"
     " KHR_shader_quad_control KHR_shader_expect_assume KHR_shader_float_controls2 ",
     &apu_memory, .queue_count = 2},
    {"raspberry-pi", raspberry_pi_values,
     " EXT_memory_budget KHR_external_memory_fd KHR_external_semaphore_fd"
     " KHR_workgroup_memory_explicit_layout KHR_shader_expect_assume ",
     &raspberry_pi_memory, .queue_count = 1},
};

void spy_fake_profile(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(profiles); i++) {
        if (strcmp(profiles[i].name, name) == 0) {
            spy_faked = profiles[i];
            spy_fake_queues(0);
            return;
        }
    }
    fprintf(stderr, "there is no profile \"%s\"; use moltenvk, apu or raspberry-pi\n", name);
    exit(2);
}

/* ---- Devices that give no more than Vulkan demands ------------------------------------------ */

void spy_fake_least_limits(uint32_t storage_buffers)
{
    spy_fake_values((const spy_value[]){
        MOST_ALONG_AXES(maxComputeWorkGroupCount, 65535, 65535, 65535),
        MOST_ALONG_AXES(maxComputeWorkGroupSize, 128, 128, 64),
        MOST(maxComputeWorkGroupInvocations, 128),
        MOST(maxComputeSharedMemorySize, 16 * KIB),
        MOST_BOUND(StorageBuffers, storage_buffers),
        MOST_BOUND(StorageImages, 4),
        MOST(maxPushConstantsSize, 128),
        MOST(maxStorageBufferRange, 128 * MIB),
        MOST(maxUniformBufferRange, 16 * KIB),
        MOST(maxTexelBufferElements, 65536),
        ALIGNMENT(Storage, 256),
        ALIGNMENT(Uniform, 256),
        ALIGNMENT(Texel, 256),
        {SPY_END},
    });
}

void spy_fake_binding_limit(uint32_t bytes)
{
    spy_fake_values((const spy_value[]){MOST(maxStorageBufferRange, bytes), {SPY_END}});
}

void spy_fake_incoherent_memory(void)
{
    static const spy_memory memory = {
        {3, {{LOCAL, 0}, {COHERENT, 0}, {VISIBLE | CACHED, 0}}, 1, {{2 * GIB, LOCAL_HEAP}}},
        .buffer_types = 0x7,
        .image_types = 0x1};
    spy_faked.memory = &memory;
}

void spy_keep_images_apart(void)
{
    static const spy_memory memory = {
        {2, {{LOCAL | COHERENT | CACHED, 0}, {LOCAL, 0}}, 1, {{2 * GIB, LOCAL_HEAP}}},
        .buffer_types = 0x1,
        .image_types = 0x2};
    spy_faked.memory = &memory;
}

__attribute__((constructor)) static void read_environment(void)
{
    const char *profile = getenv("MILLRACE_TEST_PROFILE");
    uint32_t storage_buffers = (uint32_t)test_setting("MILLRACE_TEST_LEAST_LIMITS", 0);
    if (profile && *profile)
        spy_fake_profile(profile);
    if (storage_buffers)
        spy_fake_least_limits(storage_buffers);
}
