/* Lists the optional device features that Millrace knows. The one list serves an adapter's report,
 * a shader's needs and $MILLRACE_DISABLE. A feature has Vulkan's name, if Vulkan has one for it. */
#ifndef RUNTIME_FEATURE_H
#define RUNTIME_FEATURE_H

#include <stdbool.h>

#define FEATURES(X)                                    \
    /* Used by the runtime itself. */                  \
    X(pushDescriptor)                                  \
    X(robustBufferAccess)                              \
    X(robustBufferAccess2)                             \
    X(robustImageAccess)                               \
    X(multipleQueues)                                  \
    X(timestamps)                                      \
    X(calibratedTimestamps)                            \
    X(memoryBudget)                                    \
    X(deviceFault)                                     \
    X(externalMemoryHost)                              \
    X(externalMemoryFd)                                \
    X(externalSemaphoreFd)                             \
    X(unifiedMemory)                                   \
    X(mappedDeviceMemory)                              \
    X(subgroupSizeControl)                             \
    X(computeFullSubgroups)                            \
    X(cudaKernels)                                     \
    X(conditionalRendering)                            \
    /* Needed by shaders. */                           \
    X(bufferDeviceAddress)                             \
    X(shaderFloat64)                                   \
    X(shaderFloat16)                                   \
    X(shaderInt64)                                     \
    X(shaderInt16)                                     \
    X(shaderInt8)                                      \
    X(storageBuffer16BitAccess)                        \
    X(uniformAndStorageBuffer16BitAccess)              \
    X(storagePushConstant16)                           \
    X(storageBuffer8BitAccess)                         \
    X(uniformAndStorageBuffer8BitAccess)               \
    X(storagePushConstant8)                            \
    X(scalarBlockLayout)                               \
    X(uniformBufferStandardLayout)                     \
    X(variablePointers)                                \
    X(variablePointersStorageBuffer)                   \
    X(vulkanMemoryModel)                               \
    X(vulkanMemoryModelDeviceScope)                    \
    X(maintenance4)                                    \
    X(shaderNonSemanticInfo)                           \
    X(shaderZeroInitializeWorkgroupMemory)             \
    X(workgroupMemoryExplicitLayout)                   \
    X(workgroupMemoryExplicitLayout8BitAccess)         \
    X(workgroupMemoryExplicitLayout16BitAccess)        \
    X(shaderIntegerDotProduct)                         \
    X(shaderSubgroupClock)                             \
    X(shaderDeviceClock)                               \
    X(shaderBufferInt64Atomics)                        \
    X(shaderSharedInt64Atomics)                        \
    X(shaderBufferFloat32Atomics)                      \
    X(shaderBufferFloat32AtomicAdd)                    \
    X(shaderBufferFloat32AtomicMinMax)                 \
    X(shaderBufferFloat64Atomics)                      \
    X(shaderBufferFloat64AtomicAdd)                    \
    X(shaderBufferFloat64AtomicMinMax)                 \
    X(shaderBufferFloat16Atomics)                      \
    X(shaderBufferFloat16AtomicAdd)                    \
    X(shaderBufferFloat16AtomicMinMax)                 \
    X(shaderSharedFloat32Atomics)                      \
    X(shaderSharedFloat32AtomicAdd)                    \
    X(shaderSharedFloat32AtomicMinMax)                 \
    X(shaderSharedFloat64Atomics)                      \
    X(shaderSharedFloat64AtomicAdd)                    \
    X(shaderSharedFloat64AtomicMinMax)                 \
    X(shaderSharedFloat16Atomics)                      \
    X(shaderSharedFloat16AtomicAdd)                    \
    X(shaderSharedFloat16AtomicMinMax)                 \
    X(shaderImageFloat32Atomics)                       \
    X(shaderImageFloat32AtomicAdd)                     \
    X(subgroupVote)                                    \
    X(subgroupArithmetic)                              \
    X(subgroupBallot)                                  \
    X(subgroupShuffle)                                 \
    X(subgroupShuffleRelative)                         \
    X(subgroupClustered)                               \
    X(subgroupQuad)                                    \
    X(shaderSubgroupExtendedTypes)                     \
    X(shaderSubgroupUniformControlFlow)                \
    X(shaderUniformBufferArrayDynamicIndexing)         \
    X(shaderStorageBufferArrayDynamicIndexing)         \
    X(shaderSampledImageArrayDynamicIndexing)          \
    X(shaderStorageImageArrayDynamicIndexing)          \
    X(shaderUniformBufferArrayNonUniformIndexing)      \
    X(shaderStorageBufferArrayNonUniformIndexing)      \
    X(shaderSampledImageArrayNonUniformIndexing)       \
    X(shaderStorageImageArrayNonUniformIndexing)       \
    X(runtimeDescriptorArray)                          \
    X(shaderImageGatherExtended)                       \
    X(shaderStorageImageExtendedFormats)               \
    X(shaderStorageImageReadWithoutFormat)             \
    X(shaderStorageImageWriteWithoutFormat)            \
    X(formatFeatureFlags2)                             \
    X(shaderUniformTexelBufferArrayDynamicIndexing)    \
    X(shaderStorageTexelBufferArrayDynamicIndexing)    \
    X(shaderUniformTexelBufferArrayNonUniformIndexing) \
    X(shaderStorageTexelBufferArrayNonUniformIndexing) \
    X(imageCubeArray)                                  \
    X(shaderSMBuiltins)                                \
    X(shaderDenormPreserveFloat16)                     \
    X(shaderDenormPreserveFloat32)                     \
    X(shaderDenormPreserveFloat64)                     \
    X(shaderDenormFlushToZeroFloat16)                  \
    X(shaderDenormFlushToZeroFloat32)                  \
    X(shaderDenormFlushToZeroFloat64)                  \
    X(shaderSignedZeroInfNanPreserveFloat16)           \
    X(shaderSignedZeroInfNanPreserveFloat32)           \
    X(shaderSignedZeroInfNanPreserveFloat64)           \
    X(shaderRoundingModeRTEFloat16)                    \
    X(shaderRoundingModeRTEFloat32)                    \
    X(shaderRoundingModeRTEFloat64)                    \
    X(shaderRoundingModeRTZFloat16)                    \
    X(shaderRoundingModeRTZFloat32)                    \
    X(shaderRoundingModeRTZFloat64)                    \
    X(shaderSubgroupRotate)                            \
    X(shaderSubgroupRotateClustered)                   \
    X(shaderMaximalReconvergence)                      \
    X(shaderQuadControl)                               \
    X(shaderExpectAssume)                              \
    X(shaderFloatControls2)                            \
    X(shaderBFloat16Type)                              \
    X(shaderBFloat16DotProduct)                        \
    X(shaderBFloat16CooperativeMatrix)                 \
    X(cooperativeMatrix)                               \
    X(cooperativeMatrix2)

typedef enum feature {
#define X(name) FEATURE_##name,
    FEATURES(X)
#undef X
    FEATURE_COUNT
} feature;

typedef struct feature_set {
    bool has[FEATURE_COUNT];
} feature_set;

/* Returns the feature's name as a static string, such as "shaderFloat64". */
const char *feature_name(feature which);

#endif
