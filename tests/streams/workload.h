/* A careful user's program over the whole API, in chapters that can each run by themselves. It
 * repeats a call that found no memory, gives up a chapter at any other error, and checks every
 * result that was reported good. */
#ifndef TESTS_STREAMS_WORKLOAD_H
#define TESTS_STREAMS_WORKLOAD_H

#include "tests/support/fixture.h"

typedef struct workload {
    millrace_device device;
    millrace_stream stream, other;
    millrace_stream exportable; /* once a chapter has made one */
    /* Hears of every error. If it returns, the cause has passed and the call may be repeated. */
    void (*on_error)(millrace_status status, const char *call);
    void (*before_closing)(void); /* a device that a chapter opened for itself */
    /* The device may write to these until it is closed. */
    uint32_t downloaded[WORDS];
    void *importable;
    char *import_room; /* holds `importable`, which is aligned */
} workload;

typedef struct workload_chapter {
    const char *name;
    millrace_status (*run)(workload *w);
} workload_chapter;

extern const workload_chapter workload_chapters[];
extern const size_t workload_chapter_count;

/* Runs all the chapters. */
millrace_status workload_run(workload *w);

void workload_open(workload *w);

/* Clears what a chapter that gave up has left: a recording, a section, and deferred failures. */
void workload_recover(const workload *w);

millrace_status workload_close(workload *w);

#endif
