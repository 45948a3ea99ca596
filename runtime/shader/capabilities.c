/* Checks the capabilities and extensions that a module declares, and notes the device feature that
 * each needs. The tables follow the specification's "Vulkan Environment for SPIR-V", and whatever
 * they do not list is refused. */
#include "runtime/shader/passes.h"

#include <string.h>

enum {
    NO_FEATURE = FEATURE_COUNT
};

static const struct {
    uint32_t capability;
    int feature;
} capabilities[] = {
    /* Every Vulkan 1.2 device has these. */
    {SpvCapabilityMatrix, NO_FEATURE},
    {SpvCapabilityShader, NO_FEATURE},
    {SpvCapabilitySampled1D, NO_FEATURE},
    {SpvCapabilityImage1D, NO_FEATURE},
    {SpvCapabilitySampledBuffer, NO_FEATURE},
    {SpvCapabilityImageBuffer, NO_FEATURE},
    {SpvCapabilityImageQuery, NO_FEATURE},
    {SpvCapabilityInputAttachment, NO_FEATURE},
    {SpvCapabilityDerivativeControl, NO_FEATURE},
    {SpvCapabilityDeviceGroup, NO_FEATURE},
    {SpvCapabilityGroupNonUniform, NO_FEATURE},
    {SpvCapabilityShaderNonUniform, NO_FEATURE},
    {SpvCapabilityStorageImageExtendedFormats, NO_FEATURE}, /* a launch checks the format */
    /* The feature that these need depends on the instructions that use them, which needs.c
     * reads. */
    {SpvCapabilityInt64Atomics, NO_FEATURE},
    {SpvCapabilityAtomicFloat16AddEXT, NO_FEATURE},
    {SpvCapabilityAtomicFloat32AddEXT, NO_FEATURE},
    {SpvCapabilityAtomicFloat64AddEXT, NO_FEATURE},
    {SpvCapabilityAtomicFloat16MinMaxEXT, NO_FEATURE},
    {SpvCapabilityAtomicFloat32MinMaxEXT, NO_FEATURE},
    {SpvCapabilityAtomicFloat64MinMaxEXT, NO_FEATURE},
    {SpvCapabilityShaderClockKHR, NO_FEATURE},
    {SpvCapabilityDenormPreserve, NO_FEATURE},
    {SpvCapabilityDenormFlushToZero, NO_FEATURE},
    {SpvCapabilitySignedZeroInfNanPreserve, NO_FEATURE},
    {SpvCapabilityRoundingModeRTE, NO_FEATURE},
    {SpvCapabilityRoundingModeRTZ, NO_FEATURE},

    {SpvCapabilityFloat64, FEATURE_shaderFloat64},
    {SpvCapabilityFloat16, FEATURE_shaderFloat16},
    {SpvCapabilityInt64, FEATURE_shaderInt64},
    {SpvCapabilityInt16, FEATURE_shaderInt16},
    {SpvCapabilityInt8, FEATURE_shaderInt8},
    {SpvCapabilityImageGatherExtended, FEATURE_shaderImageGatherExtended},
    {SpvCapabilityStorageImageReadWithoutFormat, FEATURE_shaderStorageImageReadWithoutFormat},
    {SpvCapabilityStorageImageWriteWithoutFormat, FEATURE_shaderStorageImageWriteWithoutFormat},
    {SpvCapabilityUniformBufferArrayDynamicIndexing,
     FEATURE_shaderUniformBufferArrayDynamicIndexing},
    {SpvCapabilityUniformBufferArrayNonUniformIndexing,
     FEATURE_shaderUniformBufferArrayNonUniformIndexing},
    {SpvCapabilityStorageBufferArrayDynamicIndexing,
     FEATURE_shaderStorageBufferArrayDynamicIndexing},
    {SpvCapabilityStorageBufferArrayNonUniformIndexing,
     FEATURE_shaderStorageBufferArrayNonUniformIndexing},
    {SpvCapabilitySampledImageArrayDynamicIndexing, FEATURE_shaderSampledImageArrayDynamicIndexing},
    {SpvCapabilitySampledImageArrayNonUniformIndexing,
     FEATURE_shaderSampledImageArrayNonUniformIndexing},
    {SpvCapabilityStorageImageArrayDynamicIndexing, FEATURE_shaderStorageImageArrayDynamicIndexing},
    {SpvCapabilityStorageImageArrayNonUniformIndexing,
     FEATURE_shaderStorageImageArrayNonUniformIndexing},
    {SpvCapabilityStorageBuffer16BitAccess, FEATURE_storageBuffer16BitAccess},
    {SpvCapabilityUniformAndStorageBuffer16BitAccess, FEATURE_uniformAndStorageBuffer16BitAccess},
    {SpvCapabilityStoragePushConstant16, FEATURE_storagePushConstant16},
    {SpvCapabilityStorageBuffer8BitAccess, FEATURE_storageBuffer8BitAccess},
    {SpvCapabilityUniformAndStorageBuffer8BitAccess, FEATURE_uniformAndStorageBuffer8BitAccess},
    {SpvCapabilityStoragePushConstant8, FEATURE_storagePushConstant8},
    {SpvCapabilityVariablePointers, FEATURE_variablePointers},
    {SpvCapabilityVariablePointersStorageBuffer, FEATURE_variablePointersStorageBuffer},
    {SpvCapabilityVulkanMemoryModel, FEATURE_vulkanMemoryModel},
    {SpvCapabilityVulkanMemoryModelDeviceScope, FEATURE_vulkanMemoryModelDeviceScope},
    {SpvCapabilityRuntimeDescriptorArray, FEATURE_runtimeDescriptorArray},
    {SpvCapabilityWorkgroupMemoryExplicitLayoutKHR, FEATURE_workgroupMemoryExplicitLayout},
    {SpvCapabilityWorkgroupMemoryExplicitLayout8BitAccessKHR,
     FEATURE_workgroupMemoryExplicitLayout8BitAccess},
    {SpvCapabilityWorkgroupMemoryExplicitLayout16BitAccessKHR,
     FEATURE_workgroupMemoryExplicitLayout16BitAccess},
    {SpvCapabilityPhysicalStorageBufferAddresses, FEATURE_bufferDeviceAddress},
    {SpvCapabilityGroupNonUniformVote, FEATURE_subgroupVote},
    {SpvCapabilityGroupNonUniformArithmetic, FEATURE_subgroupArithmetic},
    {SpvCapabilityGroupNonUniformBallot, FEATURE_subgroupBallot},
    {SpvCapabilityGroupNonUniformShuffle, FEATURE_subgroupShuffle},
    {SpvCapabilityGroupNonUniformShuffleRelative, FEATURE_subgroupShuffleRelative},
    {SpvCapabilityGroupNonUniformClustered, FEATURE_subgroupClustered},
    {SpvCapabilityGroupNonUniformQuad, FEATURE_subgroupQuad},
    {SpvCapabilityDotProductKHR, FEATURE_shaderIntegerDotProduct},
    {SpvCapabilityDotProductInputAllKHR, FEATURE_shaderIntegerDotProduct},
    {SpvCapabilityDotProductInput4x8BitKHR, FEATURE_shaderIntegerDotProduct},
    {SpvCapabilityDotProductInput4x8BitPackedKHR, FEATURE_shaderIntegerDotProduct},
    {SpvCapabilityImageCubeArray, FEATURE_imageCubeArray},
    {SpvCapabilitySampledCubeArray, FEATURE_imageCubeArray},
    {SpvCapabilityGroupNonUniformRotateKHR, FEATURE_shaderSubgroupRotate},
    {SpvCapabilityShaderSMBuiltinsNV, FEATURE_shaderSMBuiltins},
    {SpvCapabilityUniformTexelBufferArrayDynamicIndexing,
     FEATURE_shaderUniformTexelBufferArrayDynamicIndexing},
    {SpvCapabilityStorageTexelBufferArrayDynamicIndexing,
     FEATURE_shaderStorageTexelBufferArrayDynamicIndexing},
    {SpvCapabilityUniformTexelBufferArrayNonUniformIndexing,
     FEATURE_shaderUniformTexelBufferArrayNonUniformIndexing},
    {SpvCapabilityStorageTexelBufferArrayNonUniformIndexing,
     FEATURE_shaderStorageTexelBufferArrayNonUniformIndexing},
    {SpvCapabilityExpectAssumeKHR, FEATURE_shaderExpectAssume},
    {CAPABILITY_QUAD_CONTROL, FEATURE_shaderQuadControl},
    {CAPABILITY_BFLOAT16_TYPE, FEATURE_shaderBFloat16Type},
    {CAPABILITY_BFLOAT16_DOT_PRODUCT, FEATURE_shaderBFloat16DotProduct},
    {CAPABILITY_BFLOAT16_COOPERATIVE_MATRIX, FEATURE_shaderBFloat16CooperativeMatrix},
    {CAPABILITY_FLOAT_CONTROLS_2, FEATURE_shaderFloatControls2},
    {CAPABILITY_COOPERATIVE_MATRIX, FEATURE_cooperativeMatrix},
    {CAPABILITY_COOPERATIVE_MATRIX_REDUCTIONS, FEATURE_cooperativeMatrix2},
    {CAPABILITY_COOPERATIVE_MATRIX_CONVERSIONS, FEATURE_cooperativeMatrix2},
    {CAPABILITY_COOPERATIVE_MATRIX_PER_ELEMENT, FEATURE_cooperativeMatrix2},
    {CAPABILITY_COOPERATIVE_MATRIX_TENSOR_ADDRESSING, FEATURE_cooperativeMatrix2},
    {CAPABILITY_COOPERATIVE_MATRIX_BLOCK_LOADS, FEATURE_cooperativeMatrix2},
    {CAPABILITY_TENSOR_ADDRESSING, FEATURE_cooperativeMatrix2},
};

/* Every name that the build found in SPIR-V's headers, for the message about a refused
 * capability. */
static const struct {
    uint32_t capability;
    const char *name;
} capability_names[] = {
#include "capability_names.inc"
};

static const struct {
    const char *name;
    int feature;
} extensions[] = {
    {"SPV_KHR_variable_pointers", NO_FEATURE},
    {"SPV_KHR_8bit_storage", NO_FEATURE},
    {"SPV_KHR_16bit_storage", NO_FEATURE},
    {"SPV_KHR_storage_buffer_storage_class", NO_FEATURE},
    {"SPV_KHR_float_controls", NO_FEATURE},
    {"SPV_KHR_device_group", NO_FEATURE},
    {"SPV_KHR_vulkan_memory_model", NO_FEATURE},
    {"SPV_KHR_physical_storage_buffer", NO_FEATURE},
    {"SPV_EXT_physical_storage_buffer", NO_FEATURE},
    {"SPV_EXT_descriptor_indexing", NO_FEATURE},
    {"SPV_KHR_shader_clock", NO_FEATURE},
    {"SPV_EXT_shader_atomic_float_add", NO_FEATURE},
    {"SPV_EXT_shader_atomic_float16_add", NO_FEATURE},
    {"SPV_EXT_shader_atomic_float_min_max", NO_FEATURE},
    {"SPV_KHR_non_semantic_info", FEATURE_shaderNonSemanticInfo},
    {"SPV_KHR_subgroup_uniform_control_flow", FEATURE_shaderSubgroupUniformControlFlow},
    {"SPV_KHR_workgroup_memory_explicit_layout", FEATURE_workgroupMemoryExplicitLayout},
    {"SPV_KHR_integer_dot_product", FEATURE_shaderIntegerDotProduct},
    {"SPV_KHR_subgroup_rotate", FEATURE_shaderSubgroupRotate},
    {"SPV_KHR_maximal_reconvergence", FEATURE_shaderMaximalReconvergence},
    {"SPV_KHR_quad_control", FEATURE_shaderQuadControl},
    {"SPV_KHR_expect_assume", FEATURE_shaderExpectAssume},
    {"SPV_KHR_float_controls2", FEATURE_shaderFloatControls2},
    {"SPV_KHR_bfloat16", FEATURE_shaderBFloat16Type},
    {"SPV_NV_shader_sm_builtins", FEATURE_shaderSMBuiltins},
    {"SPV_KHR_cooperative_matrix", FEATURE_cooperativeMatrix},
    {"SPV_NV_cooperative_matrix2", FEATURE_cooperativeMatrix2},
    {"SPV_NV_tensor_addressing", FEATURE_cooperativeMatrix2},
};

static millrace_status need(feature_set *needs, int feature)
{
    if (feature != NO_FEATURE)
        needs->has[feature] = true;
    return MILLRACE_OK;
}

static millrace_status refuse(const char *what, const char *name)
{
    return FAIL(MILLRACE_ERROR_UNSUPPORTED,
                "the shader needs the SPIR-V %s %s, which Millrace enables on no device", what,
                name);
}

static millrace_status read_capability(uint32_t capability, feature_set *needs)
{
    for (size_t i = 0; i < COUNT_OF(capabilities); i++) {
        if (capabilities[i].capability == capability)
            return need(needs, capabilities[i].feature);
    }
    for (size_t i = 0; i < COUNT_OF(capability_names); i++) {
        if (capability_names[i].capability == capability)
            return refuse("capability", capability_names[i].name);
    }
    char number[16] = "";
    text_append(number, sizeof number, "%u", capability);
    return refuse("capability", number);
}

static millrace_status read_extension(instruction at, feature_set *needs)
{
    const char *name;
    TRY(module_string(at, 1, &name));
    for (size_t i = 0; i < COUNT_OF(extensions); i++) {
        if (strcmp(extensions[i].name, name) == 0)
            return need(needs, extensions[i].feature);
    }
    return refuse("extension", name);
}

millrace_status needs_read_declarations(const module *code, shader *result)
{
    EACH_INSTRUCTION (code, at) {
        if (opcode_of(at) == SpvOpCapability)
            TRY(read_capability(word_of(at, 1), &result->needs));
        if (opcode_of(at) == SpvOpExtension)
            TRY(read_extension(at, &result->needs));
        if (opcode_of(at) == SpvOpExtInstImport) {
            const char *name;
            TRY(module_string(at, 2, &name));
            result->prints |= strcmp(name, "NonSemantic.DebugPrintf") == 0;
        }
    }
    return MILLRACE_OK;
}
