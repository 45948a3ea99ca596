/* Destroy and close against use, for every kind of object. A call that races with either works, or
 * is refused and has done nothing. */
#include "millrace_kernels.h"
#include "tests/support/fixture.h"

#include <stdatomic.h>
#include <unistd.h>

enum {
    USERS = 4,
    KINDS = 9,
    COUNTED_WAYS = 6, /* the first ways, which add 1 to `counted` */
    WAYS = 32
};

static const char sample_source[] =
    KERNEL_START "WORDS(0, data); layout(binding = 1) uniform usampler2D picture;\n"
                 "void main() { data[i] += amount + textureLod(picture, vec2(0), 0).x; }";

static fixture f;
static millrace_kernel sample;
static millrace_buffer counted, ones;
static atomic_uint call_count, addition_count;
static atomic_int owed_callbacks;

static struct {
    millrace_stream stream;
    millrace_buffer buffer;
    millrace_kernel kernel;
    millrace_event event;
    millrace_image image; /* of zeros */
    millrace_sampler sampler;
    millrace_graph graph;
    millrace_prepared prepared;
    millrace_inbox inbox;
} target;

static void count_callback(const millrace_completion *completion, void *owed)
{
    OK(completion->status);
    if (owed)
        atomic_fetch_sub_explicit((atomic_int *)owed, 1, memory_order_relaxed);
}

static millrace_array words_of(millrace_buffer buffer)
{
    return millrace_vector(buffer, MILLRACE_U32, WORDS);
}

static millrace_status launch_sample(millrace_stream stream)
{
    const millrace_arg args[] = {millrace_whole(counted),
                                 millrace_sampled(target.image, target.sampler)};
    return millrace_launch(stream, sample, ONE_GROUP, args, 2, &(uint32_t){1}, sizeof(uint32_t));
}

/* The graph adds 1 to `counted`. */
static millrace_status record(millrace_stream stream, millrace_graph *graph)
{
    TRY(millrace_graph_begin(stream));
    millrace_status status = launch_on(stream, target.kernel, millrace_whole(target.buffer), 1);
    if (status == MILLRACE_OK)
        status = launch_sample(stream);
    millrace_status ended = millrace_graph_end(stream, status == MILLRACE_OK ? graph : NULL);
    return status == MILLRACE_OK ? ended : status;
}

static millrace_status prepare(millrace_buffer buffer, millrace_prepared *prepared)
{
    millrace_arg arg = millrace_whole(buffer);
    return millrace_prepared_create(f.device,
                                    MILLRACE_DESC(millrace_prepared_desc, .kernel = target.kernel,
                                                  .args = &arg, .arg_count = 1),
                                    prepared);
}

static millrace_status create_image(millrace_image *image)
{
    return millrace_image_create(f.device,
                                 MILLRACE_DESC(millrace_image_desc, .format = MILLRACE_FORMAT_R32UI,
                                               .width = 1, .height = 1, .data = &(uint32_t){0}),
                                 image);
}

static millrace_status use_the_target(unsigned way, millrace_stream own)
{
    uint32_t word = 0;
    const uint32_t one = 1;
    millrace_graph graph = {0};
    millrace_prepared prepared = {0};
    millrace_buffer_update same = {target.buffer, target.buffer};
    millrace_map_input input = {.name = "x", .array = words_of(ones)};
    switch (way) {
    case 0:
        return launch_on(target.stream, target.kernel, millrace_whole(counted), 1);
    case 1:
        return millrace_prepared_launch(own, target.prepared, ONE_GROUP, &one, sizeof one);
    case 2:
        return millrace_graph_launch(target.stream, target.graph);
    case 3:
        return launch_sample(own);
    case 4:
        return millrace_axpy(target.stream, words_of(counted), millrace_number(1), words_of(ones));
    case 5:
        TRY(record(own, &graph));
        return millrace_graph_launch(own, graph);
    case 6:
        return millrace_buffer_read(target.buffer, 0, &word, sizeof word);
    case 7:
        return millrace_buffer_write(target.buffer, 0, &word, sizeof word);
    case 8:
        return millrace_upload(target.stream, target.buffer, 0, &word, sizeof word);
    case 9:
        return millrace_copy(own, target.buffer, 0, ones, 0, BYTES);
    case 10:
        return millrace_event_record(target.event, target.stream);
    case 11:
        return millrace_event_wait(target.event, MILLRACE_FOREVER);
    case 12:
        return millrace_stream_wait_event(f.stream, target.event);
    case 13:
        return millrace_stream_synchronize(target.stream);
    case 14:
        return millrace_buffer_create(f.device, MILLRACE_DESC(millrace_buffer_desc, .size = 4),
                                      &(millrace_buffer){0});
    case 15:
        return create_image(&(millrace_image){0});
    case 16:
        return millrace_image_read(target.image, NULL, &word, sizeof word, NULL);
    case 17:
        return millrace_image_upload(target.stream, target.image, NULL, &word, sizeof word, NULL);
    case 18:
        return millrace_copy_from_image(own, target.buffer, 0, NULL, target.image, NULL);
    case 19:
        return millrace_graph_update(
            target.graph,
            MILLRACE_DESC(millrace_graph_update_desc, .buffers = &same, .buffer_count = 1));
    case 20:
        return millrace_graph_describe(target.graph, MILLRACE_DESC(millrace_graph_info));
    case 21:
        TRY(prepare(target.buffer, &prepared));
        return millrace_prepared_launch(f.stream, prepared, ONE_GROUP, &one, sizeof one);
    case 22:
        return millrace_reduce(target.stream, millrace_element(target.buffer, MILLRACE_U32, 0),
                               MILLRACE_REDUCE_SUM, words_of(ones), MILLRACE_ALL_AXES);
    case 23:
        return millrace_map(own, words_of(target.buffer), "x + x", &input, 1);
    case 24:
        return millrace_memory_trim(f.device);
    case 25:
        return millrace_device_synchronize(f.device);
    case 26:
        return millrace_sampler_create(f.device, NULL, &(millrace_sampler){0});
    case 27:
        return millrace_stream_create(f.device, NULL, &(millrace_stream){0});
    case 28:
        TRY(millrace_stream_notify(target.stream, count_callback, &owed_callbacks));
        atomic_fetch_add_explicit(&owed_callbacks, 1, memory_order_relaxed);
        return MILLRACE_OK;
    case 29:
        return millrace_stream_notify_inbox(own, target.inbox, count_callback, NULL);
    case 30:
        return millrace_inbox_drain(target.inbox);
    default:
        return launch_on(f.stream, target.kernel, millrace_whole(target.buffer), 1);
    }
}

static struct user {
    pthread_t thread;
    millrace_stream stream;
    unsigned way;
} users[USERS];

/* Goes on until it has tried every way since its first refusal. */
static void *use_until_refused(void *argument)
{
    struct user *user = argument;
    for (unsigned since_refusal = 0; since_refusal <= WAYS;) {
        user->way = (user->way + 1) % WAYS;
        millrace_status status = use_the_target(user->way, user->stream);
        if (status != MILLRACE_OK && status != MILLRACE_ERROR_DESTROYED)
            ck_abort_msg("way %u: %s", user->way, millrace_last_error());
        since_refusal += since_refusal > 0 || status != MILLRACE_OK;
        if (status == MILLRACE_OK && user->way < COUNTED_WAYS)
            atomic_fetch_add_explicit(&addition_count, 1, memory_order_relaxed);
        atomic_fetch_add_explicit(&call_count, 1, memory_order_relaxed);
    }
    return NULL;
}

static void open_the_device(void)
{
    f = fixture_open();
    sample = new_kernel(&f, "sample", sample_source);
    counted = new_words(&f, "counted", WORDS, 0);
    ones = new_words(&f, "ones", WORDS, 1);
    addition_count = 0;
    for (size_t i = 0; i < USERS; i++)
        users[i].stream = new_stream(&f, "own");
}

static void race_against_use(void (*end)(unsigned round), unsigned round)
{
    target.stream = new_stream(&f, "target");
    target.buffer = new_words(&f, "target", WORDS, 0);
    target.kernel = new_kernel(&f, "target", add_source);
    target.event = new_event(&f);
    OK(create_image(&target.image));
    OK(millrace_sampler_create(f.device, NULL, &target.sampler));
    OK(record(target.stream, &target.graph));
    OK(prepare(counted, &target.prepared));
    OK(millrace_inbox_create(&target.inbox));
    call_count = 0;
    for (unsigned i = 0; i < USERS; i++) {
        users[i].way = 5 * round + 7 * i;
        users[i].thread = start_thread(use_until_refused, &users[i]);
    }
    while (call_count < 1 + 13 * round % 100)
        usleep(50);
    end(round);
    for (size_t i = 0; i < USERS; i++)
        join_thread(users[i].thread);
    millrace_status status = millrace_inbox_destroy(target.inbox);
    ck_assert(status == MILLRACE_OK || status == MILLRACE_ERROR_DESTROYED);
}

static millrace_status destroy_kind(unsigned kind)
{
    switch (kind) {
    case 0:
        return millrace_stream_destroy(target.stream);
    case 1:
        return millrace_buffer_destroy(target.buffer);
    case 2:
        return millrace_kernel_destroy(target.kernel);
    case 3:
        return millrace_event_destroy(target.event);
    case 4:
        return millrace_image_destroy(target.image);
    case 5:
        return millrace_sampler_destroy(target.sampler);
    case 6:
        return millrace_graph_destroy(target.graph);
    case 7:
        return millrace_inbox_destroy(target.inbox);
    default:
        return millrace_prepared_destroy(target.prepared);
    }
}

/* One kind alone, or in every other cycle all of them. */
static void destroy_objects(unsigned round)
{
    for (unsigned i = 0; i < (round / KINDS % 2 ? KINDS : 1); i++)
        OK(destroy_kind((round + i) % KINDS));
}

static unsigned first_round(void)
{
    return (unsigned)test_setting("MILLRACE_TEST_FIRST_SEED", 0);
}

TEST(a_call_that_races_with_destroy_works_or_does_nothing)
{
    spy_fake_queues(3);
    open_the_device();
    for (unsigned round = 0; test_goes_on(round, 4UL * KINDS); round++) {
        race_against_use(destroy_objects, first_round() + round);
        EXPECT_WORDS(counted, addition_count);
        if (round % 64 == 63) { /* the users never destroy what they create */
            fixture_close(&f);
            open_the_device();
        }
    }
    fixture_close(&f);
    ck_assert_int_eq(owed_callbacks, 0);
}
END_TEST

static void close_the_device(unsigned round)
{
    (void)round;
    fixture_close(&f);
}

TEST(a_call_that_races_with_close_works_or_is_refused)
{
    spy_fake_queues(3);
    for (unsigned round = 0; test_goes_on(round, 12); round++) {
        open_the_device();
        race_against_use(close_the_device, first_round() + round);
        ck_assert_int_eq(owed_callbacks, 0);
    }
}
END_TEST
