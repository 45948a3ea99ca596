/* A user of millrace_uv.h, in what C and C++ have in common. It prints what happens, in order. */
#include <millrace_uv.h>
#include <stdio.h>

static millrace_uv handle;

static void show(const char *what, millrace_status status)
{
    printf("%s %s\n", what, millrace_status_name(status));
}

static void done(const millrace_completion *completion, void *name)
{
    show((const char *)name, completion->status);
}

static void close_and_go_on(const millrace_completion *completion, void *name)
{
    millrace_uv_close(&handle, NULL);
    done(completion, name);
}

static void closed(millrace_uv *which)
{
    puts((const char *)which->data);
}

int main(void)
{
    static char first[] = "first", second[] = "second", third[] = "third", farewell[] = "closed";
    uv_loop_t loop;
    millrace_device device;
    millrace_stream stream, none = {0};
    handle.data = farewell;
    if (uv_loop_init(&loop) || millrace_device_open(NULL, &device) ||
        millrace_stream_default(device, &stream) || millrace_uv_init(&loop, &handle))
        return 1;
    show("refused", millrace_uv_notify(&handle, none, done, first));
    printf("alive %d\n", uv_loop_alive(&loop));
    show("queued", millrace_uv_notify(&handle, stream, close_and_go_on, first));
    printf("alive %d\n", uv_loop_alive(&loop));
    uv_run(&loop, UV_RUN_DEFAULT);

    if (millrace_uv_init(&loop, &handle) || millrace_uv_notify(&handle, stream, done, second) ||
        millrace_uv_notify(&handle, stream, done, third))
        return 1;
    millrace_uv_close(&handle, closed);
    show("late", millrace_uv_notify(&handle, stream, done, first));
    show("device", millrace_device_close(device));
    uv_run(&loop, UV_RUN_DEFAULT);
    return uv_loop_close(&loop) != 0;
}
