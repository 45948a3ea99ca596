/* Launches mix.comp, and works out on the host what it gives. */
#include "tools/cli/selftest/words.h"

#include "runtime/base/arithmetic.h"

#include <inttypes.h>
#include <string.h>
#include <uv.h>

enum {
    THREADS = 64,
    FACTOR = 1664525,
    FEWEST_ROUNDS = 1 << 12,
    MOST_ROUNDS = 1 << 22,
    MOST_ROUNDS_ON_CPU = 1 << 15 /* Lavapipe ends a thread's loops after 65,535 turns. */
};

#define SLOW_NS (2 * MILLISECOND)

static const uint32_t mix_spirv[] =
#include "tools/cli/selftest/mix.inc"
    ;

words *words_new(trial *t, millrace_memory_kind memory)
{
    words *w = trial_memory(t, 1, sizeof *w);
    memcpy(w->model, draw_bytes(t, WORDS_SIZE), WORDS_SIZE);
    w->buffer = trial_buffer(t, MILLRACE_DESC(millrace_buffer_desc, .size = WORDS_SIZE,
                                              .data = w->model, .memory = memory));
    return w;
}

void words_compare(trial *t, const char *what, const uint32_t *got, const uint32_t *expected)
{
    for (int i = 0; i < WORD_COUNT; i++) {
        uint32_t word = got[i]; /* A mapped word may change before it is read again. */
        if (word != expected[i])
            trial_fail(t, EXIT_UNMET, "%s, word %d: expected 0x%08" PRIx32 ", got 0x%08" PRIx32,
                       what, i, expected[i], word);
    }
}

void words_expect(trial *t, const char *what, const words *w)
{
    uint32_t got[WORD_COUNT];
    must(t, millrace_buffer_read(w->buffer, 0, got, sizeof got));
    words_compare(t, what, got, w->model);
}

void mix_queue(trial *t, millrace_stream stream, const mix *m)
{
    millrace_arg args[] = {millrace_whole(m->to->buffer), millrace_whole(m->from->buffer)};
    must(t, millrace_launch(stream, m->kernel, (millrace_grid){m->push.count / THREADS, 1, 1}, args,
                            2, &m->push, sizeof m->push));
}

/* Returns the least of three times, as the first includes compiling and any may be interrupted. */
static uint64_t time_of(trial *t, const mix *m)
{
    uint64_t least = UINT64_MAX;
    for (int i = 0; i < 3; i++) {
        uint64_t start = uv_hrtime();
        mix_queue(t, t->streams[1], m);
        must(t, millrace_stream_synchronize(t->streams[1]));
        least = smaller(least, uv_hrtime() - start);
    }
    return least;
}

/* Devices differ a thousandfold in speed, so the rounds of a slow kernel are found by trying. That
 * draws no random numbers, so a check has the same data whether it is the first or not. */
static uint32_t slow_rounds(trial *t, mix m)
{
    static uint32_t rounds;
    if (rounds)
        return rounds;
    words *spare = trial_memory(t, 2, sizeof *spare);
    for (int i = 0; i < 2; i++)
        spare[i].buffer = trial_buffer(t, MILLRACE_DESC(millrace_buffer_desc, .size = WORDS_SIZE));
    m.to = &spare[0];
    m.from = &spare[1];
    uint64_t overhead = time_of(t, &m);
    m.push.rounds = FEWEST_ROUNDS;
    while (m.push.rounds < (t->is_cpu ? MOST_ROUNDS_ON_CPU : MOST_ROUNDS) &&
           time_of(t, &m) < overhead + SLOW_NS)
        m.push.rounds *= 2;
    rounds = m.push.rounds;
    return rounds;
}

mix mix_new(trial *t, words *to, const words *from, mix_pace pace)
{
    mix m = {to, from, trial_kernel(t, "selftest mix", mix_spirv, sizeof mix_spirv),
             .push = {WORD_COUNT, 0, (uint32_t)draw_bits(t), FACTOR, 0}};
    if (pace == SLOW)
        m.push.rounds = slow_rounds(t, m);
    return m;
}

void mix_model(const mix *m)
{
    /* The rounds are a power of two, and two turns of an affine map are another affine map. */
    uint32_t factor = m->push.rounds ? m->push.factor : 1, addend = m->push.rounds ? 1 : 0;
    for (uint32_t turns = 1; turns < m->push.rounds; turns *= 2) {
        addend += addend * factor;
        factor *= factor;
    }
    for (uint32_t i = 0; i < m->push.count; i++)
        m->to->model[i] =
            3 * m->from->model[m->push.count - 1 - i] + (i + m->push.salt) * factor + addend;
}

void mix_run(trial *t, millrace_stream stream, words *to, const words *from, mix_pace pace)
{
    mix m = mix_new(t, to, from, pace);
    mix_queue(t, stream, &m);
    mix_model(&m);
}
