/* Loads and launches CUDA kernels through VK_NVX_binary_import. Such a launch obeys the compute
 * stage's barriers as a dispatch does, but takes addresses and values in place of descriptors. */
#include "runtime/cuda/architecture.h"
#include "runtime/vulkan/commands.h"
#include "runtime/vulkan/module_guard.h"
#include "runtime/vulkan/stale_code.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct gpu_cuda_kernel {
    VkCuModuleNVX module;
    VkCuFunctionNVX function;
    const cuda_code *code;
    char *label; /* NULL unless its launches are labelled */
};

/* The driver compiles PTX without knowing the block size, and may take more registers than a large
 * block can have. Stating the size prevents that. */
static bool needs_thread_bound(const cuda_code *code)
{
    const cuda_entry *entry = &code->entry;
    return !code->is_cubin && !entry->required_block[0] && !entry->most_threads &&
           !entry->registers &&
           cuda_block_threads(code) > CUDA_BLOCK_REGISTERS / CUDA_THREAD_REGISTERS;
}

/* Returns the PTX with that bound on its entry, for the caller to free; NULL without memory. */
static char *add_thread_bound(const cuda_code *code)
{
    const char *text = code->desc.code;
    const uint32_t *block = code->desc.block_size;
    size_t size = code->desc.code_size + sizeof " .maxntid 1024, 1024, 64 ";
    char *bounded = malloc(size);
    if (bounded)
        snprintf(bounded, size, "%.*s .maxntid %u, %u, %u %s", (int)code->entry.body, text,
                 block[0], block[1], block[2], text + code->entry.body);
    return bounded;
}

static VkResult create_module(gpu *device, const void *data, size_t size, VkCuModuleNVX *module)
{
    VkCuModuleCreateInfoNVX info = {
        .sType = VK_STRUCTURE_TYPE_CU_MODULE_CREATE_INFO_NVX, .dataSize = size, .pData = data};
    return device->vk.vkCreateCuModuleNVX(device->native, &info, NULL, module);
}

/* Loads and unloads PTX that has the entry's version and target, but nothing in it to be wrong. */
static VkResult try_empty_ptx(gpu *device, const cuda_entry *entry)
{
    char text[128];
    snprintf(text, sizeof text,
             ".version %u.%u\n.target sm_%u%.1s\n.address_size 64\n.entry empty() { ret; }\n",
             entry->version[0], entry->version[1], entry->architecture, &entry->suffix);
    VkCuModuleNVX module;
    VkResult result = create_module(device, text, strlen(text) + 1, &module);
    if (result == VK_SUCCESS)
        device->vk.vkDestroyCuModuleNVX(device->native, module, NULL);
    return result;
}

static bool is_refusal(VkResult result)
{
    return result != VK_SUCCESS && vulkan_status(result, MILLRACE_OK) == MILLRACE_OK;
}

/* The driver gives no reason for refusing code, so this finds out what it can. */
static millrace_status check_loaded(gpu *device, VkResult result, const cuda_code *code)
{
    const cuda_entry *entry = &code->entry;
    if (!is_refusal(result))
        return vulkan_check(result, "load the CUDA code into the driver");
    if (code->is_cubin)
        return FAIL(MILLRACE_ERROR_UNSUPPORTED,
                    "the driver refuses the cubin for sm_%u: it is for another GPU, from a CUDA "
                    "toolkit that is newer than the driver, or damaged",
                    entry->architecture);
    if (is_refusal(try_empty_ptx(device, entry)))
        return FAIL(MILLRACE_ERROR_UNSUPPORTED,
                    "\"%s\" (%s) takes no PTX of version %u.%u for sm_%u%.1s; update the driver, "
                    "or make the PTX with an older toolkit or for this GPU",
                    device->on->info.name, device->on->info.driver, entry->version[0],
                    entry->version[1], entry->architecture, &entry->suffix);
    return FAIL(MILLRACE_ERROR_COMPILE,
                "the driver refuses the PTX, and does not say why; `ptxas -arch=sm_%u%.1s` shows "
                "the errors",
                entry->architecture, &entry->suffix);
}

static millrace_status load(gpu *device, const void *data, gpu_cuda_kernel *kernel)
{
    const cuda_code *code = kernel->code;
    size_t size = code->is_cubin ? code->desc.code_size : strlen(data) + 1;
    VkCuModuleNVX module;
    TRY(check_loaded(device, create_module(device, data, size, &module), code));
    kernel->module = module;
    VkCuFunctionCreateInfoNVX function_info = {
        .sType = VK_STRUCTURE_TYPE_CU_FUNCTION_CREATE_INFO_NVX,
        .module = module,
        .pName = code->desc.entry,
    };
    VkCuFunctionNVX function;
    TRY(check_loaded(
        device, device->vk.vkCreateCuFunctionNVX(device->native, &function_info, NULL, &function),
        code));
    kernel->function = function;
    return MILLRACE_OK;
}

millrace_status gpu_cuda_kernel_create(gpu *device, const cuda_code *code, const char *label,
                                       gpu_cuda_kernel **result)
{
    TRY(cuda_check_adapter(device->on, code));
    gpu_cuda_kernel *kernel = calloc(1, sizeof *kernel);
    char *bounded = needs_thread_bound(code) ? add_thread_bound(code) : NULL;
    millrace_status status;
    if (!kernel || (needs_thread_bound(code) && !bounded)) {
        status = FAIL_HOST_MEMORY("a CUDA kernel");
    } else {
        kernel->code = code;
        if (device->physical->labels_commands)
            kernel->label = strdup(label); /* without memory, its launches go unlabelled */
        uint64_t mark = stale_code_begin(device);
        module_guard_enter_shared();
        status = load(device, bounded ? bounded : code->desc.code, kernel);
        module_guard_leave_shared();
        status = stale_code_end(device, mark, status);
    }
    free(bounded);
    if (status == MILLRACE_OK)
        *result = kernel;
    else
        gpu_cuda_kernel_destroy(device, kernel);
    return status;
}

void gpu_cuda_kernel_destroy(gpu *device, gpu_cuda_kernel *kernel)
{
    if (!kernel)
        return;
    module_guard_enter_shared();
    if (kernel->function)
        device->vk.vkDestroyCuFunctionNVX(device->native, kernel->function, NULL);
    if (kernel->module)
        device->vk.vkDestroyCuModuleNVX(device->native, kernel->module, NULL);
    module_guard_leave_shared();
    free(kernel->label);
    free(kernel);
}

void gpu_cuda_launch(gpu_commands *commands, const gpu_cuda_kernel *kernel,
                     const uint64_t *addresses, const void *push, millrace_grid groups)
{
    static const uint64_t null_pointer;
    if (commands->failure != VK_SUCCESS)
        return;
    const cuda_code *code = kernel->code;
    const millrace_cuda_desc *desc = &code->desc;
    const void *parameters[CUDA_MOST_PARAMETERS];
    for (size_t i = 0; i < desc->parameter_count; i++) {
        if (desc->parameters[i].is_value)
            parameters[i] = (const char *)push + code->places[i];
        else
            parameters[i] =
                desc->parameters[i].is_null ? &null_pointer : &addresses[code->places[i]];
    }
    VkCuLaunchInfoNVX info = {
        .sType = VK_STRUCTURE_TYPE_CU_LAUNCH_INFO_NVX,
        .function = kernel->function,
        .gridDimX = groups.x,
        .gridDimY = groups.y,
        .gridDimZ = groups.z,
        .blockDimX = desc->block_size[0],
        .blockDimY = desc->block_size[1],
        .blockDimZ = desc->block_size[2],
        .sharedMemBytes = desc->shared_size,
        .paramCount = desc->parameter_count,
        .pParams = parameters,
    };
    commands_begin_label(commands, kernel->label);
    commands->device->vk.vkCmdCuLaunchKernelNVX(commands->native, &info);
    commands_end_label(commands, kernel->label);
    commands->bound = NULL; /* The extension does not promise that a bound pipeline stays so. */
}
