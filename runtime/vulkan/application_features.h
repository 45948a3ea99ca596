/* Reads and extends the features that an application's VkDeviceCreateInfo enables. Vulkan has two
 * places for a flag that became core: its extension's struct, and that of its version. A chain may
 * hold only one of them, and the application may have chosen either. */
#ifndef RUNTIME_VULKAN_APPLICATION_FEATURES_H
#define RUNTIME_VULKAN_APPLICATION_FEATURES_H

#include "runtime/vulkan/features.h"

/* Takes out of `offer` all that `enabled` does not enable. */
void application_features_restrict(feature_offer *offer, const VkDeviceCreateInfo *enabled);

/* Returns whether `info` lets any kind of buffer descriptor be updated after it is bound. */
bool application_features_update_bound_buffers(const VkDeviceCreateInfo *info);

/* Any feature struct of Vulkan 1.1 or 1.2 that has only its own extension's flags. */
typedef struct flag_struct {
    VkStructureType sType;
    void *pNext;
    VkBool32 flags[20]; /* as many as descriptor indexing has */
} flag_struct;

/* The structs that merging may link into a chain, beside those of the feature_request. */
typedef struct merged_features {
    flag_struct promoted[12];
} merged_features;

/* Makes `info`, which is a copy of the application's, enable the features of `request` too. It sets
 * the flags that the application's chain has a place for, and puts structs for the others in front
 * of that chain. They lie in `request` and in `added`, which is zeroed. */
void application_features_merge(VkDeviceCreateInfo *info, feature_request *request,
                                merged_features *added);

#endif
