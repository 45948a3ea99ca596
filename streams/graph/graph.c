/* Implements the public calls that record, launch, update and destroy graphs. A graph is a handle
 * on its latest compiled graph, which is built with no lock held. */
#include "streams/graph/graph.h"

#include "runtime/base/desc.h"
#include "streams/core/device.h"
#include "streams/graph/compiled_graph.h"
#include "streams/graph/update.h"
#include "streams/launcher/scratch.h"

typedef struct graph {
    handle handle;
    device *device;
    spinlock lock; /* guards `latest` */
    compiled_graph *latest;
} graph;

static void release(void *entry)
{
    graph *g = entry;
    handle_unpin(&g->latest->base.handle);
    device_object_freed(g->device);
}

handle_table graph_table = {
    .kind = HANDLE_GRAPH, .entry_size = HANDLE_ENTRY_SIZE(graph), .release = release};

static compiled_graph *pin_latest(graph *g)
{
    spinlock_take(&g->lock);
    compiled_graph *latest = g->latest;
    handle_retain(&latest->base.handle);
    spinlock_release(&g->lock);
    return latest;
}

/* Unpins the graph and returns `status`. If that is a failure, the message gets the graph's
 * name. */
static millrace_status leave_graph(graph *g, millrace_status status)
{
    if (status != MILLRACE_OK)
        status_set_text("graph \"%s\": %s", g->handle.label, millrace_last_error());
    handle_unpin(&g->handle);
    return status;
}

static millrace_status check_recording(const stream *s)
{
    if (s->recording)
        return MILLRACE_OK;
    return FAIL_INVALID("stream \"%s\" is not recording; millrace_graph_begin starts that",
                        s->handle.label);
}

millrace_status millrace_graph_begin(millrace_stream on)
{
    stream *s;
    TRY(stream_enter_unless_recording(on, "the beginning of another", &s));
    if (s->role != STREAM_USER)
        return stream_leave(s, FAIL_INVALID("the default stream is shared, so it cannot record a "
                                            "graph; create a stream for that"));
    if (stream_is_conditional(s))
        return stream_leave(s, FAIL_IN_SECTION(s, "the beginning of a recording"));
    command_list *list;
    millrace_status status = command_list_create(s->device, &list);
    s->recording = list;
    return stream_leave(s, status);
}

static millrace_status create(device *d, command_list *recorded, const char *label,
                              millrace_graph *result)
{
    compiled_graph *first;
    handle *entry;
    TRY(compiled_graph_create(d, recorded, NULL, &first));
    millrace_status status = handle_take(&graph_table, &entry);
    if (status != MILLRACE_OK) {
        handle_unpin(&first->base.handle);
        return status;
    }
    ((graph *)entry)->device = d;
    ((graph *)entry)->latest = first;
    handle_set_label(entry, label);
    result->id = device_publish_object(d, entry);
    return MILLRACE_OK;
}

millrace_status millrace_graph_end(millrace_stream on, millrace_graph *result)
{
    HOOK_CALL();
    stream *s;
    if (result)
        *result = (millrace_graph){0};
    TRY(stream_enter(on, &s));
    millrace_status status = check_recording(s);
    command_list *recorded = s->recording;
    s->recording = NULL;
    if (recorded && result && stream_is_conditional(s))
        status = FAIL_IN_SECTION(s, "the end of a recording");
    if (recorded)
        s->condition = (millrace_arg){0};
    char label[HANDLE_LABEL_SIZE] = "";
    text_append(label, sizeof label, "%s", s->handle.label);
    device *d = stream_leave_for_device(s);
    if (status == MILLRACE_OK && result)
        status = scratch_settle(recorded);
    if (status == MILLRACE_OK && result)
        status = create(d, recorded, label, result);
    else
        command_list_free(recorded);
    return device_leave(d, status);
}

millrace_status millrace_graph_position(millrace_stream on, size_t *launch)
{
    stream *s;
    if (!launch)
        return FAIL_NULL(launch);
    TRY(stream_enter(on, &s));
    if (s->recording)
        *launch = s->recording->launch_count;
    return stream_leave(s, check_recording(s));
}

millrace_status millrace_graph_launch(millrace_stream on, millrace_graph which)
{
    HOOK_CALL();
    handle *entry;
    TRY(device_pin_any_object(&graph_table, which.id, &entry));
    compiled_graph *latest = pin_latest((graph *)entry);
    millrace_status status = compiled_graph_launch(latest, on);
    handle_unpin(&latest->base.handle);
    return leave_graph((graph *)entry, status);
}

/* Compiles the updated graph and installs it. If another thread's update came first, this one must
 * build on that, so it is thrown away and `installed` stays false. */
static millrace_status try_to_update(graph *g, const millrace_graph_update_desc *desc,
                                     bool *installed)
{
    compiled_graph *old = pin_latest(g), *made = NULL;
    command_list *changed = NULL;
    bool only_pushes = desc->buffer_count == 0 && desc->image_count == 0;
    millrace_status status = command_list_update(old->list, desc, &changed);
    if (status == MILLRACE_OK)
        status = compiled_graph_create(g->device, changed, only_pushes ? old : NULL, &made);
    if (status == MILLRACE_OK) {
        atomic_store(&made->base.pace, atomic_load(&old->base.pace));
        spinlock_take(&g->lock);
        *installed = g->latest == old;
        if (*installed) {
            g->latest = made;
            old->was_updated = true;
        }
        spinlock_release(&g->lock);
        handle_unpin(*installed ? &old->base.handle : &made->base.handle);
    }
    handle_unpin(&old->base.handle);
    return status;
}

millrace_status millrace_graph_update(millrace_graph which, const millrace_graph_update_desc *desc)
{
    HOOK_CALL();
    millrace_graph_update_desc given;
    handle *entry;
    device *d;
    TRY(DESC_READ(millrace_graph_update_desc, desc, &given));
    TRY(device_enter_object(&graph_table, which.id, &entry, &d));
    graph *g = (graph *)entry;
    millrace_status status = MILLRACE_OK;
    for (bool installed = false; status == MILLRACE_OK && !installed;)
        status = try_to_update(g, &given, &installed);
    return device_leave(d, leave_graph(g, status));
}

millrace_status millrace_graph_describe(millrace_graph which, millrace_graph_info *info)
{
    handle *entry;
    device *d;
    TRY(device_enter_object(&graph_table, which.id, &entry, &d));
    graph *g = (graph *)entry;
    compiled_graph *latest = pin_latest(g);
    millrace_graph_info full = {sizeof full, latest->list->launch_count, latest->list->count,
                                latest->level_count};
    handle_unpin(&latest->base.handle);
    return device_leave(d, leave_graph(g, DESC_WRITE(millrace_graph_info, info, &full)));
}

millrace_status millrace_graph_destroy(millrace_graph which)
{
    EXIT_GUARD();
    return device_destroy_object(&graph_table, which.id);
}
