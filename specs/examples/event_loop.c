/* A libuv timer keeps ticking while the GPU works, and each round's callback queues the next.
 * Build: cc event_loop.c $(pkg-config --cflags --libs millrace libuv) */
#include <millrace_uv.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    ROUNDS = 5,
    LAUNCHES = 20, /* in a round */
    GROUPS = 256,
    STEPS = 1000 /* of a random number generator, in a launch */
};

static const char *source =
    "#version 450\n"
    "layout(local_size_x = 64) in;\n"
    "layout(binding = 0) buffer State { uint state[]; };\n"
    "layout(push_constant) uniform Push { uint steps; };\n"
    "void main() {\n"
    "    uint x = state[gl_GlobalInvocationID.x];\n"
    "    for (uint i = 0; i < steps; i++) x = (x ^ x >> 15) * 1664525u + 1013904223u;\n"
    "    state[gl_GlobalInvocationID.x] = x;\n"
    "}";

static millrace_stream stream;
static millrace_graph one_round;
static millrace_uv gpu;
static uint32_t first_state;
static int rounds, ticks;

static void check(millrace_status status)
{
    if (status != MILLRACE_OK) {
        fprintf(stderr, "%s\n", millrace_last_error());
        exit(1);
    }
}

static void record_round(millrace_device device)
{
    const uint32_t steps = STEPS, zero = 0;
    millrace_kernel kernel;
    millrace_buffer state;
    check(millrace_kernel_create(device, MILLRACE_DESC(millrace_kernel_desc, .glsl = source),
                                 &kernel));
    check(millrace_buffer_create(
        device, MILLRACE_DESC(millrace_buffer_desc, .size = sizeof zero * 64 * GROUPS), &state));
    check(millrace_fill(stream, state, 0, MILLRACE_WHOLE, &zero, sizeof zero));

    millrace_arg arg = millrace_whole(state);
    check(millrace_graph_begin(stream));
    for (int i = 0; i < LAUNCHES; i++)
        check(millrace_launch(stream, kernel, (millrace_grid){GROUPS, 1, 1}, &arg, 1, &steps,
                              sizeof steps));
    check(millrace_download(stream, state, 0, &first_state, sizeof first_state));
    check(millrace_graph_end(stream, &one_round));
}

static void round_done(const millrace_completion *completion, void *context);

static void queue_round(void)
{
    check(millrace_graph_launch(stream, one_round));
    check(millrace_uv_notify(&gpu, stream, round_done, NULL));
}

/* It runs on the loop, like the timer, so the two share `ticks` with no lock. */
static void round_done(const millrace_completion *completion, void *context)
{
    (void)context;
    if (completion->status != MILLRACE_OK) {
        fprintf(stderr, "%s\n", completion->message);
        exit(1);
    }
    printf("round %d: state %u after %d ticks\n", ++rounds, first_state, ticks);
    if (rounds < ROUNDS)
        queue_round();
}

static void tick(uv_timer_t *timer)
{
    (void)timer;
    ticks++;
}

int main(void)
{
    uv_loop_t *loop = uv_default_loop();
    uv_timer_t timer;
    millrace_device device;
    check(millrace_device_open(NULL, &device));
    check(millrace_stream_create(device, NULL, &stream));
    check(millrace_uv_init(loop, &gpu));
    record_round(device);

    uv_timer_init(loop, &timer);
    uv_timer_start(&timer, tick, 0, 1);
    uv_unref((uv_handle_t *)&timer); /* so only a pending round keeps the loop running */
    queue_round();
    uv_run(loop, UV_RUN_DEFAULT);

    uv_close((uv_handle_t *)&timer, NULL);
    millrace_uv_close(&gpu, NULL);
    uv_run(loop, UV_RUN_DEFAULT);
    check(millrace_device_close(device));
    return uv_loop_close(loop) != 0;
}
