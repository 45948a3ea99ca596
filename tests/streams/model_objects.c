/* A random program's objects come and go, with random options, while their work still runs. */
#include "tests/streams/model.h"

#include <stdlib.h>

enum {
    LARGE_SIZE = 300000 /* now and then, for the paths that only large transfers take */
};

static model_buffer *new_buffer(model *m, const millrace_buffer_desc *desc)
{
    model_buffer *buffer = model_allocate(m, sizeof *buffer);
    *buffer = (model_buffer){.size = desc->size,
                             .bytes = model_allocate(m, desc->size),
                             .maps = desc->memory != MILLRACE_MEMORY_DEVICE};
    if (desc->data)
        memcpy(buffer->bytes, desc->data, desc->size);
    do {
        WAIT(millrace_buffer_create(m->f.device, desc, &buffer->handle));
    } while (!buffer->handle.id);
    return buffer;
}

/* Sizes repeat, so that memory is reused while its last owner's work still runs. The hinted stream
 * need not be the one that comes first. */
static model_buffer *random_buffer(model *m)
{
    static const uint64_t sizes[] = {1024, 1024, 4096, 4096, 2000, 2049};
    uint64_t size = model_pick(m, 4) ? sizes[model_pick(m, COUNT_OF(sizes))] : model_pick(m, 5000);
    size = model_pick(m, m->often_large ? 3 : 24) ? size : LARGE_SIZE;
    size = m->arenas ? MODEL_ARENA_SIZE : size;
    unsigned char *first = model_pick(m, 2) ? random_bytes(m, size) : NULL;
    millrace_buffer_desc desc = {.struct_size = sizeof desc, .size = size, .data = first};
    if (model_pick(m, 3) == 0)
        desc.memory = model_pick(m, 2) ? MILLRACE_MEMORY_UPLOAD : MILLRACE_MEMORY_READBACK;
    if (model_pick(m, 2))
        desc.stream = m->streams[model_pick(m, 2) ? m->last_stream : model_pick(m, MODEL_STREAMS)];
    model_buffer *buffer = new_buffer(m, &desc);
    if (first)
        memset(first, MODEL_SPOILED, size);
    else
        model_fill(m, pick_stream(m), (range){buffer, 0, size});
    return buffer;
}

/* Indirect launches trust their grids, so these lie in a buffer that random bytes never reach. */
static model_buffer *new_grids(model *m)
{
    uint32_t grids[MODEL_GRIDS][MILLRACE_BINDING_ALIGNMENT / 4] = {0};
    for (size_t i = 0; i < MODEL_GRIDS; i++)
        grids[i][0] = grids[i][1] = grids[i][2] = 1;
    return new_buffer(m, MILLRACE_DESC(millrace_buffer_desc, .size = sizeof grids, .data = grids));
}

static void destroy_buffer(model *m, model_buffer *buffer)
{
    CALL(millrace_buffer_destroy(buffer->handle));
    buffer->destroyed = true;
}

OPERATION(replace_buffer, 24)
{
    model_buffer **buffer = &m->buffers[model_pick(m, MODEL_BUFFERS)];
    destroy_buffer(m, *buffer);
    *buffer = random_buffer(m);
}

static millrace_stream random_stream(model *m)
{
    static const uint32_t caps[] = {0, 0, 1, 3, 65536};
    millrace_stream_desc desc = {.struct_size = sizeof desc};
    desc.priority = model_pick(m, 4) ? MILLRACE_PRIORITY_NORMAL : MILLRACE_PRIORITY_HIGH;
    desc.wait_policy = (uint32_t)model_pick(m, 3);
    desc.slot_count = (uint32_t)model_pick(m, 9);
    desc.batch_cap = caps[model_pick(m, COUNT_OF(caps))];
    if (m->lazy && desc.wait_policy == MILLRACE_WAIT_POLL)
        desc.wait_policy = MILLRACE_WAIT_SLEEP; /* only a sleeper opens the lazy gate */
    millrace_stream stream;
    CALL(millrace_stream_create(m->f.device, &desc, &stream));
    return stream;
}

OPERATION(replace_stream, 10)
{
    millrace_stream *stream = &m->streams[1 + model_pick(m, MODEL_STREAMS - 1)];
    CALL(millrace_stream_destroy(*stream));
    if (stream->id == m->recorder.id)
        m->recorder.id = 0;
    *stream = random_stream(m);
}

static model_event random_event(model *m)
{
    model_event event = {.timed = model_pick(m, 3) > 0 && has_feature(&m->f, "timestamps")};
    CALL(millrace_event_create(
        m->f.device,
        MILLRACE_DESC(millrace_event_desc, .flags = event.timed ? MILLRACE_EVENT_TIMED : 0),
        &event.handle));
    return event;
}

OPERATION(replace_event, 6)
{
    model_event *event = pick_event(m);
    CALL(millrace_event_destroy(event->handle));
    *event = random_event(m);
}

OPERATION(replace_kernel, 1)
{
    size_t which = model_pick(m, MODEL_KERNELS);
    CALL(millrace_kernel_destroy(m->kernels[which]));
    m->kernels[which] = model_new_kernel(m, which);
}

void model_begin(model *m)
{
    m->last_stream = 0;
    m->copier = copier_for(m->f.device);
    for (size_t i = 0; i < MODEL_STREAMS; i++)
        m->streams[i] = i == 0 ? m->f.stream : random_stream(m);
    for (size_t i = 0; i < MODEL_EVENTS; i++)
        m->events[i] = random_event(m);
    for (size_t i = 0; i < MODEL_BUFFERS; i++)
        m->buffers[i] = random_buffer(m);
    m->grids = new_grids(m);
}

void model_end(model *m)
{
    for (size_t i = 0; i <= MODEL_BUFFERS; i++) {
        model_buffer *buffer = i < MODEL_BUFFERS ? m->buffers[i] : m->grids;
        model_read(m, (range){buffer, 0, buffer->size});
        destroy_buffer(m, buffer);
    }
    for (size_t i = 0; i < MODEL_GRAPHS; i++)
        model_destroy_graph(m, &m->graphs[i]);
    for (model_prepared *entry = m->prepared; entry < m->prepared + MODEL_PREPARED; entry++) {
        if (entry->handle.id)
            CALL(millrace_prepared_destroy(entry->handle));
        entry->handle.id = 0;
    }
    for (size_t i = 0; i < MODEL_EVENTS; i++)
        CALL(millrace_event_destroy(m->events[i].handle));
    for (size_t i = 1; i < MODEL_STREAMS; i++)
        CALL(millrace_stream_destroy(m->streams[i]));
    m->recorder.id = 0;
    if (m->failing)
        WAIT(millrace_stream_synchronize(m->f.stream));
    model_wait_for_device(m);
    while (m->allocation_count > 0)
        free(m->allocations[--m->allocation_count]);
    free(m->allocations);
    m->allocations = NULL;
}
