/* Checks that replaying a graph, also after an update or with a condition, gives what its calls
 * would give. */
#include "tools/cli/selftest/words.h"

#include <string.h>

static millrace_graph record(trial *t, const mix *mixes, size_t count)
{
    millrace_graph graph;
    must(t, millrace_graph_begin(t->streams[0]));
    for (size_t i = 0; i < count; i++)
        mix_queue(t, t->streams[0], &mixes[i]);
    must(t, millrace_graph_end(t->streams[0], &graph));
    return graph;
}

static void replay(trial *t, millrace_stream stream, millrace_graph graph, const mix *mixes,
                   size_t count)
{
    must(t, millrace_graph_launch(stream, graph));
    for (size_t i = 0; i < count; i++)
        mix_model(&mixes[i]);
}

/* The graph has all three kinds of conflict, and conflicts with plain work on other streams. */
static void check_replay(trial *t)
{
    words *a = words_new(t, MILLRACE_MEMORY_DEVICE), *b = words_new(t, MILLRACE_MEMORY_DEVICE);
    words *c = words_new(t, MILLRACE_MEMORY_DEVICE), *d = words_new(t, MILLRACE_MEMORY_DEVICE);
    mix mixes[5];
    mixes[0] = mix_new(t, b, a, SLOW);
    mixes[1] = mix_new(t, a, d, QUICK);
    mixes[2] = mix_new(t, c, a, SLOW);
    mixes[3] = mix_new(t, c, b, QUICK);
    mixes[4] = mix_new(t, d, c, QUICK);
    millrace_graph graph = record(t, mixes, 5);
    for (int i = 0; i < 2 * STREAM_COUNT; i++) {
        replay(t, t->streams[i % STREAM_COUNT], graph, mixes, 5);
        if (i % 2)
            mix_run(t, t->streams[(i + 1) % STREAM_COUNT], b, d, SLOW);
    }
    must(t, millrace_graph_destroy(graph));
    const words *all[] = {a, b, c, d};
    for (int i = 0; i < 4; i++)
        words_expect(t, "a buffer after the replays", all[i]);
}

static void check_transfers(trial *t)
{
    words *a = words_new(t, MILLRACE_MEMORY_DEVICE), *b = words_new(t, MILLRACE_MEMORY_DEVICE);
    const uint32_t *uploaded = draw_bytes(t, WORDS_SIZE / 2);
    uint32_t got[WORD_COUNT];
    mix m = mix_new(t, b, a, SLOW);
    millrace_stream stream = t->streams[0];
    millrace_graph graph;
    must(t, millrace_graph_begin(stream));
    must(t, millrace_upload(stream, a->buffer, 0, uploaded, WORDS_SIZE / 2));
    mix_queue(t, stream, &m);
    must(t, millrace_copy(stream, a->buffer, 0, b->buffer, 0, WORDS_SIZE));
    must(t, millrace_download(stream, a->buffer, 0, got, WORDS_SIZE));
    must(t, millrace_graph_end(stream, &graph));
    for (int i = 0; i < STREAM_COUNT; i++) {
        memset(got, 0, sizeof got);
        memcpy(a->model, uploaded, WORDS_SIZE / 2);
        replay(t, t->streams[i], graph, &m, 1);
        memcpy(a->model, b->model, WORDS_SIZE);
        must(t, millrace_stream_synchronize(t->streams[i]));
        words_compare(t, "the graph's download", got, a->model);
    }
    must(t, millrace_graph_destroy(graph));
}

/* Each update comes while a replay is still running, which must keep the old values. */
static void check_update(trial *t)
{
    words *a = words_new(t, MILLRACE_MEMORY_DEVICE), *b = words_new(t, MILLRACE_MEMORY_DEVICE);
    words *other = words_new(t, MILLRACE_MEMORY_DEVICE);
    mix mixes[2];
    mixes[0] = mix_new(t, b, a, SLOW);
    mixes[1] = mix_new(t, a, b, QUICK);
    millrace_graph graph = record(t, mixes, 2);
    replay(t, t->streams[0], graph, mixes, 2);

    mixes[1].push.salt++;
    millrace_push_update push = {1, &mixes[1].push, sizeof mixes[1].push};
    must(t, millrace_graph_update(graph, MILLRACE_DESC(millrace_graph_update_desc, .pushes = &push,
                                                       .push_count = 1)));
    replay(t, t->streams[0], graph, mixes, 2);

    mixes[0].to = other;
    mixes[1].from = other;
    millrace_buffer_update buffer = {b->buffer, other->buffer};
    must(t, millrace_graph_update(graph, MILLRACE_DESC(millrace_graph_update_desc,
                                                       .buffers = &buffer, .buffer_count = 1)));
    replay(t, t->streams[1], graph, mixes, 2);
    must(t, millrace_graph_destroy(graph));
    words_expect(t, "the buffer that stayed", a);
    words_expect(t, "the buffer that was replaced", b);
    words_expect(t, "its replacement", other);
}

/* The sizes are the chains and their length. Where the library splits graphs between two queues, it
 * takes the larger graph and more than eight replays. */
static const sample chain_samples[] = {
    {"a few short chains", .size = {4, 6}},
    {"many long chains", {16, 64}, .flags = GPU_ONLY},
    {0},
};

static void check_chains(trial *t)
{
    size_t chains = t->sample->size[0], length = t->sample->size[1], count = chains * length;
    mix *mixes = trial_memory(t, count, sizeof *mixes);
    for (size_t chain = 0; chain < chains; chain++) {
        words *pair[2];
        for (int i = 0; i < 2; i++)
            pair[i] = words_new(t, MILLRACE_MEMORY_DEVICE);
        for (size_t i = 0; i < length; i++)
            mixes[chain * length + i] = mix_new(t, pair[1 - i % 2], pair[i % 2], QUICK);
    }
    millrace_graph graph = record(t, mixes, count);
    for (size_t i = 0; i < 16; i++) {
        /* A plain launch on one of the chains stands between each two replays. */
        const mix *link = &mixes[draw_below(t, chains) * length];
        replay(t, t->streams[0], graph, mixes, count);
        mix_run(t, t->streams[0], link[1].to, link[1].from, i % 4 ? QUICK : SLOW);
        if (i % 4 == 3)
            for (size_t chain = 0; chain < chains; chain++)
                words_expect(t, "the end of a chain", mixes[chain * length].from);
    }
    must(t, millrace_graph_destroy(graph));
}

enum {
    DECIDE,
    INSIDE,
    AFTER,
    MIX_COUNT
};

#define INVERSE_OF_3 UINT32_C(0xaaaaaaab) /* modulo 2^32 */

/* Uploads the input with which a mix makes its first word `wanted`. */
static void steer(trial *t, const mix *m, words *from, uint32_t wanted)
{
    uint32_t *last = &from->model[WORD_COUNT - 1];
    mix_model(m);
    *last += (wanted - m->to->model[0]) * INVERSE_OF_3;
    must(t, millrace_upload(t->streams[0], from->buffer, WORDS_SIZE - sizeof *last, last,
                            sizeof *last));
}

/* A slow kernel writes the word. The section has a kernel, and a copy of what that wrote. */
static void queue_section(trial *t, const mix *mixes, const words *copy)
{
    millrace_stream stream = t->streams[0];
    mix_queue(t, stream, &mixes[DECIDE]);
    must(t, millrace_condition_begin(stream, mixes[DECIDE].to->buffer, 0));
    mix_queue(t, stream, &mixes[INSIDE]);
    must(t, millrace_copy(stream, copy->buffer, 0, mixes[INSIDE].to->buffer, 0, WORDS_SIZE / 2));
    must(t, millrace_condition_end(stream));
    mix_queue(t, stream, &mixes[AFTER]);
}

/* The section runs as plain stream work, and then as a graph. */
static void check_condition(trial *t)
{
    static const uint32_t conditions[] = {1, 0, UINT32_C(1) << 31, 256, 0, 0, 1};
    words *seed = words_new(t, MILLRACE_MEMORY_DEVICE),
          *flag = words_new(t, MILLRACE_MEMORY_DEVICE);
    words *a = words_new(t, MILLRACE_MEMORY_DEVICE), *b = words_new(t, MILLRACE_MEMORY_DEVICE);
    words *c = words_new(t, MILLRACE_MEMORY_DEVICE);
    mix mixes[MIX_COUNT];
    mixes[DECIDE] = mix_new(t, flag, seed, SLOW);
    mixes[INSIDE] = mix_new(t, b, a, QUICK);
    mixes[AFTER] = mix_new(t, a, c, QUICK);
    millrace_graph graph;
    must(t, millrace_graph_begin(t->streams[0]));
    queue_section(t, mixes, c);
    must(t, millrace_graph_end(t->streams[0], &graph));
    for (int replays = 0; replays < 2; replays++) {
        for (size_t i = 0; i < sizeof conditions / sizeof *conditions; i++) {
            steer(t, &mixes[DECIDE], seed, conditions[i]);
            if (replays)
                must(t, millrace_graph_launch(t->streams[i % STREAM_COUNT], graph));
            else
                queue_section(t, mixes, c);
            if (conditions[i]) {
                mix_model(&mixes[INSIDE]);
                memcpy(c->model, b->model, WORDS_SIZE / 2);
            }
            mix_model(&mixes[AFTER]);
            words_expect(t, replays ? "a section of a graph" : "a section of a stream", b);
            words_expect(t, "the work after a section", a);
        }
    }
    must(t, millrace_graph_destroy(graph));
}

const family graph_families[] = {
    {"graph/replay", .run = check_replay},
    {"graph/transfers", .run = check_transfers},
    {"graph/update", .run = check_update},
    {"graph/condition", .run = check_condition},
    {"graph/chains", check_chains, .samples = chain_samples},
    {0},
};
