/* Creates, describes and destroys kernels. */
#include "streams/resources/kernel.h"

#include "runtime/base/desc.h"
#include "runtime/base/files.h"
#include "streams/core/device.h"

#include <string.h>

static void release(void *entry)
{
    kernel *k = entry;
    program_finish(&k->program, k->device->gpu);
    device_object_freed(k->device);
}

handle_table kernel_table = {
    .kind = HANDLE_KERNEL, .entry_size = HANDLE_ENTRY_SIZE(kernel), .release = release};

static const char *label_for(const millrace_kernel_desc *desc)
{
    return desc->label || !desc->file ? desc->label : path_file_name(desc->file);
}

millrace_status kernel_create(device *d, const millrace_kernel_desc *given, bool shared,
                              millrace_kernel *result)
{
    millrace_kernel_desc desc;
    TRY(DESC_READ(millrace_kernel_desc, given, &desc));
    handle *entry;
    TRY(handle_take(&kernel_table, &entry));
    kernel *k = (kernel *)entry;
    handle_set_label(entry, label_for(&desc));
    millrace_status status = program_init(&k->program, d->gpu, d->adapter, &desc, entry->label);
    exit_guard_renew();
    if (status != MILLRACE_OK) {
        handle_give_back(entry);
        return status;
    }
    k->device = d;
    atomic_store(&k->shared, shared);
    k->base.writes_by_address =
        k->program.cuda || k->program.code->needs.has[FEATURE_bufferDeviceAddress];
    atomic_store(&k->base.pace, (pace){0});
    atomic_store(&k->base.was_submitted, false);
    result->id = device_publish_object(d, entry);
    return MILLRACE_OK;
}

millrace_status kernel_load_twin(kernel *k)
{
    if (program_shader_pipeline(&k->program))
        return MILLRACE_OK;
    millrace_status status =
        program_load_twin(&k->program, k->device->gpu, k->device->adapter, k->base.handle.label);
    exit_guard_renew();
    return status;
}

millrace_status millrace_kernel_create(millrace_device which, const millrace_kernel_desc *desc,
                                       millrace_kernel *result)
{
    HOOK_CALL();
    device *d;
    if (!result)
        return FAIL_NULL(kernel);
    *result = (millrace_kernel){0};
    if (!desc)
        return FAIL_NULL(desc);
    TRY(device_enter(which.id, &d));
    return device_leave(d, kernel_create(d, desc, false, result));
}

millrace_status millrace_kernel_reflect(millrace_kernel which,
                                        const millrace_reflection **reflection)
{
    handle *entry;
    device *d;
    if (!reflection)
        return FAIL_NULL(reflection);
    *reflection = NULL;
    TRY(device_enter_object(&kernel_table, which.id, &entry, &d));
    const shader *code = ((kernel *)entry)->program.code;
    shader_retain(code);
    *reflection = &code->reflection;
    handle_unpin(entry);
    handle_unpin(&d->handle);
    return MILLRACE_OK;
}

millrace_status millrace_kernel_destroy(millrace_kernel which)
{
    EXIT_GUARD();
    const kernel *k = (kernel *)handle_find(&kernel_table, which.id);
    if (k && atomic_load(&k->shared) && handle_is(&k->base.handle, which.id))
        return FAIL_INVALID("a shared kernel cannot be destroyed; closing its device does that");
    return device_destroy_object(&kernel_table, which.id);
}
