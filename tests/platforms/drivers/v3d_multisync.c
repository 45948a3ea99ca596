/* Answers the questions that the Raspberry Pi's driver asks of the kernel, and that Mesa's shim for
 * it does not know. It is preloaded ahead of that shim. */
#include <dlfcn.h>
#include <stdint.h>

/* These are from Linux's v3d_drm.h. */
#define DRM_IOCTL_V3D_GET_PARAM 0xc0106444u
enum {
    SUPPORTS_MULTISYNC_EXT = 11,
    MAX_PERF_COUNTERS = 13
};

typedef struct v3d_parameter {
    uint32_t which, padding;
    uint64_t value;
} v3d_parameter;

typedef int ioctl_function(int file, unsigned long request, void *argument);

__attribute__((visibility("default"))) int ioctl(int file, unsigned long request, void *argument)
{
    v3d_parameter *asked = argument;
    if ((uint32_t)request == DRM_IOCTL_V3D_GET_PARAM && asked->which >= SUPPORTS_MULTISYNC_EXT &&
        asked->which <= MAX_PERF_COUNTERS) {
        asked->value = asked->which == SUPPORTS_MULTISYNC_EXT;
        return 0;
    }
    return ((ioctl_function *)dlsym(RTLD_NEXT, "ioctl"))(file, request, argument);
}
