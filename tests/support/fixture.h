/* An open device with two small kernels on buffers of 32-bit words. */
#ifndef TESTS_SUPPORT_FIXTURE_H
#define TESTS_SUPPORT_FIXTURE_H

#include "tests/support/spy.h"
#include "tests/support/test.h"

#include <pthread.h>

/* The start of a test kernel. Its one push constant is `amount`, and `i` is the thread's index. */
#define KERNEL_START                                         \
    "#version 450\n"                                         \
    "layout(local_size_x = 64) in;\n"                        \
    "layout(push_constant) uniform Push { uint amount; };\n" \
    "#define i gl_GlobalInvocationID.x\n"                    \
    "#define WORDS(n, name) layout(binding = n) buffer B##n { uint name[]; }\n"

enum {
    GROUP_SIZE = 64,
    WORDS = 64, /* of a usual buffer: one workgroup's, and MILLRACE_BINDING_ALIGNMENT bytes */
    BYTES = WORDS * 4
};

#define ONE_GROUP ((millrace_grid){1, 1, 1})

extern const char add_source[];    /* data[i] += amount */
extern const char assign_source[]; /* to[i] = from[i] + amount */

typedef struct fixture {
    millrace_device device;
    millrace_adapter_info info;
    millrace_stream stream; /* the default one */
    millrace_kernel add, assign;
} fixture;

fixture fixture_open(void);
fixture fixture_open_with(const millrace_device_desc *desc);

/* Makes a fixture of a device that is open already. */
fixture fixture_on(millrace_device device);

/* Makes the first adapter seem a discrete GPU, which has only the staged path. Call it before a
 * device is opened. */
void pose_as_a_gpu(void);

/* Does the same for a GPU that has mappedDeviceMemory, unless that has been disabled. */
void pose_as_a_mapping_gpu(void);

/* Opens a device with so many faked queues, and starts the spy's record. */
fixture fixture_open_recorded(uint32_t queue_count);

/* Opens the gate and closes the device. If it was the last, no Vulkan object may be left. */
void fixture_close(const fixture *f);

bool has_feature(const fixture *f, const char *name);

/* Skips the test unless the device has the feature. */
void require_feature(const fixture *f, const char *name);

/* Returns whether the device has the feature that one case of the test needs. If it does not, the
 * case is reported as skipped. */
bool can_test_case(const fixture *f, const char *what, const char *needed_feature);

millrace_stream new_stream(const fixture *f, const char *label);
millrace_event new_event(const fixture *f);
millrace_kernel new_kernel(const fixture *f, const char *label, const char *glsl);

/* Returns a buffer of `count` words of `value`, with no work on it left to run. */
millrace_buffer new_words(const fixture *f, const char *label, size_t count, uint32_t value);

/* These launch one workgroup. `launch_on` takes any kernel with one argument. */
millrace_status launch_on(millrace_stream stream, millrace_kernel kernel, millrace_arg data,
                          uint32_t amount);
void add(const fixture *f, millrace_stream stream, millrace_buffer data, uint32_t amount);
void assign(const fixture *f, millrace_stream stream, millrace_buffer to, millrace_buffer from);

/* Ends the stream's recording. */
millrace_graph end_graph(millrace_stream stream);

/* Waits for the device, and drops the spy's record so far. */
void forget_the_set_up(const fixture *f);

/* Every word of the buffer, or of the array, is `value`. */
#define EXPECT_WORDS(buffer, value) expect_buffer(buffer, value, __FILE__, __LINE__)
#define EXPECT_ARRAY(words, count, value) expect_array(words, count, value, __FILE__, __LINE__)
void expect_buffer(millrace_buffer buffer, uint32_t value, const char *file, int line);
void expect_array(const uint32_t *words, size_t count, uint32_t value, const char *file, int line);

pthread_t start_thread(void *(*run)(void *), void *argument);
void join_thread(pthread_t thread);

/* Returns once at most `count` Vulkan objects of the type are live. */
void await_live(VkObjectType type, long count);

/* Collects standard error between the two calls. The text lasts until the next capture. */
void capture_start(void);
const char *capture_end(void);

#endif
