/* The decisions on batch sizes and queues, without a device. */
#include "streams/core/registry.h"
#include "tests/support/test.h"

static uint32_t batch_size(pace measured, float groups)
{
    uint32_t commands = 0;
    float cost = 0;
    for (; !pacing_is_full(commands, cost, PACING_BATCH_CAP); commands++)
        cost += pacing_launch_cost(measured, groups);
    return commands;
}

TEST(batches_are_sized_by_what_the_kernel_took_last_time)
{
    ck_assert_uint_eq(batch_size((pace){0}, 1), 32);
    ck_assert_uint_eq(batch_size(pacing_measure(600 * MICROSECOND, 256, 256), 1), 256);

    pace ten_milliseconds = pacing_measure(40 * MILLISECOND, 4, 400);
    ck_assert_uint_eq(batch_size(ten_milliseconds, 100), 5);
    ck_assert_uint_eq(batch_size(ten_milliseconds, 1), 5);
    ck_assert_uint_eq(batch_size(ten_milliseconds, 1000), 1);
}
END_TEST

TEST(the_time_of_conditional_work_rises_at_once_and_falls_slowly)
{
    pace kept = pacing_measure(10 * MILLISECOND, 1, 100);
    for (uint32_t launches = 0; launches < 10 * PACING_SKIP_PATIENCE;) {
        uint32_t count = batch_size(kept, 100);
        kept = pacing_doubt(kept, pacing_measure(MICROSECOND, count, (float)count));
        launches += count;
    }
    ck_assert_uint_ge(batch_size(kept, 100), 5 + 8);
    ck_assert_uint_le(batch_size(kept, 100), 5 + 10);
    ck_assert_uint_eq(batch_size(pacing_doubt(kept, pacing_measure(25 * MILLISECOND, 1, 1)), 1), 2);
}
END_TEST

TEST(early_batches_grow_up_to_the_cap)
{
    const uint32_t wanted[] = {8, 10, 12, 15, 18, 22, 27, 33, 41, 51, 63, 78, 97, 100, 100};
    uint32_t count = 1;
    for (size_t i = 0; i < COUNT_OF(wanted); i++) {
        count = pacing_next_early_count(count, 100);
        ck_assert_uint_eq(count, wanted[i]);
    }
    ck_assert(pacing_should_look(1, 1) && pacing_should_look(96, 64) && pacing_should_look(50, 50));
    ck_assert(!pacing_should_look(2, 4) && !pacing_should_look(0, 1));
}
END_TEST

TEST(only_a_batch_of_kernels_that_are_known_to_be_short_ends_soon)
{
    pace measured = pacing_measure(300 * MICROSECOND, 10, 10);
    ck_assert(pacing_ends_soon(6 * 10 * pacing_launch_cost(measured, 1), 6));
    ck_assert(!pacing_ends_soon(100 * pacing_launch_cost(measured, 1), 1));
    ck_assert(!pacing_ends_soon(pacing_launch_cost((pace){0}, 1), 1));
    ck_assert(!pacing_ends_soon(pacing_transfer_cost(4, true), 0));
}
END_TEST

TEST_REPEATED(planned_queues_exist_and_four_streams_overlap_where_they_can, 7)
{
    uint32_t count = (const uint32_t[]){1, 2, 4, 5, 6, 8, GPU_MOST_QUEUES}[_i];
    queue_plan plan = registry_plan_queues(count);
    ck_assert_uint_ge(plan.ordinary.count, smaller(count, 4));
    ck_assert_uint_le(plan.ordinary.first + plan.ordinary.count, count);
    ck_assert_uint_le(plan.host.first + plan.host.count, count);
    ck_assert(count <= 4 || plan.host.first >= plan.ordinary.count);
}
END_TEST
