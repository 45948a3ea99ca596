/* One device for each process, on machines with several GPUs that the spy fakes. */
#include "runtime/adapter.h"
#include "tests/support/fixture.h"

#include <stdio.h>
#include <stdlib.h>

#define GPU(name, driver, uuid)                                            \
    {                                                                      \
        name, driver, VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU, uuid, 0, false \
    }
#define NO_DEVICE MILLRACE_ERROR_NO_DEVICE

static const spy_adapter node[] = {
    {"soft", "soft", VK_PHYSICAL_DEVICE_TYPE_CPU, 1, 0, false},
    GPU("c", "first", 0xcc),
    GPU("a", "second", 0xaa),
    {"old", "old", VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU, 2, VK_API_VERSION_1_1, false},
    GPU("b", "first", 0xbb),
    {"built in", "built in", VK_PHYSICAL_DEVICE_TYPE_INTEGRATED_GPU, 3, 0, false},
    GPU("a", "first", 0xaa),
};

static const char *chosen(const char *selector)
{
    const adapter *found;
    OK(adapter_select(selector, &found));
    return found->info.name;
}

/* Each letter is the name of the adapter that the next rank gets. */
static void expect_ranks(const char *names)
{
    for (size_t rank = 0; names[rank]; rank++) {
        char selector[32];
        snprintf(selector, sizeof selector, "rank:%zu", rank);
        ck_assert_str_eq(chosen(selector), ((char[]){names[rank], '\0'}));
    }
}

TEST_REPEATED(ranks_go_round_the_best_gpus_in_whatever_order_the_drivers_list_them, 3)
{
    static spy_adapter listed[COUNT_OF(node)];
    for (size_t i = 0; i < COUNT_OF(node); i++)
        listed[i] = node[(i * (2 * _i + 1) + _i) % COUNT_OF(node)];
    spy_fake_adapters(listed, COUNT_OF(listed));
    expect_ranks("abcabca");
    millrace_adapter_info info = {.struct_size = sizeof info};
    for (uint32_t i = 0; i < 4; i++) {
        OK(millrace_adapter_describe(i, &info));
        ck_assert_int_eq(info.name[0], "aabc"[i]);
        ck_assert_int_eq(info.driver[0], "fsff"[i]);
    }
}
END_TEST

TEST(the_pci_address_orders_gpus_and_tells_which_adapters_are_one)
{
    static const spy_adapter cards[] = {
        GPU("b", "first", 1), GPU("b", "second", 2), /* one GPU, with a UUID from each driver */
        GPU("a", "first", 9), GPU("e", "first", 9),  /* two GPUs with one UUID */
        GPU("d", "first", 5), GPU("c", "first", 4),  /* two partitions of one */
    };
    static const uint8_t buses[] = {0x20, 0x20, 0x10, 0x40, 0x30, 0x30};
    spy_skip_validation();
    spy_fake_adapters(cards, COUNT_OF(cards));
    spy_fake_pci_buses(buses);
    expect_ranks("abcdeab");
}
END_TEST

TEST(with_no_gpu_every_rank_gets_the_cpu)
{
    spy_fake_adapters(node, 1);
    ck_assert_str_eq(chosen("rank:999999999"), "soft");
}
END_TEST

TEST(with_no_usable_adapter_a_rank_is_told_why)
{
    spy_fake_adapters(node + 3, 1);
    FAILS(adapter_select("rank:1", &(const adapter *){0}), NO_DEVICE, "1.2");
}
END_TEST

TEST(the_local_rank_is_that_of_the_innermost_launcher)
{
    static const char *const outermost_first[] = {
        "SLURM_LOCALID",   "FLUX_TASK_LOCAL_ID",        "PALS_LOCAL_RANKID",
        "MPI_LOCALRANKID", "MV2_COMM_WORLD_LOCAL_RANK", "OMPI_COMM_WORLD_LOCAL_RANK",
        "LOCAL_RANK"};
    spy_fake_adapters(node, COUNT_OF(node));
    for (size_t i = 0; i < COUNT_OF(outermost_first); i++)
        setenv(outermost_first[i], "", 1);
    ck_assert_str_eq(chosen("local-rank"), "a");
    for (size_t i = 0; i < COUNT_OF(outermost_first); i++) {
        setenv(outermost_first[i], i % 2 ? "5" : "1", 1);
        ck_assert_str_eq(chosen("local-rank"), i % 2 ? "c" : "b");
    }
    setenv("MILLRACE_DEVICE", "local-rank", 1);
    fixture f = fixture_open();
    ck_assert_str_eq(f.info.name, "b");
    fixture_close(&f);
}
END_TEST

TEST(a_rank_that_is_no_number_is_refused_with_its_source)
{
    static const char *const bad[] = {"rank:", "rank:-1", "rank:1x", "rank: 1", "rank:4294967296"};
    const adapter *found;
    spy_fake_adapters(node, COUNT_OF(node));
    for (size_t i = 0; i < COUNT_OF(bad); i++)
        FAILS(adapter_select(bad[i], &found), NO_DEVICE, "whole number");
    setenv("LOCAL_RANK", "two", 1);
    FAILS(adapter_select("local-rank", &found), NO_DEVICE, "LOCAL_RANK gives the rank \"two\"");
}
END_TEST

TEST(only_a_whole_uuid_picks_an_adapter)
{
    static const char *const bad[] = {"uuid:", "uuid:b", "uuid:bbbb",
                                      "uuid:bbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbc",
                                      "uuid:bbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbb"};
    spy_fake_adapters(node, COUNT_OF(node));
    ck_assert_str_eq(chosen("uuid:bbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbb"), "b");
    ck_assert_str_eq(chosen("uuid:GPU-CCCCCCCC-cccc-cccc-cccc-cccccccccccc"), "c");
    for (size_t i = 0; i < COUNT_OF(bad); i++)
        FAILS(adapter_select(bad[i], &(const adapter *){0}), NO_DEVICE, "the choices are");
}
END_TEST
