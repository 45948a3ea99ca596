/* Debuggers and profilers: whether one is listening, and RenderDoc's captures. RenderDoc must be in
 * the process before Vulkan starts, so it is only ever found here, never loaded. */
#include "runtime/vulkan/device.h"

#include <dlfcn.h>

enum {
    MOST_TOOLS = 16,
    RENDERDOC_VERSION_1_0_0 = 10000
};

/* RenderDoc's table of functions, which only grows at its end. */
typedef struct renderdoc_api {
    void (*unused[19])(void);
    void (*start_capture)(void *instance, void *window);
    uint32_t (*is_capturing)(void);
    uint32_t (*end_capture)(void *instance, void *window);
} renderdoc_api;

static const renderdoc_api *find_renderdoc(void)
{
    void *library = dlopen("librenderdoc.so", RTLD_NOW | RTLD_NOLOAD), *api = NULL;
    if (!library)
        return NULL;
    int (*get_api)(int, void **) = (int (*)(int, void **))dlsym(library, "RENDERDOC_GetAPI");
    bool found = get_api && get_api(RENDERDOC_VERSION_1_0_0, &api) == 1;
    dlclose(library);
    return found ? api : NULL;
}

bool tools_want_labels(const physical_device *physical)
{
    if (find_renderdoc())
        return true;
    PFN_vkGetPhysicalDeviceToolProperties list = physical->offer.version >= VK_API_VERSION_1_3
                                                     ? vkGetPhysicalDeviceToolProperties
                                                     : vkGetPhysicalDeviceToolPropertiesEXT;
    VkPhysicalDeviceToolProperties tools[MOST_TOOLS];
    uint32_t count = MOST_TOOLS;
    for (uint32_t i = 0; i < count; i++)
        tools[i] = (VkPhysicalDeviceToolProperties){
            .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_TOOL_PROPERTIES};
    if (!physical->offer.has[PART_tooling] || !list || list(physical->native, &count, tools) < 0)
        return false;
    for (uint32_t i = 0; i < count; i++) {
        if (tools[i].purposes & VK_TOOL_PURPOSE_DEBUG_MARKERS_BIT_EXT)
            return true;
    }
    return false;
}

static millrace_status reach_renderdoc(const renderdoc_api **api)
{
    *api = find_renderdoc();
    return *api ? MILLRACE_OK
                : FAIL(MILLRACE_ERROR_UNSUPPORTED,
                       "RenderDoc is not in this process; start the program from RenderDoc, or "
                       "with `renderdoccmd capture`");
}

/* RenderDoc knows an instance by the loader's dispatch table, which is its first word. */
static void *instance_key(const gpu *device)
{
    return *(void **)device->physical->instance;
}

millrace_status gpu_renderdoc_begin(gpu *device)
{
    const renderdoc_api *api;
    TRY(reach_renderdoc(&api));
    if (api->is_capturing())
        return FAIL_INVALID("RenderDoc is capturing already; end that capture first");
    api->start_capture(instance_key(device), NULL);
    return api->is_capturing()
               ? MILLRACE_OK
               : FAIL(MILLRACE_ERROR_UNSUPPORTED,
                      "RenderDoc did not start a capture; see that its Vulkan layer is registered "
                      "(`renderdoccmd vulkanlayer --explain`)");
}

millrace_status gpu_renderdoc_end(gpu *device)
{
    const renderdoc_api *api;
    TRY(reach_renderdoc(&api));
    if (!api->is_capturing())
        return FAIL_INVALID("RenderDoc is not capturing; call millrace_renderdoc_begin first");
    return api->end_capture(instance_key(device), NULL)
               ? MILLRACE_OK
               : FAIL(MILLRACE_ERROR_UNSUPPORTED, "RenderDoc could not make the capture");
}
