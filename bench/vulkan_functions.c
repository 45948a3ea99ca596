/* Opens the Vulkan loader, and looks up the functions of an instance and of a device. */
#include "bench/vulkan_functions.h"

#include "bench/bench.h"

#include <dlfcn.h>

static PFN_vkVoidFunction required(PFN_vkVoidFunction function, const char *name)
{
    if (!function)
        bench_fail("Vulkan has no function %s", name);
    return function;
}

#define LOAD(look_up, owner, name) \
    vk->name = (PFN_vk##name)required(vk->look_up(owner, "vk" #name), "vk" #name);
#define LOAD_FROM_INSTANCE(name) LOAD(GetInstanceProcAddr, instance, name)
#define LOAD_FROM_DEVICE(name) LOAD(GetDeviceProcAddr, device, name)

void vulkan_functions_load(vulkan_functions *vk)
{
    void *loader = dlopen("libvulkan.so.1", RTLD_NOW);
    vk->GetInstanceProcAddr = loader ? dlsym(loader, "vkGetInstanceProcAddr") : NULL;
    if (!vk->GetInstanceProcAddr)
        bench_fail("cannot load Vulkan: %s", dlerror());
    LOAD(GetInstanceProcAddr, VK_NULL_HANDLE, CreateInstance)
}

void vulkan_functions_load_instance(vulkan_functions *vk, VkInstance instance)
{
    VULKAN_INSTANCE_FUNCTIONS(LOAD_FROM_INSTANCE)
}

void vulkan_functions_load_device(vulkan_functions *vk, VkDevice device)
{
    VULKAN_DEVICE_FUNCTIONS(LOAD_FROM_DEVICE)
}
