/* Fakes VK_NVX_binary_import above any driver. It reads the PTX itself, so nothing here trusts the
 * library's reader. */
#include "tests/support/spy_cuda.h"

#include "tests/support/spy_hook.h"

#include <ctype.h>
#include <stdatomic.h>

#define SPY_LAYER SPY_LAYER_QUEUES
#define EXTENSION VK_NVX_BINARY_IMPORT_EXTENSION_NAME

enum {
    NVIDIA = 0x10de
};

static uint32_t faked_id; /* 0: the adapters keep their own */
static bool supplying;
static atomic_bool faking;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER; /* guards the lists */
static spy_cuda_launch **launches;
static size_t launch_count;
static void **kept;
static size_t kept_count;

void spy_fake_cuda(uint32_t device_id)
{
    faked_id = device_id;
}

void spy_supply_cuda(void)
{
    supplying = true;
}

bool spy_is_faking_cuda(void)
{
    return faking;
}

bool spy_supplies_cuda(const char *name)
{
    return faking && strstr(name, "Cu") && strstr(name, "NVX");
}

/* Returns a copy that is followed by a 0, and lasts until the test ends. */
static void *keep(const void *bytes, size_t size)
{
    void *copy = memcpy(test_allocate(size + 1), bytes, size);
    pthread_mutex_lock(&lock);
    kept = test_grow(kept, kept_count, sizeof *kept);
    kept[kept_count++] = copy;
    pthread_mutex_unlock(&lock);
    return copy;
}

/* ---- The adapter ---------------------------------------------------------------------------- */

HOOK(void, vkGetPhysicalDeviceProperties, VkPhysicalDevice adapter,
     VkPhysicalDeviceProperties *properties)
{
    NEXT(vkGetPhysicalDeviceProperties)(adapter, properties);
    if (faked_id) {
        properties->vendorID = NVIDIA;
        properties->deviceID = faked_id;
    }
}

static bool needs_the_fake(VkPhysicalDevice adapter)
{
    VkPhysicalDeviceProperties properties;
    NEXT(vkGetPhysicalDeviceProperties)(adapter, &properties);
    return faked_id || (supplying && properties.vendorID != NVIDIA);
}

HOOK(VkResult, vkEnumerateDeviceExtensionProperties, VkPhysicalDevice adapter, const char *layer,
     uint32_t *count, VkExtensionProperties *extensions)
{
    static const VkExtensionProperties added[] = {{EXTENSION, 1},
                                                  {VK_NV_SHADER_SM_BUILTINS_EXTENSION_NAME, 1}};
    uint32_t room = extensions ? *count : UINT32_MAX;
    VkResult result = NEXT(vkEnumerateDeviceExtensionProperties)(adapter, layer, count, extensions);
    size_t wanted = faked_id ? COUNT_OF(added) : needs_the_fake(adapter);
    for (size_t i = 0; result == VK_SUCCESS && i < wanted && *count < room; i++, ++*count) {
        if (extensions)
            extensions[*count] = added[i];
    }
    return result;
}

HOOK(void, vkGetPhysicalDeviceProperties2, VkPhysicalDevice adapter,
     VkPhysicalDeviceProperties2 *properties)
{
    NEXT(vkGetPhysicalDeviceProperties2)(adapter, properties);
    VkPhysicalDeviceShaderSMBuiltinsPropertiesNV *cores = spy_find_in_chain(
        properties, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_SM_BUILTINS_PROPERTIES_NV);
    if (faked_id && cores)
        cores->shaderSMCount = SPY_MULTIPROCESSORS;
}

HOOK(VkResult, vkCreateDevice, VkPhysicalDevice adapter, const VkDeviceCreateInfo *info,
     spy_allocator allocator, VkDevice *device)
{
    faking = needs_the_fake(adapter);
    const char *names[info->enabledExtensionCount + 1];
    VkDeviceCreateInfo real = *info;
    real.ppEnabledExtensionNames = names;
    real.enabledExtensionCount = 0;
    for (uint32_t i = 0; i < info->enabledExtensionCount; i++) {
        if (!faking || strcmp(info->ppEnabledExtensionNames[i], EXTENSION) != 0)
            names[real.enabledExtensionCount++] = info->ppEnabledExtensionNames[i];
    }
    return NEXT(vkCreateDevice)(adapter, &real, allocator, device);
}

/* ---- Modules and functions ------------------------------------------------------------------ */

/* A module's handle is its code, and a function's is the part of a launch that never changes. */

HOOK(VkResult, vkCreateCuModuleNVX, VkDevice device, const VkCuModuleCreateInfoNVX *info,
     spy_allocator allocator, VkCuModuleNVX *module)
{
    if (!faking)
        return NEXT(vkCreateCuModuleNVX)(device, info, allocator, module);
    const char *code = info->pData;
    ck_assert_msg(code[0] == 0x7f || code[info->dataSize - 1] == 0, "the PTX does not end with 0");
    *module = keep(code, info->dataSize);
    return VK_SUCCESS;
}

static void blank_comments(char *text)
{
    for (char *at = text; (at = strchr(at, '/')); at += *at != 0) {
        const char *end = at[1] == '/' ? strchrnul(at, '\n') : at;
        if (at[1] == '*' && strstr(at + 2, "*/"))
            end = strstr(at + 2, "*/") + 2;
        memset(at, ' ', (size_t)(end - at));
    }
}

/* Returns where the entry's name ends, or NULL. */
static char *find_entry(char *text, const char *name)
{
    for (char *at = text; (at = strstr(at, ".entry"));) {
        at += strlen(".entry");
        at += strspn(at, " \t\r\n");
        if (strcspn(at, " \t\r\n({") == strlen(name) && strncmp(at, name, strlen(name)) == 0)
            return at + strlen(name);
    }
    return NULL;
}

static size_t size_of_parameter(const char *declaration)
{
    const char *type = declaration, *length = strchr(declaration, '[');
    while ((type = strchr(type, '.')) && !(strchr("busf", type[1]) && isdigit(type[2])))
        type++;
    ck_assert_ptr_nonnull(type);
    return strtoul(type + 2, NULL, 10) / 8 * (length ? strtoul(length + 1, NULL, 0) : 1);
}

static void read_parameters(spy_cuda_launch *function)
{
    char *text = keep(function->code, strlen(function->code)), *rest;
    blank_comments(text);
    char *list = find_entry(text, function->entry);
    ck_assert_msg(list, "the driver was asked for the missing entry \"%s\"", function->entry);
    list[strcspn(list, "){")] = 0;
    for (char *each = strtok_r(list, ",", &rest); each && strstr(each, ".param");
         each = strtok_r(NULL, ",", &rest)) {
        ck_assert_uint_lt(function->parameter_count, SPY_MOST_CUDA_PARAMETERS);
        function->parameter_sizes[function->parameter_count++] = size_of_parameter(each);
    }
}

HOOK(VkResult, vkCreateCuFunctionNVX, VkDevice device, const VkCuFunctionCreateInfoNVX *info,
     spy_allocator allocator, VkCuFunctionNVX *function)
{
    if (!faking)
        return NEXT(vkCreateCuFunctionNVX)(device, info, allocator, function);
    spy_cuda_launch made = {(const char *)info->module,
                            .entry = keep(info->pName, strlen(info->pName))};
    if (made.code[0] != 0x7f)
        read_parameters(&made);
    *function = keep(&made, sizeof made);
    return VK_SUCCESS;
}

HOOK(void, vkDestroyCuModuleNVX, VkDevice device, VkCuModuleNVX module, spy_allocator allocator)
{
    if (!faking)
        NEXT(vkDestroyCuModuleNVX)(device, module, allocator);
}

HOOK(void, vkDestroyCuFunctionNVX, VkDevice device, VkCuFunctionNVX function,
     spy_allocator allocator)
{
    if (!faking)
        NEXT(vkDestroyCuFunctionNVX)(device, function, allocator);
}

/* ---- Launches ------------------------------------------------------------------------------- */

HOOK(void, vkCmdCuLaunchKernelNVX, VkCommandBuffer buffer, const VkCuLaunchInfoNVX *info)
{
    if (!faking) {
        NEXT(vkCmdCuLaunchKernelNVX)(buffer, info);
        return;
    }
    spy_cuda_launch *launch = keep(info->function, sizeof *launch);
    memcpy(launch->grid, (uint32_t[]){info->gridDimX, info->gridDimY, info->gridDimZ},
           sizeof launch->grid);
    memcpy(launch->block, (uint32_t[]){info->blockDimX, info->blockDimY, info->blockDimZ},
           sizeof launch->block);
    launch->shared_size = info->sharedMemBytes;
    ck_assert(launch->code[0] == 0x7f || info->paramCount == launch->parameter_count);
    for (size_t i = 0; i < launch->parameter_count; i++)
        launch->parameters[i] = keep(info->pParams[i], launch->parameter_sizes[i]);
    pthread_mutex_lock(&lock);
    launches = test_grow(launches, launch_count, sizeof(spy_cuda_launch *));
    launches[launch_count++] = launch;
    pthread_mutex_unlock(&lock);
}

size_t spy_cuda_launch_count(void)
{
    pthread_mutex_lock(&lock);
    size_t count = launch_count;
    pthread_mutex_unlock(&lock);
    return count;
}

const spy_cuda_launch *spy_cuda_launch_at(size_t index)
{
    ck_assert_uint_lt(index, spy_cuda_launch_count());
    pthread_mutex_lock(&lock);
    const spy_cuda_launch *launch = launches[index];
    pthread_mutex_unlock(&lock);
    return launch;
}
