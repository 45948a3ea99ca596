/* The state of a random program: each of the library's objects beside what it would hold if every
 * call ran to its end, in order, on the CPU. */
#ifndef TESTS_STREAMS_MODEL_H
#define TESTS_STREAMS_MODEL_H

#include "runtime/base/arithmetic.h"
#include "tests/streams/vulkan/copier.h"
#include "tests/support/fixture.h"
#include "tests/support/order.h"

enum {
    MODEL_STREAMS = 4, /* the first is the default stream */
    MODEL_BUFFERS = 5,
    MODEL_EVENTS = 3,
    MODEL_KERNELS = 4,
    MODEL_DOWNLOADS = 32,
    MODEL_GRAPHS = 2,
    MODEL_PREPARED = 2,
    MODEL_GRIDS = 2,
    MODEL_SIDE = 8, /* of the image, which one workgroup covers */
    MODEL_ARENA_SIZE = 1 << 18,
    MODEL_MOST_INPUTS = 2,
    MODEL_MOST_WORK = 256, /* in a graph */
    MODEL_SPOILED = 0xee   /* what the host's bytes become once a call has returned */
};

typedef struct model_buffer {
    millrace_buffer handle;
    uint64_t size;
    unsigned char *bytes;
    bool maps, destroyed;
} model_buffer;

typedef struct range {
    model_buffer *buffer;
    uint64_t offset, size;
} range;

typedef enum model_work_kind {
    WORK_LAUNCH,
    WORK_COPY,
    WORK_WRITE,
    WORK_DOWNLOAD
} model_work_kind;

typedef struct model_work {
    model_work_kind kind;
    uint32_t amount;
    size_t kernel;
    range ranges[1 + MODEL_MOST_INPUTS]; /* the output first */
    size_t range_count;
    range grid;           /* of an indirect launch: the word with its width */
    range condition;      /* in a conditional section: its word */
    unsigned char *bytes; /* what a fill or upload repeats, or what a download must give */
    size_t byte_count;
    unsigned char *target; /* of a download */
    bool by_callback;      /* a copy that the application records */
} model_work;

typedef struct model_prepared {
    millrace_prepared handle;
    model_work work;
} model_prepared;

/* A buffer that a graph's calls named. */
typedef struct model_name {
    model_buffer *recorded, *current;
    uint64_t reach; /* the end of the last byte that they use */
    bool kept;      /* destroyed during the recording */
} model_name;

typedef struct model_graph {
    millrace_graph handle;
    model_work work[MODEL_MOST_WORK];
    size_t work_count;
    model_name names[MODEL_MOST_WORK];
    size_t name_count;
} model_graph;

/* All of a stream's work up to a step of the program. */
typedef struct model_point {
    millrace_stream stream;
    unsigned step;
} model_point;

typedef struct model_event {
    millrace_event handle;
    model_point point;
    bool timed;
} model_event;

typedef struct model_download {
    model_point point;
    model_work work; /* with no target: the entry is free */
} model_download;

typedef struct model {
    fixture f;
    uint64_t random;
    unsigned step;
    char context[96]; /* the seed, step and operation, for messages */
    unsigned last_stream;
    bool failing; /* submissions fail, so contents are unknown and only the order can be checked */
    bool lazy;    /* the gate is */
    bool often_large;
    bool has_company; /* Other threads use the default stream too. */
    bool cuda;        /* One of the kernels is cuda_mix. */
    bool arenas;      /* Buffers are arenas, and most work is on small slices of them. */
    millrace_stream streams[MODEL_STREAMS];
    millrace_stream recorder;    /* the one of them that is recording, if any */
    millrace_stream conditional; /* the one that is in a conditional section, if any */
    range condition;
    model_graph recording;
    model_graph graphs[MODEL_GRAPHS];
    model_prepared prepared[MODEL_PREPARED];
    model_buffer *buffers[MODEL_BUFFERS];
    model_buffer *grids;
    void **allocations;
    size_t allocation_count;
    model_event events[MODEL_EVENTS];
    millrace_kernel kernels[MODEL_KERNELS];
    model_download downloads[MODEL_DOWNLOADS];
    copier copier;
    millrace_image image;
    millrace_kernel image_kernel;
    uint32_t texels[MODEL_SIDE * MODEL_SIDE];
    void (*after_step)(struct model *m); /* optional */
} model;

typedef struct model_operation {
    const char *name;
    unsigned weight;
    void (*run)(model *m); /* makes the calls, and does the same to the CPU's copy */
} model_operation;

void model_register(model_operation operation);

/* Does the operation that has this name. */
void model_do(model *m, const char *name);

/* Starts the definition of something that a random program can do. */
#define OPERATION(name, weight)                                    \
    static void name(model *m);                                    \
    __attribute__((constructor)) static void register_##name(void) \
    {                                                              \
        model_register((model_operation){#name, weight, name});    \
    }                                                              \
    static void name(model *m)

#define EXPECT(call, status) test_expect_status(call, status, NULL, m->context, __FILE__, __LINE__)
#define CALL(call) EXPECT(call, MILLRACE_OK)

/* For a call that waits, and so may return a deferred failure. */
#define WAIT(call) CALL(unless_foreseen(m, call))
millrace_status unless_foreseen(const model *m, millrace_status status);

void expect_same(const model *m, const char *what, const unsigned char *got,
                 const unsigned char *expected, uint64_t size);

/* Returns zeroed memory that lasts to the end of the program. */
void *model_allocate(model *m, size_t size);

unsigned char *bytes_of(range of);
bool overlap(range a, range b);

/* Returns a number below `bound`. */
uint64_t model_pick(model *m, uint64_t bound);
unsigned char *random_bytes(model *m, uint64_t size);
millrace_stream pick_stream(model *m); /* never the recorder */
millrace_stream pick_work_stream(model *m);
model_event *pick_event(model *m);
range pick_range(model *m);
range pick_binding(model *m);
range pick_grid_width(model *m);
uint64_t size_or_whole(model *m, range of);

/* Is its output apart from its inputs? */
bool model_is_defined(const model_work *work);

/* Would the stream take it, given any section that it is in? */
bool model_is_allowed(const model *m, millrace_stream stream, const model_work *work);

/* Does the work on the CPU. */
void model_apply(const model_work *work);

/* Applies or records work that the stream has accepted. */
void model_queued(model *m, millrace_stream stream, const model_work *given);

millrace_kernel model_new_kernel(const model *m, size_t which);
void model_fill(model *m, millrace_stream stream, range to);
void model_write_word(model *m, range to, uint32_t value);
void model_read(model *m, range from);
void model_wait_for_device(model *m);
void model_destroy_graph(model *m, model_graph *graph);

/* Runs one random program, and checks all that it reads. */
void model_run(model *m, unsigned long seed);

/* Checks the spy's record as strictly as the device's way with conditional sections allows. */
order_report model_check_order(const fixture *f, const char *context);

/* Creates the program's streams, events and buffers. */
void model_begin(model *m);

/* Compares all buffers and downloads, and destroys what model_begin made. */
void model_end(model *m);

/* The same two for the image. */
void model_begin_image(model *m);
void model_end_image(model *m);

#endif
