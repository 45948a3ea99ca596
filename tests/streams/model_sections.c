/* Conditional sections, with other streams' work and the host's accesses between their commands. */
#include "tests/streams/model.h"

enum {
    MOST_STEPS = 16 /* in one section */
};

/* The widths of the grids are often written, and often zero. Other words need not be aligned as a
 * binding is, and their buffers are destroyed and replaced. */
static range pick_word(model *m)
{
    range word = pick_range(m);
    word.offset = word.offset / 4 * 4;
    word.size = 4;
    return model_pick(m, 2) && word.offset + 4 <= word.buffer->size ? word : pick_grid_width(m);
}

OPERATION(conditional_section, 40)
{
    static const char *const names[] = {
        "launch", "launch", "launch", "launch_indirect", "launch_prepared", "copy",
        "fill",   "upload", "replay", "write_grid",      "host_write",      "host_read"};
    millrace_stream stream = pick_work_stream(m);
    if (m->has_company && stream.id == m->f.stream.id)
        return;
    range word = pick_word(m);
    CALL(millrace_condition_begin(stream, word.buffer->handle, word.offset));
    m->conditional = stream;
    m->condition = word;
    for (uint64_t left = model_pick(m, MOST_STEPS); left > 0; left--) {
        if (m->recorder.id && m->recording.work_count > MODEL_MOST_WORK / 2)
            break;
        if (model_pick(m, 6) > 0)
            model_do(m, names[model_pick(m, COUNT_OF(names))]);
        else
            model_write_word(m, word, (uint32_t)model_pick(m, 3));
    }
    m->conditional.id = 0;
    CALL(millrace_condition_end(stream));
}
