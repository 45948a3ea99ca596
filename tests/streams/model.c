/* The model test: random programs must give what they would give run in order on the CPU, and the
 * commands they record must obey Vulkan's rules of order.
 *
 * $MILLRACE_TEST_SEEDS sets the number of programs for each kind of device, and
 * $MILLRACE_TEST_FIRST_SEED the first seed. */
#include "tests/streams/model.h"

#include "streams/graph/split.h"
#include "tests/support/cuda_mix.h"

#include <stdio.h>
#include <stdlib.h>

enum {
    USUAL_SEEDS = 12,
    USUAL_ARENA_SEEDS = 3, /* Their programs have ten times the work. */
    STEPS = 400,
    STEPS_BETWEEN_FAULTS = 50,
    MOST_OPERATIONS = 64
};

static const struct variant {
    uint32_t faked_queues; /* 0: the driver's own */
    const char *disabled;
    uint64_t device_flags;
    bool failing;
    bool discrete; /* poses as a GPU, where large copies and fills are kernels */
    bool maps;     /* poses as a GPU whose memory is mapped for small reads and writes */
    bool arenas;
    bool cuda;
    bool splits; /* Every graph that has two independent parts runs on two queues. */
} variants[] = {
    {.disabled = ""},
    {1, .disabled = ""},
    {1, .disabled = "pushDescriptor"},
    {1, .disabled = "robustBufferAccess2"},
    {1, .disabled = "pushDescriptor,robustBufferAccess2,conditionalRendering"},
    {4, .disabled = ""},
    {3, .disabled = "pushDescriptor"},
    {8, .disabled = "robustBufferAccess2,conditionalRendering"},
    {2, .disabled = "pushDescriptor,robustBufferAccess2"},
    /* Without robust access, buffers share a VkBuffer even where robustBufferAccess2 is missing. */
    {3, "", .device_flags = MILLRACE_DEVICE_UNCHECKED_ACCESS},
    {3, "", .discrete = true},
    {0, "", .arenas = true},
    {4, "", .arenas = true},
    {3, "", .cuda = true},
    {4, "", .maps = true},
    {8, "", .splits = true},
    {8, "conditionalRendering", .splits = true},
};

static model_operation operations[MOST_OPERATIONS];
static size_t operation_count;

void model_register(model_operation operation)
{
    if (operation_count == MOST_OPERATIONS)
        abort();
    operations[operation_count++] = operation;
}

void model_do(model *m, const char *name)
{
    size_t i = 0;
    while (strcmp(operations[i].name, name) != 0)
        ck_assert_uint_lt(++i, operation_count);
    operations[i].run(m);
}

static const model_operation *pick_operation(model *m)
{
    uint64_t total = 0;
    for (size_t i = 0; i < operation_count; i++)
        total += operations[i].weight;
    const model_operation *operation = operations;
    for (uint64_t left = model_pick(m, total); left >= operation->weight; operation++)
        left -= operation->weight;
    return operation;
}

/* Returns whether the fault happened. Some steps in a row may submit too little to meet it. */
static bool end_fault(void)
{
    bool happened = spy_has_failed();
    spy_stop_failing();
    return happened;
}

void model_run(model *m, unsigned long seed)
{
    /* Kernels are slow to make, so they last from one program to the next. */
    for (size_t i = 0; i < MODEL_KERNELS; i++) {
        if (!m->kernels[i].id)
            m->kernels[i] = model_new_kernel(m, i);
    }
    m->random = seed;
    m->step = 0;
    snprintf(m->context, sizeof m->context, "seed %lu, at its start", seed);
    model_begin(m);
    model_begin_image(m);
    unsigned faults = 0;
    while (++m->step < STEPS) {
        const model_operation *operation = pick_operation(m);
        snprintf(m->context, sizeof m->context, "seed %lu, step %u (%s)", seed, m->step,
                 operation->name);
        if (m->failing && m->step % STEPS_BETWEEN_FAULTS == 0) {
            faults += end_fault();
            spy_fail("vkQueueSubmit", 1 + model_pick(m, 4), VK_ERROR_OUT_OF_DEVICE_MEMORY);
        }
        operation->run(m);
        if (m->after_step)
            m->after_step(m);
    }
    if (m->failing)
        ck_assert_msg(faults + end_fault() > 0, "seed %lu: no submission failed", seed);
    snprintf(m->context, sizeof m->context, "seed %lu, at its end", seed);
    model_end_image(m);
    model_end(m);
}

order_report model_check_order(const fixture *f, const char *context)
{
    return (has_feature(f, "conditionalRendering") ? order_check : order_check_races)(context);
}

/* Behind the lazy gate, work runs as late as it may and queues overtake each other. */
static order_report run_program(model *m, unsigned long seed)
{
    m->lazy = seed % 3 > 0;
    spy_gate(m->lazy ? SPY_GATE_LAZY : SPY_GATE_OPEN);
    model_run(m, seed);
    order_report report = model_check_order(&m->f, m->context);
    spy_record_forget();
    return report;
}

static void run_programs(struct variant variant, unsigned long number)
{
    unsigned long count =
        test_setting("MILLRACE_TEST_SEEDS", variant.arenas ? USUAL_ARENA_SEEDS : USUAL_SEEDS);
    unsigned long first = test_setting("MILLRACE_TEST_FIRST_SEED", number * count);
    test_disable(variant.disabled);
    if (variant.discrete)
        pose_as_a_gpu();
    if (variant.cuda)
        cuda_mix_prepare();
    if (variant.maps)
        pose_as_a_mapping_gpu();
    split_eagerly = variant.splits;
    spy_fake_queues(variant.faked_queues);
    spy_record_start();
    model m = {
        .f = fixture_open_with(MILLRACE_DESC(millrace_device_desc, .flags = variant.device_flags))};
    for (size_t i = 0; i < m.f.info.feature_count; i++) {
        const char *found = strstr(variant.disabled, m.f.info.features[i]);
        ck_assert(!found || !strchr(",", found[strlen(m.f.info.features[i])]));
    }
    if (variant.maps)
        require_feature(&m.f, "mappedDeviceMemory");
    m.failing = variant.failing;
    m.often_large = variant.discrete;
    m.arenas = variant.arenas;
    m.cuda = variant.cuda;

    size_t on_one_queue = 0;
    size_t across_queues = 0;
    for (unsigned long seed = first; test_goes_on(seed - first, count); seed++) {
        order_report report = run_program(&m, seed);
        on_one_queue += report.on_one_queue;
        across_queues += report.across_queues;
    }
    ck_assert_uint_gt(on_one_queue, 0);
    ck_assert_int_eq(across_queues > 0, m.f.info.queue_count > 1);
    fixture_close(&m.f);
}

TEST_REPEATED(random_programs_run_as_if_in_order, COUNT_OF(variants))
{
    run_programs(variants[_i], _i);
}
END_TEST

TEST_REPEATED(random_programs_neither_hang_nor_race_when_submissions_fail, 3)
{
    run_programs((struct variant){_i == 2 ? 8 : 4, "", .failing = true, .arenas = _i == 1,
                                  .splits = _i == 2},
                 COUNT_OF(variants) + _i);
}
END_TEST
