/* From a bound command to the back end's, the same for a batch and for a graph's recording. */
#include "streams/mover.h"

void command_encode(const device *d, gpu_commands *commands, const command *c)
{
    if (c->kind == COMMAND_LAUNCH) {
        const gpu_pipeline *pipeline = ((const kernel *)c->runs)->program.pipeline;
        if (c->indirect)
            gpu_dispatch_indirect(commands, pipeline, c->descriptors, c->data,
                                  c->descriptors[c->binding_count - 1]);
        else
            gpu_dispatch(commands, pipeline, c->descriptors, c->data, c->groups);
    } else if (c->kind == COMMAND_REPLAY) {
        gpu_run_bundle(commands, c->bundle);
    } else {
        mover_encode(d, commands, mover_describe(c));
    }
}
