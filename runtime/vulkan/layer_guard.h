/* Keeps apart the Vulkan calls that corrupt an old validation layer when they overlap.
 *
 * Vulkan lets all of them overlap. But before version 1.3.275 the layer does these without a lock:
 *
 * - Destroying a command pool erases from the instance's table of command labels. Labelling,
 *   allocating and resetting command buffers use that table, and so does each message.
 * - A message reads the table of objects' names, which naming an object changes. Even a correct
 *   program causes one, about the general layout, with each copy to or from an image.
 * - Reading a timeline's value inserts into that timeline's list of waits. */
#ifndef RUNTIME_VULKAN_LAYER_GUARD_H
#define RUNTIME_VULKAN_LAYER_GUARD_H

#include "runtime/base/monitor.h"
#include "runtime/vulkan/device.h"

/* Whether the calls need the guard. `layer_version` is that of the layer that Millrace has loaded,
 * or 0, and `tools` has the purposes of the tools that others have attached. */
bool layer_guard_is_needed(uint32_t layer_version, VkToolPurposeFlags tools);

monitor *layer_guard_enter(void);

static inline void layer_guard_leave(monitor *const *entered)
{
    if (*entered)
        monitor_leave(*entered);
}

/* Guards the rest of the enclosing block, which must not wait for the device. */
#define LAYER_GUARD(device)                                                      \
    __attribute__((cleanup(layer_guard_leave), unused)) monitor *const entered = \
        (device)->physical->guards_layer ? layer_guard_enter() : NULL

#endif
