/* What a device keeps of the objects that have come and gone. */
#include "streams/core/device.h"
#include "tests/support/fixture.h"

static size_t count_listed_streams(const fixture *f)
{
    size_t count = 0;
    for (stream *s = registry_first((device *)handle_find(&device_table, f->device.id)); s;
         s = s->next)
        count++;
    return count;
}

static uint64_t count_launches(const fixture *f)
{
    millrace_counters_info sum = {.struct_size = sizeof sum};
    OK(millrace_device_counters(f->device, &sum));
    return sum.launches;
}

TEST_REPEATED(destroyed_streams_give_up_their_command_buffers_and_leave_the_devices_list, 2)
{
    enum {
        STREAMS = 40
    };
    spy_fake_queues(1);
    fixture f = fixture_open();
    millrace_buffer data = new_words(&f, "data", WORDS, 0);
    EXPECT_WORDS(data, 0);
    size_t listed = count_listed_streams(&f);
    long pools = spy_live(VK_OBJECT_TYPE_COMMAND_POOL),
         timelines = spy_live(VK_OBJECT_TYPE_SEMAPHORE);
    for (uint64_t round = 1; round <= 2; round++) {
        millrace_stream streams[STREAMS];
        for (size_t i = 0; i < STREAMS; i++) {
            streams[i] = new_stream(&f, "passing");
            add(&f, streams[i], data, 1);
        }
        for (size_t i = 0; i < STREAMS; i++)
            OK(millrace_stream_destroy(streams[i]));
        OK(millrace_device_synchronize(f.device));
        if (_i == 0)
            OK(millrace_memory_trim(f.device));
        await_live(VK_OBJECT_TYPE_COMMAND_POOL, pools);
        await_live(VK_OBJECT_TYPE_SEMAPHORE, timelines);
        while (count_listed_streams(&f) > listed)
            sched_yield();
        ck_assert_uint_eq(count_launches(&f), round * STREAMS);
        ck_assert_int_eq(spy_live(VK_OBJECT_TYPE_SEMAPHORE), timelines);
    }
    EXPECT_WORDS(data, 2 * STREAMS);
    fixture_close(&f);
}
END_TEST

TEST(a_destroyed_stream_keeps_its_semaphore_for_a_batch_that_still_waits_for_it)
{
    spy_fake_queues(3);
    fixture f = fixture_open();
    millrace_buffer data = new_words(&f, "data", WORDS, 0);
    millrace_stream first = new_stream(&f, "first"), second = new_stream(&f, "second");
    spy_gate(SPY_GATE_LAZY);
    add(&f, first, data, 1);
    add(&f, second, data, 2);
    OK(millrace_stream_synchronize(first));
    long timelines = spy_live(VK_OBJECT_TYPE_SEMAPHORE);
    OK(millrace_stream_destroy(first));
    OK(millrace_memory_trim(f.device));
    ck_assert_int_eq(spy_live(VK_OBJECT_TYPE_SEMAPHORE), timelines);
    EXPECT_WORDS(data, 3);
    fixture_close(&f);
}
END_TEST

TEST(a_buffer_keeps_a_bounded_number_of_views_and_all_that_stored_launches_need)
{
    enum {
        SLICES = 10000
    };
    fixture f = fixture_open();
    millrace_kernel kernel =
        new_kernel(&f, "texels",
                   KERNEL_START "layout(binding = 0, r32ui) uniform uimageBuffer data;\n"
                                "void main() { if (i == 0) imageAtomicAdd(data, 0, amount); }");
    millrace_buffer data = new_words(&f, "data", SLICES + 2, 0);
    millrace_arg first = millrace_slice(data, 0, 4);
    millrace_prepared prepared;
    OK(millrace_prepared_create(
        f.device,
        MILLRACE_DESC(millrace_prepared_desc, .kernel = kernel, .args = &first, .arg_count = 1),
        &prepared));
    millrace_stream recorder = new_stream(&f, "recorder");
    OK(millrace_graph_begin(recorder));
    OK(launch_on(recorder, kernel, millrace_slice(data, 0, 8), 1));
    millrace_graph graph = end_graph(recorder);
    for (uint64_t i = 1; i <= SLICES; i++) {
        OK(launch_on(f.stream, kernel, millrace_slice(data, 0, 8 + 4 * i), 1));
        if (i % 1000 == 0)
            OK(millrace_stream_synchronize(f.stream));
    }
    ck_assert_int_le(spy_live(VK_OBJECT_TYPE_BUFFER_VIEW), SLICES / 2);
    OK(millrace_graph_launch(f.stream, graph));
    OK(millrace_prepared_launch(f.stream, prepared, ONE_GROUP, &(uint32_t){1}, 4));
    uint32_t sum;
    OK(millrace_buffer_read(data, 0, &sum, sizeof sum));
    ck_assert_uint_eq(sum, SLICES + 2);
    fixture_close(&f);
}
END_TEST

TEST(the_evictable_shared_kernels_that_were_asked_for_last_stay)
{
    enum {
        KEPT = 1024
    };
    test_needs_default_path();
    spy_skip_validation();
    fixture f = fixture_open();
    millrace_kernel_desc desc = {sizeof desc, .glsl = add_source};
    millrace_kernel kernel, evicted = {0};
    OK(millrace_kernel_shared(f.device, "lasting", 7, &desc, &kernel));
    desc.flags = MILLRACE_KERNEL_EVICTABLE;
    for (int key = 0; key <= KEPT; key++) {
        OK(millrace_kernel_shared(f.device, &key, sizeof key, &desc,
                                  key == 1 ? &evicted : &kernel));
        OK(millrace_kernel_shared(f.device, &(int){0}, sizeof key, NULL, &kernel));
    }
    for (int key = 0; key <= KEPT; key++)
        ck_assert_int_eq(millrace_kernel_shared(f.device, &key, sizeof key, NULL, &kernel),
                         key == 1 ? MILLRACE_NOT_READY : MILLRACE_OK);
    OK(millrace_kernel_shared(f.device, "lasting", 7, NULL, &kernel));
    FAILS(launch_on(f.stream, evicted, millrace_whole(new_words(&f, "data", WORDS, 0)), 1),
          MILLRACE_ERROR_DESTROYED, "kernel");
    ck_assert_int_eq(spy_live(VK_OBJECT_TYPE_PIPELINE), KEPT + 3);
    fixture_close(&f);
}
END_TEST
