/* The modules are looked for beside the program, so the build folder can be moved as a whole. */
#include "bench/cuda_module.h"

#include <dlfcn.h>
#include <errno.h>
#include <libgen.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

typedef const char *select_card_function(const uint8_t *uuid);

typedef struct module_file {
    const char *name;
    const char *needs;
    char why_absent[PATH_MAX];
} module_file;

bool bench_find_beside(const char *name, char *path, size_t size)
{
    char own[PATH_MAX] = "";
    if (readlink("/proc/self/exe", own, sizeof own - 1) < 0)
        bench_fail("cannot read /proc/self/exe: %s", strerror(errno));
    return (size_t)snprintf(path, size, "%s/%s", dirname(own), name) < size &&
           access(path, F_OK) == 0;
}

static void *find_symbol(cuda_module *module, const char *name)
{
    void *symbol = dlsym(module, name);
    if (!symbol)
        bench_fail("a CUDA module lacks %s; build it again with `make bench`", name);
    return symbol;
}

static cuda_module *load(module_file *file, const char **absent)
{
    char path[PATH_MAX];
    bool is_there = bench_find_beside(file->name, path, sizeof path);
    cuda_module *module = is_there ? dlopen(path, RTLD_NOW | RTLD_LOCAL) : NULL;
    if (module)
        return module;
    if (is_there)
        snprintf(file->why_absent, sizeof file->why_absent, "%s", dlerror());
    else
        snprintf(file->why_absent, sizeof file->why_absent,
                 "%s is not beside the program; `make bench` builds it if it finds %s", file->name,
                 file->needs);
    *absent = file->why_absent;
    return NULL;
}

cuda_module *cuda_module_open(const millrace_adapter_info *adapter, const char **absent)
{
    static module_file file = {.name = "millrace-bench-cuda.so", .needs = "nvcc"};
    cuda_module *module = load(&file, absent);
    if (!module)
        return NULL;
    *absent = ((select_card_function *)find_symbol(module, "cuda_peer_select_card"))(adapter->uuid);
    return *absent ? NULL : module;
}

cuda_module *cuda_module_open_libraries(const char **absent)
{
    static module_file file = {.name = "millrace-bench-cuda-libraries.so",
                               .needs = "cuBLAS, cuSPARSE and cuFFT"};
    return load(&file, absent);
}

bench_function *cuda_module_function(cuda_module *module, const char *name)
{
    return (bench_function *)find_symbol(module, name);
}
