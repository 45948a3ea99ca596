/* The set-up that the tests of graphs, prepared and indirect launches share. */
#ifndef TESTS_STREAMS_STAGE_H
#define TESTS_STREAMS_STAGE_H

#include "runtime/base/arithmetic.h"
#include "tests/support/fixture.h"
#include "tests/support/order.h"

#define INVALID MILLRACE_ERROR_INVALID_ARGUMENT
#define OUT_OF_RANGE MILLRACE_ERROR_OUT_OF_RANGE
#define DESTROYED MILLRACE_ERROR_DESTROYED

typedef struct stage {
    fixture f;
    millrace_stream solver, other;
    millrace_buffer data, result; /* of zeros */
} stage;

/* The spy's record starts empty. */
static inline stage stage_open(uint32_t queue_count)
{
    stage s = {.f = fixture_open_recorded(queue_count)};
    s.solver = new_stream(&s.f, "solver");
    s.other = new_stream(&s.f, "other");
    s.data = new_words(&s.f, "data", WORDS, 0);
    s.result = new_words(&s.f, "result", WORDS, 0);
    forget_the_set_up(&s.f);
    return s;
}

/* Also checks the order of all that was submitted. */
static inline void stage_close(const stage *s)
{
    spy_gate(SPY_GATE_OPEN);
    OK(millrace_device_synchronize(s->f.device));
    order_check("the test");
    fixture_close(&s->f);
}

static inline void expect_nothing_queued(const stage *s)
{
    OK(millrace_device_synchronize(s->f.device));
    ck_assert_uint_eq(spy_batch_count(), 0);
}

/* Records data += 1, then result = data. */
static inline millrace_graph record_step(const stage *s)
{
    OK(millrace_graph_begin(s->solver));
    add(&s->f, s->solver, s->data, 1);
    assign(&s->f, s->solver, s->result, s->data);
    return end_graph(s->solver);
}

static inline millrace_buffer new_scratch(const stage *s)
{
    millrace_buffer made;
    OK(millrace_buffer_create(
        s->f.device, MILLRACE_DESC(millrace_buffer_desc, .size = 4 * MIB, .stream = s->solver),
        &made));
    return made;
}

static inline millrace_status replace_buffer(millrace_graph graph, millrace_buffer recorded,
                                             millrace_buffer replacement)
{
    const millrace_buffer_update update = {recorded, replacement};
    return millrace_graph_update(
        graph, MILLRACE_DESC(millrace_graph_update_desc, .buffers = &update, .buffer_count = 1));
}

static inline millrace_graph_info describe_graph(millrace_graph graph)
{
    millrace_graph_info info = {.struct_size = sizeof info};
    OK(millrace_graph_describe(graph, &info));
    return info;
}

#endif
