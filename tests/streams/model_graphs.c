/* The model's graph is the list of its calls, done again in their order. One recording at a time
 * stays open while the rest of the program goes on. */
#include "tests/streams/model.h"

enum {
    MOST_NESTED = 40 /* graphs that nest each other would double in size without end */
};

/* Returns NULL if the graph's calls did not name the buffer. */
static model_name *find_name(model_graph *graph, const model_buffer *recorded)
{
    for (size_t i = 0; i < graph->name_count; i++) {
        if (graph->names[i].recorded == recorded)
            return &graph->names[i];
    }
    return NULL;
}

static void add_name(model_graph *graph, range of)
{
    model_name *name = find_name(graph, of.buffer);
    if (!name) {
        ck_assert_uint_lt(graph->name_count, MODEL_MOST_WORK);
        name = &graph->names[graph->name_count++];
        *name = (model_name){.recorded = of.buffer, .current = of.buffer};
    }
    name->reach = larger(name->reach, of.offset + of.size);
}

void model_queued(model *m, millrace_stream stream, const model_work *given)
{
    model_graph *graph = &m->recording;
    model_work work = *given;
    if (stream.id == m->conditional.id)
        work.condition = m->condition;
    if (stream.id != m->recorder.id) {
        model_apply(&work);
        return;
    }
    if (work.ranges[0].size == 0)
        return;
    ck_assert_uint_lt(graph->work_count, MODEL_MOST_WORK);
    graph->work[graph->work_count++] = work;
    for (size_t i = 0; i < work.range_count; i++)
        add_name(graph, work.ranges[i]);
    if (work.condition.buffer)
        add_name(graph, work.condition);
}

static model_work as_updated(model_graph *graph, size_t index)
{
    model_work work = graph->work[index];
    for (size_t i = 0; i < work.range_count; i++)
        work.ranges[i].buffer = find_name(graph, work.ranges[i].buffer)->current;
    if (work.condition.buffer)
        work.condition.buffer = find_name(graph, work.condition.buffer)->current;
    return work;
}

static bool is_stale(const model_name *name)
{
    return name->current->destroyed && !name->kept;
}

static size_t count_work(const model_graph *graph, model_work_kind kind)
{
    size_t count = 0;
    for (size_t i = 0; i < graph->work_count; i++)
        count += graph->work[i].kind == kind;
    return count;
}

void model_destroy_graph(model *m, model_graph *graph)
{
    if (graph->handle.id)
        CALL(millrace_graph_destroy(graph->handle));
    graph->handle.id = 0;
}

static void end_recording(model *m)
{
    size_t position;
    CALL(millrace_graph_position(m->recorder, &position));
    ck_assert_uint_eq(position, count_work(&m->recording, WORK_LAUNCH));
    if (model_pick(m, 10) == 0) {
        CALL(millrace_graph_end(m->recorder, NULL));
        return;
    }
    model_graph *graph = &m->graphs[model_pick(m, MODEL_GRAPHS)];
    model_destroy_graph(m, graph);
    *graph = m->recording;
    CALL(millrace_graph_end(m->recorder, &graph->handle));
    for (size_t i = 0; i < graph->name_count; i++)
        graph->names[i].kept = graph->names[i].current->destroyed;
}

OPERATION(begin_or_end_recording, 60)
{
    if (m->recorder.id) {
        end_recording(m);
        m->recorder.id = 0;
        return;
    }
    m->recorder = m->streams[1 + model_pick(m, MODEL_STREAMS - 1)];
    m->recording.work_count = m->recording.name_count = 0;
    CALL(millrace_graph_begin(m->recorder));
}

/* The host's memory is not ordered between streams, so a replay with downloads is awaited. */
static void check_downloads(model *m, millrace_stream stream, const model_graph *graph)
{
    WAIT(millrace_stream_synchronize(stream));
    for (const model_work *work = graph->work; work < graph->work + graph->work_count; work++) {
        if (work->kind == WORK_DOWNLOAD)
            expect_same(m, "replayed download", work->target, work->bytes, work->ranges[0].size);
    }
}

OPERATION(replay, 70)
{
    model_graph *graph = &m->graphs[model_pick(m, MODEL_GRAPHS)];
    if (!graph->handle.id)
        return;
    bool fits = m->recording.work_count + 2 * graph->work_count < MOST_NESTED;
    millrace_stream stream = fits ? pick_work_stream(m) : pick_stream(m);
    for (size_t i = 0; i < graph->work_count; i++) {
        if (!model_is_allowed(m, stream, &graph->work[i]))
            return;
    }
    for (size_t i = 0; i < graph->name_count; i++) {
        if (is_stale(&graph->names[i])) {
            EXPECT(millrace_graph_launch(stream, graph->handle), MILLRACE_ERROR_DESTROYED);
            return;
        }
    }
    for (uint64_t times = 1 + model_pick(m, 2); times > 0; times--) {
        CALL(millrace_graph_launch(stream, graph->handle));
        for (size_t i = 0; i < graph->work_count; i++) {
            model_work work = as_updated(graph, i);
            model_queued(m, stream, &work);
        }
    }
    if (stream.id != m->recorder.id && count_work(graph, WORK_DOWNLOAD) > 0)
        check_downloads(m, stream, graph);
}

/* Mostly one that is large enough. Several names may well get the same. */
static model_buffer *pick_replacement(model *m, uint64_t reach)
{
    model_buffer *buffer = NULL;
    for (int tries = 0; tries < 6 && (!buffer || buffer->size < reach); tries++)
        buffer = m->buffers[model_pick(m, MODEL_BUFFERS)];
    return buffer;
}

/* Replaces every stale buffer and some others. Returns how many. */
static size_t pick_buffers(model *m, model_graph *graph, millrace_buffer_update *updates)
{
    size_t count = 0;
    for (model_name *name = graph->names; name < graph->names + graph->name_count; name++) {
        if (name->recorded == m->grids || (!is_stale(name) && model_pick(m, 4) > 0))
            continue;
        name->current = pick_replacement(m, name->reach);
        name->kept = false;
        updates[count++] = (millrace_buffer_update){name->recorded->handle, name->current->handle};
    }
    return count;
}

static size_t pick_pushes(model *m, model_graph *graph, millrace_push_update *updates)
{
    size_t count = 0;
    size_t launch = 0;
    for (model_work *work = graph->work; work < graph->work + graph->work_count; work++) {
        if (work->kind != WORK_LAUNCH)
            continue;
        if (work->ranges[0].buffer != m->grids && model_pick(m, 3) == 0) {
            work->amount = (uint32_t)model_pick(m, UINT32_MAX);
            updates[count++] = (millrace_push_update){launch, &work->amount, sizeof work->amount};
        }
        launch++;
    }
    return count;
}

OPERATION(update_graph, 50)
{
    model_graph *graph = &m->graphs[model_pick(m, MODEL_GRAPHS)];
    if (!graph->handle.id)
        return;
    model_graph updated = *graph;
    millrace_buffer_update buffers[MODEL_MOST_WORK];
    millrace_push_update pushes[MODEL_MOST_WORK];
    millrace_graph_update_desc desc = {
        .struct_size = sizeof desc, .buffers = buffers, .pushes = pushes};
    desc.buffer_count = pick_buffers(m, &updated, buffers);
    desc.push_count = pick_pushes(m, &updated, pushes);
    for (size_t i = 0; i < updated.work_count; i++) {
        model_work work = as_updated(&updated, i);
        if (!model_is_defined(&work))
            return;
    }
    bool too_small = false;
    for (size_t i = 0; i < updated.name_count; i++)
        too_small |= updated.names[i].current->size < updated.names[i].reach;
    EXPECT(millrace_graph_update(graph->handle, &desc),
           too_small ? MILLRACE_ERROR_OUT_OF_RANGE : MILLRACE_OK);
    if (!too_small)
        *graph = updated;
}

OPERATION(destroy_graph, 3)
{
    model_destroy_graph(m, &m->graphs[model_pick(m, MODEL_GRAPHS)]);
}
