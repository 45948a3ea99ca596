/* Queues work through the DLL and ends without a wait, in the way that its argument names. */
#include <millrace_kernels.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <uv.h>

enum {
    COUNT = 1 << 20,
    LAUNCHES = 40,
    CHOSEN_STATUS = 7 /* A crash or a failed call gives another. */
};

static void check(millrace_status status)
{
    if (status != MILLRACE_OK) {
        fprintf(stderr, "%s\n", millrace_last_error());
        exit(EXIT_FAILURE);
    }
}

static void leave(void *unused)
{
    (void)unused;
    exit(CHOSEN_STATUS);
}

int main(int argc, char **argv)
{
    millrace_device device;
    millrace_stream stream;
    millrace_buffer buffer;
    check(millrace_device_open(NULL, &device));
    check(millrace_stream_default(device, &stream));
    check(millrace_buffer_create(
        device, MILLRACE_DESC(millrace_buffer_desc, .size = COUNT * sizeof(float)), &buffer));
    millrace_array x = millrace_vector(buffer, MILLRACE_F32, COUNT);
    for (int i = 0; i < LAUNCHES; i++)
        check(millrace_axpy(stream, x, millrace_number(1), x));
    check(millrace_stream_flush(stream));

    const char *way = argc == 2 ? argv[1] : "";
    uv_thread_t thread;
    if (strcmp(way, "thread") == 0 && uv_thread_create(&thread, leave, NULL) == 0)
        uv_thread_join(&thread);
    if (strcmp(way, "ExitProcess") == 0)
        ExitProcess(CHOSEN_STATUS);
    return strcmp(way, "return") == 0 ? CHOSEN_STATUS : EXIT_FAILURE;
}
