/* The order checker finds the faults that it is there for, in records written by hand. */
#include "tests/support/order.h"
#include "tests/support/test.h"

#define COMPUTE VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT
#define SHADER_ACCESS (VK_ACCESS_SHADER_READ_BIT | VK_ACCESS_SHADER_WRITE_BIT)

static spy_command work(spy_command_kind kind, uint64_t begin, uint64_t end, bool writes)
{
    return (spy_command){
        .kind = kind, .accesses = {{1, begin, end, writes, false, false}}, .access_count = 1};
}

static spy_command barrier(VkAccessFlags access)
{
    return (spy_command){.kind = SPY_BARRIER,
                         .from_stages = COMPUTE,
                         .to_stages = COMPUTE,
                         .from_access = access,
                         .to_access = access};
}

static void expect_verdict(const spy_batch *const *batches, size_t count, const char *fault)
{
    order_report report = order_examine(batches, count);
    ck_assert_msg(fault ? strstr(report.fault, fault) != NULL : !report.fault[0],
                  "the checker said \"%s\"", report.fault);
}

static void expect_in_batch(spy_command first, spy_command second, spy_command third,
                            const char *fault)
{
    const spy_batch *batch =
        &(spy_batch){.commands = (spy_command[]){first, second, third}, .command_count = 3};
    expect_verdict(&batch, 1, fault);
}

TEST(a_conflict_needs_a_barrier_with_its_stages_and_access)
{
    spy_command writer = work(SPY_DISPATCH, 0, 8, true);
    spy_command reader = work(SPY_DISPATCH, 7, 9, false);
    expect_in_batch(writer, barrier(SHADER_ACCESS), reader, NULL);
    expect_in_batch(writer, reader, barrier(SHADER_ACCESS), "races");
    expect_in_batch(writer, barrier(0), reader, "races");
    expect_in_batch(reader, barrier(0), writer, NULL);
    expect_in_batch(writer, barrier(SHADER_ACCESS), work(SPY_COPY, 7, 9, false), "races");
}
END_TEST

TEST(a_barrier_needs_a_conflict)
{
    spy_command reader = work(SPY_DISPATCH, 0, 8, false);
    expect_in_batch(reader, barrier(SHADER_ACCESS), reader, "separates no conflict");
    expect_in_batch(reader, barrier(SHADER_ACCESS), work(SPY_DISPATCH, 8, 9, true),
                    "separates no conflict");
}
END_TEST

TEST(a_barrier_on_all_stages_needs_no_conflict_and_excuses_no_other)
{
    spy_command reader = work(SPY_DISPATCH, 0, 8, false);
    spy_command full = barrier(VK_ACCESS_MEMORY_READ_BIT | VK_ACCESS_MEMORY_WRITE_BIT);
    full.from_stages = full.to_stages = VK_PIPELINE_STAGE_ALL_COMMANDS_BIT;
    expect_in_batch(reader, full, reader, NULL);
    expect_in_batch(work(SPY_FILL, 0, 8, true), full, reader, NULL);
    expect_in_batch(barrier(SHADER_ACCESS), full, reader, "separates no conflict");
}
END_TEST

TEST(a_write_to_mapped_memory_needs_a_barrier_to_the_host)
{
    spy_command other = work(SPY_DISPATCH, 8, 9, true);
    spy_command writer = work(SPY_DISPATCH, 0, 8, true);
    spy_command last = barrier(SHADER_ACCESS | VK_ACCESS_HOST_READ_BIT);
    writer.accesses[0].mapped = true;
    expect_in_batch(other, writer, last, "host");
    last.to_stages |= VK_PIPELINE_STAGE_HOST_BIT;
    expect_in_batch(other, writer, last, NULL);
}
END_TEST

TEST(a_barrier_does_not_order_two_queues)
{
    spy_command commands[] = {work(SPY_DISPATCH, 0, 8, true), barrier(SHADER_ACCESS)};
    spy_batch first = {.commands = commands, .command_count = 2};
    spy_batch second = first;
    const spy_batch *batches[] = {&first, &second};
    expect_verdict(batches, 2, NULL);
    second.queue = 1;
    expect_verdict(batches, 2, "races");
    second.follows[0] = 1;
    expect_verdict(batches, 2, NULL);
}
END_TEST

TEST(a_grid_needs_a_barrier_to_the_indirect_stage)
{
    spy_command writer = work(SPY_DISPATCH, 0, 8, true);
    spy_command reader = work(SPY_DISPATCH, 0, 12, false);
    spy_command between = barrier(SHADER_ACCESS | VK_ACCESS_INDIRECT_COMMAND_READ_BIT);
    reader.accesses[0].grid = true;
    expect_in_batch(writer, between, reader, "races");
    expect_in_batch(reader, barrier(0), writer, NULL);
    between.to_stages |= VK_PIPELINE_STAGE_DRAW_INDIRECT_BIT;
    expect_in_batch(writer, between, reader, NULL);
    expect_in_batch(between, reader, reader, NULL);
}
END_TEST

TEST(a_barrier_needs_no_conflict_beside_a_replay_but_does_inside_one)
{
    spy_command plain = work(SPY_DISPATCH, 0, 8, false);
    spy_command replayed = plain;
    spy_command between = barrier(SHADER_ACCESS);
    replayed.replay = 1;
    expect_in_batch(plain, between, replayed, NULL);
    expect_in_batch(replayed, between, plain, NULL);
    between.replay = 1;
    expect_in_batch(replayed, between, replayed, "separates no conflict");
}
END_TEST
