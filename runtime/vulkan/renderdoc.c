/* Starts and ends RenderDoc captures. */
#include "runtime/base/system/system.h"
#include "runtime/vulkan/device.h"

/* Where RenderDoc does not run, as on macOS, no package has its header. */
#if __has_include(<renderdoc_app.h>)
#include <renderdoc_app.h>

/* Returns RenderDoc's API, or NULL. RenderDoc must be in the process before Vulkan starts, so its
 * library is only looked for here, never loaded. */
static const RENDERDOC_API_1_0_0 *find_renderdoc(void)
{
    void *api = NULL;
    pRENDERDOC_GetAPI get_api = (pRENDERDOC_GetAPI)system_find_loaded_function(
        this_system.renderdoc_library, "RENDERDOC_GetAPI");
    return get_api && get_api(eRENDERDOC_API_Version_1_0_0, &api) == 1 ? api : NULL;
}

bool renderdoc_is_attached(void)
{
    return find_renderdoc();
}

static millrace_status require_renderdoc(const RENDERDOC_API_1_0_0 **api)
{
    *api = find_renderdoc();
    return *api ? MILLRACE_OK
                : FAIL(MILLRACE_ERROR_UNSUPPORTED,
                       "RenderDoc is not in this process; start the program from RenderDoc, or "
                       "with `renderdoccmd capture`");
}

static RENDERDOC_DevicePointer instance_key(const gpu *device)
{
    return RENDERDOC_DEVICEPOINTER_FROM_VKINSTANCE(device->physical->instance->native);
}

millrace_status gpu_renderdoc_begin(gpu *device)
{
    const RENDERDOC_API_1_0_0 *api;
    TRY(require_renderdoc(&api));
    if (api->IsFrameCapturing())
        return FAIL_INVALID("RenderDoc is capturing already; end that capture first");
    api->StartFrameCapture(instance_key(device), NULL);
    return api->IsFrameCapturing()
               ? MILLRACE_OK
               : FAIL(MILLRACE_ERROR_UNSUPPORTED,
                      "RenderDoc did not start a capture; see that its Vulkan layer is registered "
                      "(`renderdoccmd vulkanlayer --explain`)");
}

millrace_status gpu_renderdoc_end(gpu *device)
{
    const RENDERDOC_API_1_0_0 *api;
    TRY(require_renderdoc(&api));
    if (!api->IsFrameCapturing())
        return FAIL_INVALID("RenderDoc is not capturing; call millrace_renderdoc_begin first");
    return api->EndFrameCapture(instance_key(device), NULL)
               ? MILLRACE_OK
               : FAIL(MILLRACE_ERROR_UNSUPPORTED, "RenderDoc could not make the capture");
}

#else

bool renderdoc_is_attached(void)
{
    return false;
}

millrace_status gpu_renderdoc_begin(gpu *device)
{
    (void)device;
    return FAIL(MILLRACE_ERROR_UNSUPPORTED,
                "Millrace was built without RenderDoc's header, renderdoc_app.h");
}

millrace_status gpu_renderdoc_end(gpu *device)
{
    return gpu_renderdoc_begin(device);
}

#endif
