/* Fixtures use the public header alone, as a user's program would. */
#include "tests/support/fixture.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

const char add_source[] =
#include "tests/support/add.comp.inc"
    ;

const char assign_source[] =
#include "tests/support/assign.comp.inc"
    ;

fixture fixture_on(millrace_device device)
{
    fixture f = {.device = device, .info.struct_size = sizeof f.info};
    OK(millrace_device_describe(f.device, &f.info));
    OK(millrace_stream_default(f.device, &f.stream));
    f.add = new_kernel(&f, "add", add_source);
    f.assign = new_kernel(&f, "assign", assign_source);
    return f;
}

fixture fixture_open_with(const millrace_device_desc *desc)
{
    millrace_device device;
    OK(millrace_device_open(desc, &device));
    return fixture_on(device);
}

fixture fixture_open(void)
{
    return fixture_open_with(NULL);
}

void pose_as_a_mapping_gpu(void)
{
    static const spy_adapter gpu = {
        .name = "GPU", .driver = "driver", .type = VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU};
    test_needs_default_path();
    spy_fake_adapters(&gpu, 1);
}

void pose_as_a_gpu(void)
{
    test_needs_staged_path();
    pose_as_a_mapping_gpu();
}

fixture fixture_open_recorded(uint32_t queue_count)
{
    spy_fake_queues(queue_count);
    spy_record_start();
    return fixture_open();
}

void fixture_close(const fixture *f)
{
    bool last = spy_live(VK_OBJECT_TYPE_DEVICE) + spy_application_devices() == 1;
    spy_gate(SPY_GATE_OPEN);
    OK(millrace_device_close(f->device));
    if (last)
        ck_assert_int_eq(spy_live(VK_OBJECT_TYPE_UNKNOWN), 0);
}

bool has_feature(const fixture *f, const char *name)
{
    for (size_t i = 0; i < f->info.feature_count; i++) {
        if (strcmp(f->info.features[i], name) == 0)
            return true;
    }
    return false;
}

void require_feature(const fixture *f, const char *name)
{
    char reason[128];
    snprintf(reason, sizeof reason, "the device lacks %s", name);
    if (!has_feature(f, name))
        test_skip(reason);
}

bool can_test_case(const fixture *f, const char *what, const char *needed_feature)
{
    bool can = has_feature(f, needed_feature);
    if (!can)
        test_skip_case("%s: the device lacks %s", what, needed_feature);
    return can;
}

millrace_stream new_stream(const fixture *f, const char *label)
{
    millrace_stream stream;
    OK(millrace_stream_create(f->device, MILLRACE_DESC(millrace_stream_desc, .label = label),
                              &stream));
    return stream;
}

millrace_event new_event(const fixture *f)
{
    millrace_event event;
    OK(millrace_event_create(f->device, NULL, &event));
    return event;
}

millrace_kernel new_kernel(const fixture *f, const char *label, const char *glsl)
{
    millrace_kernel kernel;
    OK(millrace_kernel_create(
        f->device, MILLRACE_DESC(millrace_kernel_desc, .label = label, .glsl = glsl), &kernel));
    return kernel;
}

millrace_buffer new_words(const fixture *f, const char *label, size_t count, uint32_t value)
{
    uint32_t *words = test_allocate(count * sizeof *words);
    for (size_t i = 0; i < count; i++)
        words[i] = value;
    millrace_buffer buffer;
    OK(millrace_buffer_create(f->device,
                              MILLRACE_DESC(millrace_buffer_desc, .label = label,
                                            .size = count * sizeof *words, .data = words),
                              &buffer));
    free(words);
    EXPECT_WORDS(buffer, value);
    return buffer;
}

millrace_status launch_on(millrace_stream stream, millrace_kernel kernel, millrace_arg data,
                          uint32_t amount)
{
    return millrace_launch(stream, kernel, ONE_GROUP, &data, 1, &amount, sizeof amount);
}

void add(const fixture *f, millrace_stream stream, millrace_buffer data, uint32_t amount)
{
    OK(launch_on(stream, f->add, millrace_whole(data), amount));
}

void assign(const fixture *f, millrace_stream stream, millrace_buffer to, millrace_buffer from)
{
    const millrace_arg args[] = {millrace_whole(to), millrace_whole(from)};
    const uint32_t amount = 0;
    OK(millrace_launch(stream, f->assign, ONE_GROUP, args, 2, &amount, sizeof amount));
}

millrace_graph end_graph(millrace_stream stream)
{
    millrace_graph graph;
    OK(millrace_graph_end(stream, &graph));
    return graph;
}

void forget_the_set_up(const fixture *f)
{
    OK(millrace_device_synchronize(f->device));
    spy_record_forget();
}

void expect_array(const uint32_t *words, size_t count, uint32_t value, const char *file, int line)
{
    for (size_t i = 0; i < count; i++) {
        if (words[i] != value)
            ck_abort_msg("%s:%d: word %zu is %u, not %u", file, line, i, words[i], value);
    }
}

void expect_buffer(millrace_buffer buffer, uint32_t value, const char *file, int line)
{
    uint64_t size;
    OK(millrace_buffer_size(buffer, &size));
    uint32_t *words = test_allocate(size);
    test_expect_status(millrace_buffer_read(buffer, 0, words, size), MILLRACE_OK, NULL, "the read",
                       file, line);
    expect_array(words, size / sizeof *words, value, file, line);
    free(words);
}

pthread_t start_thread(void *(*run)(void *), void *argument)
{
    pthread_t thread;
    ck_assert_int_eq(pthread_create(&thread, NULL, run, argument), 0);
    return thread;
}

void join_thread(pthread_t thread)
{
    ck_assert_int_eq(pthread_join(thread, NULL), 0);
}

void await_live(VkObjectType type, long count)
{
    while (spy_live(type) > count)
        usleep(1000);
}

static FILE *captured;
static int real_standard_error;

void capture_start(void)
{
    captured = tmpfile();
    ck_assert_ptr_nonnull(captured);
    real_standard_error = dup(STDERR_FILENO);
    dup2(fileno(captured), STDERR_FILENO);
}

const char *capture_end(void)
{
    static char text[1024];
    dup2(real_standard_error, STDERR_FILENO);
    close(real_standard_error);
    rewind(captured);
    text[fread(text, 1, sizeof text - 1, captured)] = '\0';
    fclose(captured);
    return text;
}
