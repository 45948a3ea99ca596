/* Preloaded into the CLI, this writes "spy +KIND" or "spy -KIND" to standard error for each device
 * object that is made or destroyed. A file named "lose" loses the open device. */
#include "runtime/millrace.h"

#include <dlfcn.h>
#include <stdio.h>
#include <unistd.h>

#define REAL(name) ((__typeof__(name) *)dlsym(RTLD_NEXT, #name))

static millrace_status tell(const char *what, millrace_status status)
{
    if (status == MILLRACE_OK)
        fprintf(stderr, "spy %s\n", what);
    return status;
}

#define SPY_ON(kind)                                                                       \
    millrace_status millrace_##kind##_create(                                              \
        millrace_device device, const millrace_##kind##_desc *desc, millrace_##kind *made) \
    {                                                                                      \
        return tell("+" #kind, REAL(millrace_##kind##_create)(device, desc, made));        \
    }                                                                                      \
    millrace_status millrace_##kind##_destroy(millrace_##kind kind)                        \
    {                                                                                      \
        return tell("-" #kind, REAL(millrace_##kind##_destroy)(kind));                     \
    }

SPY_ON(buffer)
SPY_ON(kernel)
SPY_ON(stream)
SPY_ON(event)

millrace_status millrace_device_open(const millrace_device_desc *desc, millrace_device *device)
{
    unlink("lose");
    return tell("+device", REAL(millrace_device_open)(desc, device));
}

millrace_status millrace_device_close(millrace_device device)
{
    return tell("-device", REAL(millrace_device_close)(device));
}

millrace_status millrace_device_synchronize(millrace_device device)
{
    return access("lose", F_OK) == 0 ? MILLRACE_ERROR_DEVICE_LOST
                                     : REAL(millrace_device_synchronize)(device);
}
