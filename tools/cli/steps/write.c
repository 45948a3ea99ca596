/* Implements the write step, which puts a file's bytes into a buffer, in order with the work around
 * it. */
#include "tools/cli/plan/raw.h"
#include "tools/cli/steps/step.h"

typedef struct raw_write {
    view target;
    const char *path;
} raw_write;

static bool compile_write(plan *batch, const cJSON *subject, step *compiled)
{
    raw_write *work = compiled->details;
    return view_compile(batch, subject, &work->target) &&
           raw_compile_file(batch, field_require(compiled->node, "raw"), &work->target,
                            &work->path);
}

static bool run_write(execution *run, const step *compiled)
{
    const raw_write *work = compiled->details;
    const buffer_storage *to = &work->target.buffer->storage;
    millrace_stream stream = step_stream(run, compiled);
    arena memory = {0};
    bytes file;
    bool done = raw_read_file(&memory, work->path, &work->target, &file) &&
                succeeded(to->image.id ? millrace_image_upload(stream, to->image, NULL, file.data,
                                                               file.size, NULL)
                                       : millrace_upload(stream, to->handle, work->target.offset,
                                                         file.data, file.size));
    arena_free(&memory);
    return done;
}

/* A graph would hold a copy of the file for each round. */
const step_kind write_step = {KEYS("write", "raw", "stream"), sizeof(raw_write), compile_write,
                              run_write, STEP_ON_HOST};
