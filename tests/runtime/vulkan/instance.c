/* Starting Vulkan on machines that lack a part of it. */
#include "runtime/adapter.h"

#include "tests/support/fixture.h"

#include <stdlib.h>

TEST(turning_the_gpu_off_does_not_start_vulkan)
{
    const adapter *found;
    spy_keep_failing(NULL, VK_ERROR_UNKNOWN);
    FAILS(adapter_select("None", &found), MILLRACE_ERROR_NO_DEVICE, "turned off");
    ck_assert(!spy_has_failed());
}

TEST(drivers_that_find_no_hardware_count_as_no_driver)
{
    uint32_t count;
    spy_fail("vkEnumeratePhysicalDevices", 1, VK_ERROR_INITIALIZATION_FAILED);
    FAILS(millrace_adapter_count(&count), MILLRACE_ERROR_NO_DEVICE, "finds no driver");
    OK(millrace_adapter_count(&count));
}

TEST(a_missing_validation_layer_is_mentioned_once_and_costs_no_adapter)
{
    uint32_t count;
    setenv("MILLRACE_VALIDATE", "1", 1);
    setenv("VK_LAYER_PATH", "/nonexistent", 1);
    spy_fail("vkEnumeratePhysicalDevices", 1, VK_ERROR_OUT_OF_HOST_MEMORY);
    capture_start();
    millrace_status first = millrace_adapter_count(&count), second = millrace_adapter_count(&count);
    const char *said = capture_end(), *mention = strstr(said, "going on without it");
    ck_assert_int_eq(first, MILLRACE_ERROR_OUT_OF_MEMORY);
    OK(second);
    ck_assert(mention && !strstr(mention + 1, "going on without it"));
    ck_assert_ptr_null(strstr(said, "millrace: validation:"));
}

TEST(whichever_call_fails_while_listing_the_next_attempt_starts_afresh)
{
    uint32_t count;
    unsigned nth = 1;
    for (;; nth++) {
        spy_fail(NULL, nth, VK_ERROR_OUT_OF_HOST_MEMORY);
        millrace_status status = millrace_adapter_count(&count);
        if (!spy_has_failed()) {
            OK(status);
            break;
        }
        FAILS(status, MILLRACE_ERROR_OUT_OF_MEMORY, "out of host memory");
    }
    ck_assert_uint_gt(nth, 5);
    ck_assert_uint_gt(count, 0);
}
