/* Tests that thousands of slices of one arena buffer are told apart, by streams, graphs and the
 * host. The gate holds all work back, so no claim ends before it is looked at. */
#include "tests/streams/stage.h"
#include "tests/support/heap.h"

enum {
    SLICES = 4096, /* the limit that the manual states */
    QUEUES = 8
};

typedef struct arena {
    fixture f;
    millrace_buffer buffer;
    millrace_stream streams[2];
} arena;

/* Slices of the two halves take turns in the buffer, and come in a scattered order. */
static uint64_t offset_of(uint64_t slice, int half)
{
    return (slice * 2531 % SLICES * 2 + (uint64_t)half) * BYTES;
}

static millrace_counters_info counters_of(millrace_stream stream)
{
    millrace_counters_info info = {.struct_size = sizeof info};
    OK(millrace_stream_counters(stream, &info));
    return info;
}

static arena open_arena(void)
{
    spy_skip_validation(); /* It takes seconds over this many commands. */
    arena a = {.f = fixture_open_recorded(QUEUES)};
    a.buffer = new_words(&a.f, "arena", 2 * (size_t)SLICES * WORDS, 0);
    for (int i = 0; i < 2; i++)
        OK(millrace_stream_create(
            a.f.device, MILLRACE_DESC(millrace_stream_desc, .slot_count = 8, .batch_cap = 65536),
            &a.streams[i]));
    forget_the_set_up(&a.f);
    spy_gate(SPY_GATE_LAZY);
    return a;
}

static void fill_slice(const arena *a, int half, uint64_t slice, uint32_t value)
{
    OK(millrace_fill(a->streams[half], a->buffer, offset_of(slice, half), BYTES, &value,
                     sizeof value));
}

static millrace_graph record_half(const arena *a, int half)
{
    OK(millrace_graph_begin(a->streams[half]));
    for (uint64_t slice = 0; slice < SLICES; slice++)
        fill_slice(a, half, slice, 7);
    return end_graph(a->streams[half]);
}

static size_t count_semaphore_waits(void)
{
    size_t waits = 0;
    for (size_t i = 0; i < spy_batch_count(); i++)
        waits += spy_batch_at(i)->wait_count;
    return waits;
}

TEST_REPEATED(streams_and_graphs_on_scattered_slices_do_not_wait_for_each_other, 2)
{
    arena a = open_arena();
    if (_i == 0) {
        for (uint64_t i = 0; i < 2 * (uint64_t)SLICES; i++)
            fill_slice(&a, (int)(i % 2), i / 2, 7);
    } else {
        millrace_graph graphs[] = {record_half(&a, 0), record_half(&a, 1)};
        spy_gate(SPY_GATE_CLOSED);
        for (int half = 0; half < 2; half++)
            OK(millrace_graph_launch(a.streams[half], graphs[half]));
    }
    spy_gate(SPY_GATE_OPEN);
    OK(millrace_device_synchronize(a.f.device));
    ck_assert_uint_eq(count_semaphore_waits(), 0);
    for (int half = 0; half < 2; half++)
        ck_assert_uint_eq(counters_of(a.streams[half]).barriers, 0);
    EXPECT_WORDS(a.buffer, 7);
    fixture_close(&a.f);
}
END_TEST

static bool is_busy(const arena *a, uint64_t offset, uint64_t size, uint32_t access)
{
    millrace_status status = millrace_buffer_wait(a->buffer, offset, size, access, 0);
    if (status != MILLRACE_NOT_READY && status != MILLRACE_OK)
        OK(status);
    return status == MILLRACE_NOT_READY;
}

TEST(the_host_waits_for_every_written_slice_and_for_no_gap_between_them)
{
    arena a = open_arena();
    millrace_graph graph = record_half(&a, 0);
    spy_gate(SPY_GATE_CLOSED);
    OK(millrace_graph_launch(a.streams[0], graph));
    size_t busy_slices = 0, busy_gaps = 0;
    for (uint64_t slice = 0; slice < SLICES; slice++) {
        busy_slices += is_busy(&a, offset_of(slice, 0) + BYTES - 1, 2, MILLRACE_ACCESS_READ);
        busy_gaps += is_busy(&a, offset_of(slice, 1), BYTES, MILLRACE_ACCESS_WRITE);
    }
    ck_assert_uint_eq(busy_slices, SLICES);
    ck_assert_uint_eq(busy_gaps, 0);
    fixture_close(&a.f);
}
END_TEST

TEST(a_new_batch_does_not_make_its_neighbours_bytes_busy_again)
{
    stage s = stage_open(QUEUES);
    arena a = {.buffer = new_words(&s.f, "halves", 2 * (size_t)WORDS, 0)};
    spy_gate(SPY_GATE_CLOSED);
    OK(launch_on(s.solver, s.f.add, millrace_slice(a.buffer, 0, BYTES), 1));
    OK(millrace_stream_flush(s.solver));
    OK(launch_on(s.solver, s.f.add, millrace_slice(a.buffer, BYTES, BYTES), 1));
    OK(millrace_stream_flush(s.solver));
    spy_gate(SPY_GATE_LAZY);
    OK(millrace_buffer_wait(a.buffer, 0, BYTES, MILLRACE_ACCESS_READ, MILLRACE_FOREVER));
    ck_assert_uint_eq(spy_gate_held(), 1);
    stage_close(&s);
}
END_TEST

TEST(warm_work_on_scattered_slices_allocates_nothing)
{
    arena a = open_arena();
    a.streams[0] = a.f.stream;
    heap_watch();
    for (int round = 0; round < 3; round++) {
        heap_fail(0, false);
        for (uint64_t slice = 0; slice < SLICES; slice++)
            fill_slice(&a, 0, slice, 7);
        ck_assert_int_eq(heap_counted_requests() > 0, round == 0);
        OK(millrace_stream_synchronize(a.streams[0]));
    }
    fixture_close(&a.f);
}
END_TEST
