/* The host's accesses and waits. They are rare, since each one orders work that the library would
 * else have had to. */
#include "tests/streams/model.h"

static uint64_t pick_timeout(model *m)
{
    return model_pick(m, 2) ? 0 : MILLRACE_FOREVER;
}

/* ---- Accesses ------------------------------------------------------------------------------- */

OPERATION(host_write, 20)
{
    range to = pick_range(m);
    unsigned char *bytes = random_bytes(m, to.size);
    memcpy(bytes_of(to), bytes, to.size);
    WAIT(millrace_buffer_write(to.buffer->handle, to.offset, bytes, to.size));
    memset(bytes, MODEL_SPOILED, to.size);
}

void model_read(model *m, range from)
{
    unsigned char *got = model_allocate(m, from.size);
    WAIT(millrace_buffer_read(from.buffer->handle, from.offset, got, from.size));
    expect_same(m, "read", got, bytes_of(from), from.size);
}

OPERATION(host_read, 20)
{
    model_read(m, pick_range(m));
}

OPERATION(try_read, 16)
{
    range from = pick_range(m);
    unsigned char *got = model_allocate(m, from.size);
    millrace_status status =
        millrace_buffer_try_read(from.buffer->handle, from.offset, got, from.size);
    if (status == MILLRACE_NOT_READY) {
        expect_same(m, "refused read", got, model_allocate(m, from.size), from.size);
        return;
    }
    WAIT(status);
    expect_same(m, "read", got, bytes_of(from), from.size);
}

OPERATION(use_mapping, 40)
{
    range of = pick_range(m);
    if (!of.buffer->maps || of.size == 0)
        return;
    void *pointer;
    CALL(millrace_buffer_map(of.buffer->handle, &pointer));
    unsigned char *mapped = (unsigned char *)pointer + of.offset;
    uint32_t access = model_pick(m, 2) ? MILLRACE_ACCESS_READ : MILLRACE_ACCESS_WRITE;
    uint64_t timeout = pick_timeout(m);
    millrace_status status =
        millrace_buffer_wait(of.buffer->handle, of.offset, size_or_whole(m, of), access, timeout);
    if (status == MILLRACE_NOT_READY && timeout == 0)
        return;
    WAIT(status);
    expect_same(m, "mapping", mapped, bytes_of(of), of.size);
    if (access == MILLRACE_ACCESS_WRITE && status == MILLRACE_OK) {
        memcpy(bytes_of(of), random_bytes(m, of.size), of.size);
        memcpy(mapped, bytes_of(of), of.size);
    }
}

OPERATION(trim, 2)
{
    WAIT(millrace_memory_trim(m->f.device));
}

/* ---- Waits ---------------------------------------------------------------------------------- */

/* Checks the downloads that a wait for `point` covers; NULL is a wait for the device. */
static void check_downloads(model *m, const model_point *point)
{
    for (model_download *entry = m->downloads; entry < m->downloads + MODEL_DOWNLOADS; entry++) {
        bool covered = !point || (entry->point.stream.id == point->stream.id &&
                                  entry->point.step < point->step);
        if (!entry->work.target || !covered)
            continue;
        expect_same(m, "download", entry->work.target, entry->work.bytes,
                    entry->work.ranges[0].size);
        entry->work.target = NULL;
    }
}

static void after_wait(model *m, millrace_status status, uint64_t timeout, model_point point)
{
    if (status == MILLRACE_NOT_READY && timeout == 0)
        return;
    WAIT(status);
    check_downloads(m, &point);
}

OPERATION(wait_for_stream, 16)
{
    model_point now = {pick_stream(m), m->step};
    uint64_t timeout = pick_timeout(m);
    after_wait(m, millrace_stream_wait(now.stream, timeout), timeout, now);
}

void model_wait_for_device(model *m)
{
    WAIT(millrace_device_synchronize(m->f.device));
    check_downloads(m, NULL);
}

OPERATION(wait_for_device, 2)
{
    model_wait_for_device(m);
}

OPERATION(flush, 20)
{
    CALL(millrace_stream_flush(pick_stream(m)));
}

model_event *pick_event(model *m)
{
    return &m->events[model_pick(m, MODEL_EVENTS)];
}

OPERATION(record_event, 30)
{
    model_event *event = pick_event(m);
    event->point = (model_point){pick_stream(m), m->step};
    CALL(millrace_event_record(event->handle, event->point.stream));
}

OPERATION(wait_for_event, 16)
{
    const model_event *event = pick_event(m);
    uint64_t timeout = pick_timeout(m);
    after_wait(m, millrace_event_wait(event->handle, timeout), timeout, event->point);
}

OPERATION(queue_wait_for_event, 30)
{
    millrace_event event = pick_event(m)->handle;
    CALL(millrace_stream_wait_event(pick_stream(m), event));
}

OPERATION(measure, 8)
{
    const model_event *start = pick_event(m);
    const model_event *end = pick_event(m);
    int64_t elapsed = 0;
    millrace_status status = millrace_event_elapsed(start->handle, end->handle, &elapsed);
    if (m->failing)
        return;
    if (!start->timed || !end->timed || !start->point.step || !end->point.step) {
        EXPECT(status, MILLRACE_ERROR_INVALID_ARGUMENT);
        return;
    }
    CALL(status);
    check_downloads(m, &start->point);
    check_downloads(m, &end->point);
    if (start->point.stream.id == end->point.stream.id)
        ck_assert_msg(start->point.step < end->point.step ? elapsed >= 0 : elapsed <= 0,
                      "%s: time ran backwards", m->context);
}
