/* Looks up the functions that functions.h lists. */
#include "runtime/vulkan/functions.h"

void functions_load_loader(instance_functions *vk, PFN_vkGetInstanceProcAddr look_up)
{
    vk->vkGetInstanceProcAddr = look_up;
#define LOAD(name) vk->name = (PFN_##name)look_up(VK_NULL_HANDLE, #name);
    LOADER_FUNCTIONS(LOAD)
#undef LOAD
}

void functions_load_instance(instance_functions *vk, VkInstance instance)
{
#define LOAD(name) vk->name = (PFN_##name)vk->vkGetInstanceProcAddr(instance, #name);
    INSTANCE_FUNCTIONS(LOAD)
#undef LOAD
}

void functions_load_device(device_functions *vk, const instance_functions *from, VkDevice device)
{
#define LOAD(name) vk->name = (PFN_##name)from->vkGetDeviceProcAddr(device, #name);
    DEVICE_FUNCTIONS(LOAD)
#undef LOAD
}
