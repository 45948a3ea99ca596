/* The module is looked for beside the program, so the build folder can be moved as a whole. */
#include "bench/cuda_module.h"

#include <dlfcn.h>
#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#define MODULE_NAME "millrace-bench-cuda.so"

typedef const char *select_card_function(const uint8_t *uuid);

static void *find_symbol(cuda_module *module, const char *name)
{
    void *symbol = dlsym(module, name);
    if (!symbol)
        bench_fail(MODULE_NAME " lacks %s; build it again with `make bench`", name);
    return symbol;
}

cuda_module *cuda_module_open(const millrace_adapter_info *adapter, const char **absent)
{
    char path[PATH_MAX + sizeof MODULE_NAME] = "";
    if (readlink("/proc/self/exe", path, PATH_MAX) < 0)
        bench_fail("cannot read /proc/self/exe: %s", strerror(errno));
    memcpy(strrchr(path, '/') + 1, MODULE_NAME, sizeof MODULE_NAME);
    if (access(path, F_OK) != 0) {
        *absent = MODULE_NAME " is not beside the program; `make bench` builds it if it finds nvcc";
        return NULL;
    }

    cuda_module *module = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    if (!module) {
        static char reason[PATH_MAX];
        snprintf(reason, sizeof reason, "%s", dlerror());
        *absent = reason;
        return NULL;
    }
    *absent = ((select_card_function *)find_symbol(module, "cuda_peer_select_card"))(adapter->uuid);
    return *absent ? NULL : module;
}

bench_function *cuda_module_function(cuda_module *module, const char *name)
{
    return (bench_function *)find_symbol(module, name);
}
