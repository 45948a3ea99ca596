/* The model test on many threads of one device. Each runs a random program on objects of its own,
 * and between its steps all work on one tally, where the order of additions does not matter. */
#include "tests/streams/model.h"

#include "millrace_kernels.h"

#include <stdatomic.h>

enum {
    THREADS = 6,
    USUAL_ROUNDS = 2,
    SHARED_STREAMS = 2
};

static const struct variant {
    uint32_t faked_queues; /* 0: the driver's own */
    bool
        recorded; /* the record's lock orders the threads, which can hide a race from a sanitizer */
    bool lazy;
} variants[] = {{0, false, false}, {3, false, false}, {0, true, false}, {4, true, true}};

static struct {
    millrace_buffer tally, ones;
    millrace_stream streams[SHARED_STREAMS];
    millrace_graph graph;
    millrace_prepared prepared;
    millrace_event event;
    /* Relaxed, so that a sanitizer takes them for no order between the threads. */
    atomic_uint begun, ended;
} shared;

static void count(atomic_uint *additions)
{
    atomic_fetch_add_explicit(additions, 1, memory_order_relaxed);
}

static millrace_status add_one(model *m, millrace_stream stream)
{
    const uint32_t one = 1;
    switch (model_pick(m, 4)) {
    case 0:
        return millrace_graph_launch(stream, shared.graph);
    case 1:
        return millrace_prepared_launch(stream, shared.prepared, ONE_GROUP, &one, sizeof one);
    case 2:
        return millrace_axpy(stream, millrace_vector(shared.tally, MILLRACE_U32, WORDS),
                             millrace_number(1), millrace_vector(shared.ones, MILLRACE_U32, WORDS));
    default:
        return launch_on(stream, m->f.add, millrace_whole(shared.tally), one);
    }
}

/* A read sees every addition whose call ended before it, none that began after it, and no half. */
static void read_the_tally(model *m, millrace_stream stream)
{
    uint32_t words[WORDS];
    unsigned least = atomic_load_explicit(&shared.ended, memory_order_relaxed);
    if (model_pick(m, 2)) {
        CALL(millrace_buffer_read(shared.tally, 0, words, sizeof words));
    } else {
        CALL(millrace_download(stream, shared.tally, 0, words, sizeof words));
        CALL(millrace_stream_synchronize(stream));
    }
    unsigned most = atomic_load_explicit(&shared.begun, memory_order_relaxed);
    if (words[0] < least || words[0] > most)
        ck_abort_msg("%s: the tally is %u, not %u to %u", m->context, words[0], least, most);
    EXPECT_ARRAY(words, WORDS, words[0]);
}

static void work_on_the_tally(model *m)
{
    millrace_stream stream =
        model_pick(m, 2) ? pick_stream(m) : shared.streams[model_pick(m, SHARED_STREAMS)];
    uint64_t way = model_pick(m, 32);
    if (way == 0) {
        read_the_tally(m, stream);
    } else if (way == 1) {
        CALL(millrace_event_record(shared.event, stream));
    } else if (way == 2) {
        CALL(millrace_stream_wait_event(stream, shared.event));
    } else if (way < 16) {
        count(&shared.begun);
        CALL(add_one(m, stream));
        count(&shared.ended);
    }
}

static void make_shared_objects(const fixture *f)
{
    shared.tally = new_words(f, "tally", WORDS, 0);
    shared.ones = new_words(f, "ones", WORDS, 1);
    shared.event = new_event(f);
    for (size_t i = 0; i < SHARED_STREAMS; i++)
        shared.streams[i] = new_stream(f, "shared");
    OK(millrace_graph_begin(shared.streams[0]));
    /* Only one launch adds, since another thread's work may come between a replay's commands. */
    assign(f, shared.streams[0], new_words(f, "copy", WORDS, 0), shared.tally);
    add(f, shared.streams[0], shared.tally, 1);
    shared.graph = end_graph(shared.streams[0]);
    millrace_arg tally = millrace_whole(shared.tally);
    OK(millrace_prepared_create(
        f->device,
        MILLRACE_DESC(millrace_prepared_desc, .kernel = f->add, .args = &tally, .arg_count = 1),
        &shared.prepared));
}

static struct worker {
    model m;
    unsigned long seed;
    pthread_t thread;
} workers[THREADS];

static void *run_worker(void *argument)
{
    struct worker *worker = argument;
    model_run(&worker->m, worker->seed);
    return NULL;
}

TEST_REPEATED(random_programs_on_many_threads_run_as_if_in_order, COUNT_OF(variants))
{
    struct variant variant = variants[_i];
    unsigned long seed = test_setting("MILLRACE_TEST_FIRST_SEED", 1000UL * (unsigned)_i);
    unsigned long rounds = test_setting("MILLRACE_TEST_SEEDS", USUAL_ROUNDS);
    spy_fake_queues(variant.faked_queues);
    if (variant.recorded)
        spy_record_start();
    fixture f = fixture_open();
    make_shared_objects(&f);
    spy_gate(variant.lazy ? SPY_GATE_LAZY : SPY_GATE_OPEN);
    for (size_t i = 0; i < THREADS; i++)
        workers[i].m = (model){
            .f = f, .lazy = variant.lazy, .has_company = true, .after_step = work_on_the_tally};

    for (unsigned long round = 0; test_goes_on(round, rounds); round++) {
        for (size_t i = 0; i < THREADS; i++) {
            workers[i].seed = seed++;
            workers[i].thread = start_thread(run_worker, &workers[i]);
        }
        for (size_t i = 0; i < THREADS; i++)
            join_thread(workers[i].thread);
        ck_assert_uint_gt(shared.ended, 0);
        EXPECT_WORDS(shared.tally, shared.ended);
        if (variant.recorded) {
            model_check_order(&f, workers[0].m.context);
            forget_the_set_up(&f);
        }
    }
    fixture_close(&f);
}
END_TEST
