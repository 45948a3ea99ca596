/* Translates each kind of command into calls on the Vulkan back end. */
#include "streams/launcher/encode.h"

#include "runtime/cuda/entry.h"
#include "streams/launcher/device_copy.h"
#include "streams/resources/image.h"

static const gpu_image *bound_image(const command *c, size_t index)
{
    return image_of(c->bindings[index].resource);
}

static void launch_cuda(gpu_commands *commands, const command *c)
{
    const program *p = command_program(c);
    uint64_t addresses[CUDA_MOST_PARAMETERS];
    for (size_t i = 0; i < p->parameter_count; i++)
        addresses[i] = c->bindings[i].resource->memory.buffer.address + c->descriptors[i].offset;
    gpu_cuda_launch(commands, p->cuda, addresses, c->launch.push, c->launch.groups);
}

static void dispatch(gpu_commands *commands, const command *c)
{
    const gpu_pipeline *pipeline = command_program(c)->pipeline;
    if (command_program(c)->cuda)
        launch_cuda(commands, c);
    else if (c->indirect)
        gpu_dispatch_indirect(commands, pipeline, c->descriptors, c->launch.push, command_grid(c));
    else
        gpu_dispatch(commands, pipeline, c->descriptors, c->launch.push, c->launch.groups);
}

static void call_back(gpu_commands *commands, const command *c)
{
    gpu_object arguments[GPU_MOST_CALLBACK_ARGUMENTS];
    for (size_t i = 0; i < c->binding_count; i++) {
        bool is_image = c->bindings[i].resource->kind == RESOURCE_IMAGE;
        arguments[i] = is_image ? (gpu_object){.image = bound_image(c, i)->native}
                                : (gpu_object){.range = c->descriptors[i]};
    }
    gpu_record_callback(commands, &c->callback.records, c->callback.label, arguments,
                        c->binding_count);
}

void command_encode(const device *d, gpu_commands *commands, const command *c)
{
    switch (c->kind) {
    case COMMAND_LAUNCH:
        dispatch(commands, c);
        break;
    case COMMAND_GRAPH_LAUNCH:
        gpu_execute_secondary(commands, c->graph.secondary);
        break;
    case COMMAND_COPY:
    case COMMAND_FILL:
        device_copy_encode(d, commands, device_copy_describe(c));
        break;
    case COMMAND_COPY_TO_IMAGE:
        gpu_copy_texels(commands, bound_image(c, 0), c->texels.box, c->descriptors[1],
                        &c->texels.layout, true);
        break;
    case COMMAND_COPY_FROM_IMAGE:
        gpu_copy_texels(commands, bound_image(c, 1), c->texels.box, c->descriptors[0],
                        &c->texels.layout, false);
        break;
    case COMMAND_COPY_IMAGE:
        gpu_copy_image(commands, bound_image(c, 0), c->image_copy.to, bound_image(c, 1),
                       c->image_copy.from);
        break;
    case COMMAND_CALLBACK:
        call_back(commands, c);
        break;
    default:
        INVARIANT(c->kind == COMMAND_INITIALIZE_IMAGE);
        gpu_image_initialize(commands, bound_image(c, 0));
    }
}

void command_encode_staged(const device *d, gpu_commands *commands, const command *c,
                           gpu_descriptor staging)
{
    if (c->kind == COMMAND_UPLOAD) {
        device_copy_encode(d, commands,
                           (device_copy){c->descriptors[0], staging, .over_bus = true});
    } else if (c->kind == COMMAND_DOWNLOAD) {
        device_copy_encode(d, commands,
                           (device_copy){staging, c->descriptors[0], .over_bus = true});
    } else {
        pitched_layout packed = pitched_without_gaps(&c->staged.layout);
        gpu_copy_texels(commands, bound_image(c, 0), c->staged.box, staging, &packed,
                        command_is_upload(c));
    }
}
