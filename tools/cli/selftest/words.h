/* Provides the work whose order is checked: buffers of words, each with a model on the host, and a
 * kernel that mixes one into another. No word is lost in mixing, so an early error lasts. */
#ifndef CLI_SELFTEST_WORDS_H
#define CLI_SELFTEST_WORDS_H

#include "tools/cli/selftest/trial.h"

enum {
    /* So few threads leave a GPU room to start other work beside them. */
    WORD_COUNT = 1024,
    WORDS_SIZE = WORD_COUNT * sizeof(uint32_t)
};

typedef struct words {
    millrace_buffer buffer;
    uint32_t model[WORD_COUNT]; /* what the buffer holds once all queued work has run in order */
} words;

/* Matches mix.comp. */
typedef struct mix_push {
    uint32_t count, rounds, salt, factor, zero;
} mix_push;

typedef struct mix {
    words *to;
    const words *from;
    millrace_kernel kernel;
    mix_push push;
} mix;

typedef enum mix_pace {
    QUICK,
    SLOW /* some milliseconds, which is ample time to submit other work */
} mix_pace;

/* Returns a buffer of random words. */
words *words_new(trial *t, millrace_memory_kind memory);

/* Both fail the check at the first word that differs from the model. */
void words_compare(trial *t, const char *what, const uint32_t *got, const uint32_t *expected);
void words_expect(trial *t, const char *what, const words *w);

mix mix_new(trial *t, words *to, const words *from, mix_pace pace);
void mix_queue(trial *t, millrace_stream stream, const mix *m);
void mix_model(const mix *m);

/* Does the three above. */
void mix_run(trial *t, millrace_stream stream, words *to, const words *from, mix_pace pace);

#endif
