/* Holds the lock that keeps calls from overlapping in an old validation layer. */
#include "runtime/vulkan/layer_guard.h"

enum {
    FIRST_THREAD_SAFE_LAYER = VK_MAKE_API_VERSION(0, 1, 3, 275)
};

/* The layer's tables belong to the instance, so all devices share this. */
static monitor lock;

bool layer_guard_is_needed(uint32_t layer_version, VkToolPurposeFlags tools)
{
    /* A tool's version is free text, so a layer that someone else has loaded counts as old. */
    return layer_version ? layer_version < FIRST_THREAD_SAFE_LAYER
                         : (tools & VK_TOOL_PURPOSE_VALIDATION_BIT_EXT) != 0;
}

monitor *layer_guard_enter(void)
{
    monitor_enter(&lock);
    return &lock;
}
