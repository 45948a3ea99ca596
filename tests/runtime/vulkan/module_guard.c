/* No call on a CUDA module overlaps the creation or destruction of a device. */
#include "tests/support/fixture.h"
#include "tests/support/spy_cuda.h"
#include "tests/support/spy_hook.h"

#include <stdatomic.h>
#include <unistd.h>

#define SPY_LAYER SPY_LAYER_TEST

enum {
    DEVICES = 4,
    DEVICE_MICROSECONDS = 20000,
    MODULE_MICROSECONDS = 300
};

static atomic_bool watching;
static atomic_int device_calls, module_calls; /* under way */
static atomic_int kernels_made;
static _Atomic(const char *) overlapping_function = "none";

/* Each call lasts long enough for the other thread to reach one of its own. */
static void watch(const char *function, bool on_device)
{
    atomic_int *own = on_device ? &device_calls : &module_calls;
    if (!watching)
        return;
    ++*own;
    if (device_calls > 0 && module_calls > 0)
        overlapping_function = function;
    usleep(on_device ? DEVICE_MICROSECONDS : MODULE_MICROSECONDS);
    --*own;
}

#define WATCH(type, name, on_device, count, ...)      \
    HOOK(type, name, PARAMETERS_##count(__VA_ARGS__)) \
    {                                                 \
        watch(#name, on_device);                      \
        return NEXT(name)(ARGUMENTS_##count);         \
    }

WATCH(VkResult, vkCreateDevice, true, 4, VkPhysicalDevice, const VkDeviceCreateInfo *,
      spy_allocator, VkDevice *)
WATCH(void, vkDestroyDevice, true, 2, VkDevice, spy_allocator)
WATCH(VkResult, vkCreateCuModuleNVX, false, 4, VkDevice, const VkCuModuleCreateInfoNVX *,
      spy_allocator, VkCuModuleNVX *)
WATCH(void, vkDestroyCuModuleNVX, false, 3, VkDevice, VkCuModuleNVX, spy_allocator)

static void *load_and_unload(void *shared)
{
    const fixture *f = shared;
    const millrace_cuda_desc *cuda = MILLRACE_DESC(
        millrace_cuda_desc, .code = ".version 8.0\n.target sm_90\n.address_size 64\n.entry e() {}",
        .block_size = {1});
    while (watching) {
        millrace_kernel kernel;
        OK(millrace_kernel_create(f->device, MILLRACE_DESC(millrace_kernel_desc, .cuda = cuda),
                                  &kernel));
        OK(millrace_kernel_destroy(kernel));
        kernels_made++;
    }
    return NULL;
}

TEST(no_module_is_loaded_or_unloaded_while_a_device_opens_or_closes)
{
    test_needs_default_path();
    spy_fake_cuda(SPY_H100);
    fixture f = fixture_open();
    require_feature(&f, "cudaKernels");
    watching = true;
    pthread_t loader = start_thread(load_and_unload, &f);
    for (int i = 0; i < DEVICES; i++) {
        millrace_device other;
        while (kernels_made <= i)
            usleep(MODULE_MICROSECONDS);
        OK(millrace_device_open(NULL, &other));
        OK(millrace_device_close(other));
    }
    watching = false;
    join_thread(loader);
    ck_assert_str_eq(overlapping_function, "none");
    fixture_close(&f);
}
END_TEST
