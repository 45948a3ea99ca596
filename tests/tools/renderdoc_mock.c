/* Stands for librenderdoc.so, by RenderDoc's own header, and tells standard error of each capture.
 */
#include <renderdoc_app.h>
#include <stdio.h>

static uint32_t capturing;

static void start(RENDERDOC_DevicePointer instance, RENDERDOC_WindowHandle window)
{
    capturing = instance && !window;
    fputs("capture starts\n", stderr);
}

static uint32_t is_capturing(void)
{
    return capturing;
}

static uint32_t end(RENDERDOC_DevicePointer instance, RENDERDOC_WindowHandle window)
{
    capturing = 0;
    fputs("capture ends\n", stderr);
    return instance && !window;
}

int RENDERDOC_GetAPI(RENDERDOC_Version version, void **api)
{
    static RENDERDOC_API_1_0_0 table = {
        .StartFrameCapture = start, .IsFrameCapturing = is_capturing, .EndFrameCapture = end};
    *api = &table;
    return version == eRENDERDOC_API_Version_1_0_0;
}
