/* Implements the part of system.h that is particular to macOS. */
#include "runtime/base/system/system.h"

#include <dlfcn.h>
#include <mach-o/dyld.h>
#include <stdlib.h>
#include <unistd.h>

/* dyld looks in none of the folders where Homebrew, LunarG's SDK and MacPorts install, so those are
 * named. A bare name finds what the application's bundle or $DYLD_LIBRARY_PATH holds. MoltenVK can
 * stand in for the loader, but then there are no layers. */
#define WHEREVER_INSTALLED(name)                                             \
    name, "@executable_path/../Frameworks/" name, "/opt/homebrew/lib/" name, \
        "/usr/local/lib/" name, "/opt/local/lib/" name

const system_conventions this_system = {
    .path_separators = "/",
    .cache_variable = "HOME",
    .cache_subfolder = "/Library/Caches",
    .vulkan_loaders = (const char *const[]){WHEREVER_INSTALLED("libvulkan.1.dylib"),
                                            WHEREVER_INSTALLED("libMoltenVK.dylib"), NULL},
    .vulkan_advice = "Homebrew: vulkan-loader and molten-vk, or LunarG's Vulkan SDK",
    .renderdoc_library = "librenderdoc.dylib",
};

/* A thread can name only itself here. */
void system_name_thread(uv_thread_t thread, const char *name)
{
    (void)thread, (void)name;
}

bool system_is_privileged(void)
{
    return issetugid();
}

/* The allocator returns free pages by itself. */
void system_trim_heap(void)
{
}

/* This is dyld's interface for the destructors of C++, which run before a thread's variables are
 * freed. The destructor of a pthread key might run after that. */
extern void at_thread_exit(void (*run)(void *), void *argument) __asm__("__tlv_atexit");

bool system_at_thread_end(void (*run)(void *memory))
{
    at_thread_exit(run, system_thread_memory());
    return true;
}

bool system_at_exit(void (*run)(void))
{
    return atexit(run) == 0;
}

void system_first_at_exit(void (*run)(void))
{
    (void)run;
}

bool system_identify_binaries(const binary_walk *walk)
{
    Dl_info own;
    bool identified = dladdr(&this_system, &own) && walk->take_file(own.dli_fname);
    for (uint32_t i = 0; identified && i < _dyld_image_count(); i++) {
        const char *path = _dyld_get_image_name(i);
        identified = !path || !walk->is_wanted(path) || walk->take_file(path);
    }
    return identified;
}

/* ---- A doorbell is a pipe ------------------------------------------------------------------- */

int doorbell_open(doorbell *bell)
{
    uv_file ends[2];
    int error = uv_pipe(ends, UV_NONBLOCK_PIPE, UV_NONBLOCK_PIPE);
    if (!error)
        *bell = (doorbell){.readable = ends[0], .writable = ends[1]};
    return error;
}

/* If the pipe is full, it is readable already. */
void doorbell_ring(const doorbell *bell)
{
    (void)write((int)bell->writable, "", 1);
}

void doorbell_clear(const doorbell *bell)
{
    char rings[256];
    while (read((int)bell->readable, rings, sizeof rings) > 0)
        continue;
}

void doorbell_close(const doorbell *bell)
{
    close((int)bell->readable);
    close((int)bell->writable);
}
