/* Holds the lock that keeps calls from overlapping in an old validation layer. */
#include "runtime/vulkan/layer_guard.h"

/* The layer's table of names belongs to the instance, so all devices share this. Under a newer
 * layer, only layer_fences.c takes it. */
static monitor lock;

monitor *layer_guard_enter(void)
{
    monitor_enter(&lock);
    return &lock;
}
