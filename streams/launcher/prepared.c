/* Implements prepared launches. One is a launch that is bound once, and then queued with each
 * call's grid and push values. It pins its kernel but does not hold its buffers, so each launch
 * checks that they are still alive. */
#include "streams/launcher/prepared.h"

#include "runtime/base/desc.h"
#include "streams/core/device.h"
#include "streams/launcher/binding.h"
#include "streams/launcher/checks.h"
#include "streams/launcher/launcher.h"

typedef struct prepared {
    handle handle;
    device *device;
    command launch;
    binding_storage storage;
} prepared;

static void finish(prepared *p)
{
    binding_storage_finish(&p->storage);
    if (p->launch.runs)
        handle_unpin(&p->launch.runs->handle);
}

static void release(void *entry)
{
    finish(entry);
    device_object_freed(((prepared *)entry)->device);
}

handle_table prepared_table = {
    .kind = HANDLE_PREPARED, .entry_size = HANDLE_ENTRY_SIZE(prepared), .release = release};

static millrace_status bind_once(device *d, const millrace_prepared_desc *desc, prepared *p)
{
    handle *launched;
    p->device = d;
    p->storage = (binding_storage){0};
    p->launch = (command){COMMAND_LAUNCH, .launch.groups = {1, 1, 1}, .args = desc->args,
                          .arg_count = desc->arg_count, .stored = true};
    TRY(device_pin_object(d, &kernel_table, desc->kernel.id, &launched));
    p->launch.runs = (runnable *)launched;
    TRY(check_argument_count(&p->launch));
    TRY(command_bind(&p->storage, d, &p->launch));
    command_unlock_resources(&p->storage, &p->launch);
    p->launch.args = NULL;
    handle_set_label(&p->handle, desc->label ? desc->label : launched->label);
    return MILLRACE_OK;
}

millrace_status millrace_prepared_create(millrace_device which, const millrace_prepared_desc *desc,
                                         millrace_prepared *result)
{
    EXIT_GUARD();
    millrace_prepared_desc given;
    device *d;
    handle *entry;
    if (!result)
        return FAIL_NULL(prepared);
    *result = (millrace_prepared){0};
    if (!desc)
        return FAIL_NULL(desc);
    TRY(DESC_READ(millrace_prepared_desc, desc, &given));
    TRY(device_enter(which.id, &d));
    millrace_status status = handle_take(&prepared_table, &entry);
    if (status != MILLRACE_OK)
        return device_leave(d, status);
    status = bind_once(d, &given, (prepared *)entry);
    if (status == MILLRACE_OK) {
        result->id = device_publish_object(d, entry);
    } else {
        finish((prepared *)entry);
        handle_give_back(entry);
    }
    return device_leave(d, status);
}

millrace_status millrace_prepared_launch(millrace_stream on, millrace_prepared which,
                                         millrace_grid groups, const void *push, size_t push_size)
{
    HOOK_CALL();
    handle *entry;
    TRY(device_pin_any_object(&prepared_table, which.id, &entry));
    command c = ((prepared *)entry)->launch;
    c.launch.groups = groups;
    c.launch.push = push;
    c.launch.push_size = push_size;
    millrace_status status = launcher_queue(on, &c);
    if (status != MILLRACE_OK)
        status_set_text("prepared launch \"%s\": %s", entry->label, millrace_last_error());
    handle_unpin(entry);
    return status;
}

millrace_status millrace_prepared_destroy(millrace_prepared which)
{
    EXIT_GUARD();
    return device_destroy_object(&prepared_table, which.id);
}
