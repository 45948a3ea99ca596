/* The state of a random program: each of the library's objects beside what it would hold if every
 * call ran to its end, in order, on the CPU. */
#ifndef TESTS_STREAMS_MODEL_H
#define TESTS_STREAMS_MODEL_H

#include "tests/support/fixture.h"

enum {
    MODEL_STREAMS = 4, /* the first is the default stream */
    MODEL_BUFFERS = 5,
    MODEL_EVENTS = 3,
    MODEL_KERNELS = 4,
    MODEL_DOWNLOADS = 32
};

typedef struct model_buffer {
    millrace_buffer handle;
    uint64_t size;
    unsigned char *bytes;
} model_buffer;

/* All of a stream's work up to a step of the program. */
typedef struct model_point {
    millrace_stream stream;
    unsigned step;
} model_point;

typedef struct model_event {
    millrace_event handle;
    model_point point;
} model_event;

typedef struct model_download {
    model_point point;
    uint64_t size;
    unsigned char *got; /* NULL: the entry is free */
    unsigned char *expected;
} model_download;

typedef struct model {
    fixture f;
    uint64_t random;
    unsigned step;
    char context[96]; /* the seed, step and operation, for messages */
    unsigned last_stream;
    bool failing; /* submissions fail, so contents are unknown and only the order can be checked */
    millrace_stream streams[MODEL_STREAMS];
    model_buffer buffers[MODEL_BUFFERS];
    model_event events[MODEL_EVENTS];
    millrace_kernel kernels[MODEL_KERNELS];
    model_download downloads[MODEL_DOWNLOADS];
} model;

typedef struct model_operation {
    const char *name;
    unsigned weight;
    void (*run)(model *m); /* makes the calls, and does the same to the CPU's copy */
} model_operation;

extern const model_operation model_operations[];
extern const size_t model_operation_count;

/* Returns a number below `bound`. */
uint64_t model_pick(model *m, uint64_t bound);

/* Kernels are slow to make, so they last from one program to the next. */
void model_create_kernels(model *m);

/* Creates the program's streams, events and buffers. */
void model_begin(model *m);

/* Compares all buffers and downloads, and destroys what model_begin made. */
void model_end(model *m);

#endif
