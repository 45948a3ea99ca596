/* Finds a GPU's CUDA architecture, and checks code against it. VK_NVX_binary_import tells neither
 * the architecture nor its limits, so they come from the PCI device ID. */
#include "runtime/cuda/architecture.h"

#include <inttypes.h>

/* The shared memory is the most for one block, from the CUDA Programming Guide's table of compute
 * capabilities. */
static const struct family {
    uint16_t first_id, last_id;
    uint16_t architecture, shared_kib;
} families[] = {
    {0x1340, 0x13bf, 50, 48},   /* Maxwell */
    {0x13c0, 0x143f, 52, 48},   /* Maxwell */
    {0x15f0, 0x15ff, 60, 48},   /* Pascal: P100 */
    {0x1600, 0x167f, 52, 48},   /* Maxwell */
    {0x1740, 0x17bf, 50, 48},   /* Maxwell */
    {0x17c0, 0x17ff, 52, 48},   /* Maxwell */
    {0x1b00, 0x1d7f, 61, 48},   /* Pascal */
    {0x1d80, 0x1dff, 70, 96},   /* Volta */
    {0x1e00, 0x1fff, 75, 64},   /* Turing */
    {0x2080, 0x20ff, 80, 163},  /* Ampere: A100 */
    {0x2180, 0x21ff, 75, 64},   /* Turing: GTX 16 */
    {0x2200, 0x227f, 86, 99},   /* Ampere */
    {0x2300, 0x237f, 90, 227},  /* Hopper */
    {0x2400, 0x25ff, 86, 99},   /* Ampere */
    {0x2680, 0x28ff, 89, 99},   /* Ada */
    {0x2900, 0x297f, 100, 227}, /* Blackwell: B200 */
    {0x2b80, 0x2dff, 120, 99},  /* Blackwell: RTX */
    {0x2f00, 0x2f7f, 120, 99},  /* Blackwell: RTX */
};

void cuda_describe_adapter(millrace_adapter_info *info)
{
    info->max_cuda_shared_memory = (uint32_t)info->max_shared_memory;
    for (const struct family *each = families; each < families + COUNT_OF(families); each++) {
        if (info->device_id >= each->first_id && info->device_id <= each->last_id) {
            info->cuda_architecture = each->architecture;
            info->max_cuda_shared_memory = each->shared_kib * 1024u;
        }
    }
}

/* Plain PTX runs on its own architecture and all later ones. A cubin, and PTX for a family, run on
 * the later ones of the same major version. Code with the suffix a runs only on its own. */
static bool can_run(uint32_t architecture, const cuda_code *code)
{
    uint32_t target = code->entry.architecture;
    if (code->entry.suffix == 'a')
        return architecture == target;
    bool within_major = code->is_cubin || code->entry.suffix == 'f';
    return architecture >= target && (!within_major || architecture / 10 == target / 10);
}

static bool has_room(const millrace_adapter_info *info, const cuda_code *code)
{
    return code->entry.shared_size + code->desc.shared_size <= info->max_cuda_shared_memory;
}

bool cuda_suits_adapter(const adapter *on, const cuda_code *code)
{
    /* A GPU that is not in the table is taken to be a later one, which runs any plain PTX. */
    uint32_t architecture = on->info.cuda_architecture ? on->info.cuda_architecture : UINT32_MAX;
    return on->features.has[FEATURE_cudaKernels] && can_run(architecture, code) &&
           has_room(&on->info, code);
}

millrace_status cuda_check_adapter(const adapter *on, const cuda_code *code)
{
    const millrace_adapter_info *info = &on->info;
    if (!on->features.has[FEATURE_cudaKernels])
        return FAIL(MILLRACE_ERROR_UNSUPPORTED,
                    "CUDA code needs cudaKernels, which \"%s\" lacks or %s; only NVIDIA's own "
                    "driver has it, so give a shader too for other devices",
                    info->name, adapter_other_cause(on));
    if (info->cuda_architecture && !can_run(info->cuda_architecture, code))
        return FAIL(MILLRACE_ERROR_UNSUPPORTED, "the %s is for sm_%u%.1s, and \"%s\" is sm_%u",
                    code->is_cubin ? "cubin" : "PTX", code->entry.architecture, &code->entry.suffix,
                    info->name, info->cuda_architecture);
    if (!has_room(info, code))
        return FAIL(MILLRACE_ERROR_OUT_OF_RANGE,
                    "the CUDA kernel has %" PRIu64 " bytes of static and %u of dynamic shared "
                    "memory; this device allows %u together",
                    code->entry.shared_size, code->desc.shared_size, info->max_cuda_shared_memory);
    return MILLRACE_OK;
}
