/* Finding, choosing and opening devices, on machines that the spy fakes. */
#include "runtime/base/system/system.h"
#include "tests/support/fixture.h"

#include <stdlib.h>

#define NO_DEVICE MILLRACE_ERROR_NO_DEVICE

/* Worst first, and the discrete GPU under two drivers. */
static const spy_adapter machine[] = {
    {"Soft Pipe", "soft", VK_PHYSICAL_DEVICE_TYPE_CPU, 1, 0, false},
    {"Antique 100", "antique", VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU, 2, VK_API_VERSION_1_1, false},
    {"Laptop Graphics", "laptop", VK_PHYSICAL_DEVICE_TYPE_INTEGRATED_GPU, 3, 0, false},
    {"Big Card", "vendor-driver", VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU, 4, 0, false},
    {"Big Card", "open-driver", VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU, 4, 0, false},
};

static millrace_adapter_info describe(uint32_t index)
{
    millrace_adapter_info info = {.struct_size = sizeof info};
    OK(millrace_adapter_describe(index, &info));
    ck_assert_uint_eq(info.index, index);
    return info;
}

static millrace_status try_to_open(const char *adapter)
{
    return millrace_device_open(MILLRACE_DESC(millrace_device_desc, .adapter = adapter),
                                &(millrace_device){0});
}

/* Opens the adapter and runs a kernel on it. */
static millrace_adapter_info use(const char *adapter)
{
    fixture f = fixture_open_with(MILLRACE_DESC(millrace_device_desc, .adapter = adapter));
    millrace_buffer data = new_words(&f, "data", WORDS, 1);
    add(&f, f.stream, data, 2);
    EXPECT_WORDS(data, 3);
    fixture_close(&f);
    return f.info;
}

TEST_REPEATED(a_missing_loader_or_driver_is_named_with_what_to_install, 2)
{
    const char *missing = _i ? "driver" : "loader";
    uint32_t count;
    if (_i)
        spy_hide_drivers();
    else
        spy_hide_loader();
    capture_start();
    FAILS(millrace_adapter_count(&count), NO_DEVICE, missing);
    FAILS(try_to_open(NULL), NO_DEVICE, missing);
    FAILS(try_to_open(NULL), NO_DEVICE, this_system.vulkan_advice);
    ck_assert_ptr_null(strstr(capture_end(), "millrace"));
}
END_TEST

TEST(a_driver_that_lists_no_adapter_is_no_device)
{
    spy_fake_adapters(machine, 0);
    FAILS(try_to_open(NULL), NO_DEVICE, "driver");
}
END_TEST

TEST(adapters_are_listed_best_first_and_the_best_is_chosen)
{
    static const char *const names[] = {"Big Card", "Big Card", "Laptop Graphics", "Soft Pipe",
                                        "Antique 100"};
    spy_fake_adapters(machine, COUNT_OF(machine));
    uint32_t count;
    OK(millrace_adapter_count(&count));
    ck_assert_uint_eq(count, COUNT_OF(names));
    for (uint32_t i = 0; i < count; i++) {
        ck_assert_str_eq(describe(i).name, names[i]);
        ck_assert_int_eq(describe(i).unusable != NULL, i == 4);
    }
    ck_assert_uint_eq(describe(0).kind, MILLRACE_ADAPTER_DISCRETE);
    ck_assert_uint_eq(describe(2).kind, MILLRACE_ADAPTER_INTEGRATED);
    ck_assert_uint_eq(describe(3).kind, MILLRACE_ADAPTER_CPU);
    millrace_adapter_info info = {.struct_size = sizeof info};
    FAILS(millrace_adapter_describe(count, &info), MILLRACE_ERROR_OUT_OF_RANGE, "5");
    ck_assert_uint_eq(use(NULL).index, 0);
}
END_TEST

TEST(the_cpu_is_chosen_over_a_gpu_that_is_unusable)
{
    spy_fake_adapters(machine, 2);
    ck_assert_uint_eq(use(NULL).kind, MILLRACE_ADAPTER_CPU);
    ck_assert_ptr_nonnull(strstr(describe(1).unusable, "1.2"));
    FAILS(try_to_open("Antique"), NO_DEVICE, "1.2");
}
END_TEST

TEST(one_gpu_under_two_drivers_can_be_told_apart)
{
    spy_fake_adapters(machine, COUNT_OF(machine));
    millrace_adapter_info first = use("0");
    millrace_adapter_info second = use("1");
    ck_assert_mem_eq(first.uuid, second.uuid, sizeof first.uuid);
    ck_assert_uint_eq(first.uuid[15], 4);
    ck_assert_ptr_nonnull(strstr(first.driver, "open-driver"));
    ck_assert_ptr_nonnull(strstr(second.driver, "vendor-driver"));
}
END_TEST

TEST(a_name_that_matches_nothing_lists_the_choices)
{
    spy_fake_adapters(machine, COUNT_OF(machine));
    FAILS(try_to_open("Quantum"), NO_DEVICE, "Quantum");
    for (size_t i = 2; i < COUNT_OF(machine); i++) {
        FAILS(try_to_open("Quantum"), NO_DEVICE, machine[i].name);
        FAILS(try_to_open("7"), NO_DEVICE, machine[i].driver);
    }
}
END_TEST

TEST(the_environment_chooses_where_the_program_does_not)
{
    spy_fake_adapters(machine, COUNT_OF(machine));
    setenv("MILLRACE_DEVICE", "Laptop", 1);
    ck_assert_uint_eq(use(NULL).kind, MILLRACE_ADAPTER_INTEGRATED);
    ck_assert_uint_eq(use("Pipe").kind, MILLRACE_ADAPTER_CPU);
    setenv("MILLRACE_DEVICE", "none", 1);
    FAILS(try_to_open(NULL), NO_DEVICE, "MILLRACE_DEVICE");
}
END_TEST

TEST(a_portability_driver_is_listed_and_works)
{
    static const spy_adapter layered = {
        "Layered GPU", "MoltenVK", VK_PHYSICAL_DEVICE_TYPE_INTEGRATED_GPU, 1, 0, true};
    spy_fake_adapters(&layered, 1);
    const char *name = use(NULL).name;
    ck_assert_str_eq(name, "Layered GPU");
}
END_TEST

TEST(several_devices_work_at_once_and_close_in_any_order)
{
    fixture devices[3];
    millrace_buffer buffers[3];
    for (size_t i = 0; i < 3; i++) {
        devices[i] = fixture_open();
        buffers[i] = new_words(&devices[i], "data", WORDS, 0);
        millrace_device owner;
        OK(millrace_stream_device(devices[i].stream, &owner));
        ck_assert_uint_eq(owner.id, devices[i].device.id);
    }
    ck_assert_int_eq(spy_live(VK_OBJECT_TYPE_DEVICE), 3);
    for (uint32_t closed = 0; closed < 3; closed++) {
        for (uint32_t i = closed; i < 3; i++)
            add(&devices[i], devices[i].stream, buffers[i], 10 + i);
        EXPECT_WORDS(buffers[closed], (10 + closed) * (closed + 1));
        fixture_close(&devices[closed]);
    }
}
END_TEST

TEST(an_open_that_fails_at_any_call_leaves_nothing_behind)
{
    uint32_t count;
    OK(millrace_adapter_count(&count));
    unsigned nth = 1;
    for (bool failed = true; failed; nth++) {
        millrace_device device;
        spy_fail(NULL, nth, VK_ERROR_OUT_OF_HOST_MEMORY);
        millrace_status status = millrace_device_open(NULL, &device);
        failed = spy_has_failed();
        spy_stop_failing();
        if (status == MILLRACE_OK)
            OK(millrace_device_close(device));
        else
            FAILS(status, MILLRACE_ERROR_OUT_OF_MEMORY, "memory");
        ck_assert_int_eq(spy_live(VK_OBJECT_TYPE_UNKNOWN), 0);
    }
    ck_assert_uint_gt(nth, 2);
}
END_TEST
