/* The heat stencil, with the plate's rows split over MPI ranks. Rank 0 prints the plate.
 * Build: mpicc heat_ranks.c $(pkg-config --cflags --libs millrace)   Run: mpirun -n 4 ./a.out */
#include <millrace.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    WIDTH =
        256, /* a row is a multiple of MILLRACE_BINDING_ALIGNMENT, so a slice can start at any */
    HEIGHT = 101,
    STEPS = 60
};

#define ROW (WIDTH * sizeof(float))

/* `now` starts one row above `next`. No heat flows out at the left and right. */
static const char *source =
    "#version 450\n"
    "layout(local_size_x = 64) in;\n"
    "layout(binding = 0) readonly buffer Now { float now[]; };\n"
    "layout(binding = 1) writeonly buffer Next { float next[]; };\n"
    "void main() {\n"
    "    uint width = gl_NumWorkGroups.x * 64, x = gl_GlobalInvocationID.x;\n"
    "    uint at = (gl_GlobalInvocationID.y + 1) * width + x;\n"
    "    float around = now[at - uint(x > 0)] + now[at + uint(x + 1 < width)] +\n"
    "                   now[at - width] + now[at + width];\n"
    "    next[at - width] = now[at] + 0.2 * (around - 4.0 * now[at]);\n"
    "}";

/* One rank's part. Its buffers hold rows 1 to `rows`, between two halo rows: copies of the
 * neighbours' nearest ones, or zeros where the plate ends. */
typedef struct strip {
    int above, below; /* ranks */
    uint32_t rows;
    millrace_stream edges, interior;
    millrace_kernel diffuse;
} strip;

static void check(millrace_status status)
{
    if (status != MILLRACE_OK) {
        fprintf(stderr, "%s\n", millrace_last_error());
        MPI_Abort(MPI_COMM_WORLD, 1);
    }
}

/* The slices tell the runtime that the edges and the interior do not conflict. */
static void diffuse(const strip *s, millrace_stream stream, millrace_buffer next,
                    millrace_buffer now, uint32_t first, uint32_t count)
{
    millrace_arg args[] = {millrace_slice(now, (first - 1) * ROW, (count + 2) * ROW),
                           millrace_slice(next, first * ROW, count * ROW)};
    check(millrace_launch(stream, s->diffuse, (millrace_grid){WIDTH / 64, count, 1}, args, 2, NULL,
                          0));
}

static void pass_row(const float *row, int to, float *halo, int from)
{
    MPI_Sendrecv(row, WIDTH, MPI_FLOAT, to, 0, halo, WIDTH, MPI_FLOAT, from, 0, MPI_COMM_WORLD,
                 MPI_STATUS_IGNORE);
}

/* It needs no event: each stream follows what the other wrote in the step before. */
static void step(const strip *s, millrace_buffer next, millrace_buffer now)
{
    float top[WIDTH], bottom[WIDTH], halo_above[WIDTH] = {0}, halo_below[WIDTH] = {0};
    diffuse(s, s->edges, next, now, 1, 1);
    diffuse(s, s->edges, next, now, s->rows, 1);
    check(millrace_download(s->edges, next, ROW, top, ROW));
    check(millrace_download(s->edges, next, s->rows * ROW, bottom, ROW));
    check(millrace_stream_flush(s->edges)); /* first, in case the streams share a queue */

    diffuse(s, s->interior, next, now, 2, s->rows - 2);
    check(millrace_stream_flush(s->interior)); /* it runs during the exchange */

    check(millrace_stream_synchronize(s->edges));
    pass_row(top, s->above, halo_below, s->below);
    pass_row(bottom, s->below, halo_above, s->above);
    check(millrace_upload(s->edges, next, 0, halo_above, ROW));
    check(millrace_upload(s->edges, next, (s->rows + 1) * ROW, halo_below, ROW));
}

/* Runs all steps on the strip that starts with the halo row `start`, and leaves the result there.
 */
static void simulate(strip s, float *start)
{
    millrace_device device;
    millrace_buffer buffers[2];
    const char *adapter = getenv("MILLRACE_DEVICE") ? NULL : "local-rank";
    check(millrace_device_open(MILLRACE_DESC(millrace_device_desc, .adapter = adapter), &device));
    check(millrace_stream_default(device, &s.interior));
    check(millrace_stream_create(
        device,
        MILLRACE_DESC(millrace_stream_desc, .label = "edges", .priority = MILLRACE_PRIORITY_HIGH),
        &s.edges));
    check(millrace_kernel_create(
        device, MILLRACE_DESC(millrace_kernel_desc, .label = "diffuse", .glsl = source),
        &s.diffuse));
    for (int i = 0; i < 2; i++)
        check(millrace_buffer_create(
            device, MILLRACE_DESC(millrace_buffer_desc, .size = (s.rows + 2) * ROW, .data = start),
            &buffers[i]));

    for (int i = 0; i < STEPS; i++)
        step(&s, buffers[1 - i % 2], buffers[i % 2]);
    check(millrace_buffer_read(buffers[STEPS % 2], ROW, start + WIDTH, s.rows * ROW));
    check(millrace_device_close(device));
}

static int first_row(int rank, int ranks)
{
    return 1 + rank * HEIGHT / ranks;
}

int main(int argc, char **argv)
{
    static float plate[HEIGHT + 2][WIDTH];
    int rank, ranks, threading;
    /* The runtime has threads of its own, which never call MPI. */
    MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &threading);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    if (ranks > HEIGHT / 2) {
        fprintf(stderr, "the plate has rows for %d ranks, not %d\n", HEIGHT / 2, ranks);
        MPI_Abort(MPI_COMM_WORLD, 1);
    }
    for (int y = 0; y < HEIGHT; y++) {
        for (int x = 0; x < WIDTH; x++)
            plate[y + 1][x] = (x / 32 + y / 17) % 2 ? 100 : 0;
    }

    int first = first_row(rank, ranks), rows = first_row(rank + 1, ranks) - first;
    simulate((strip){.above = rank > 0 ? rank - 1 : MPI_PROC_NULL,
                     .below = rank + 1 < ranks ? rank + 1 : MPI_PROC_NULL,
                     .rows = rows},
             plate[first - 1]);

    if (rank > 0)
        MPI_Send(plate[first], rows * WIDTH, MPI_FLOAT, 0, 1, MPI_COMM_WORLD);
    for (int from = 1; rank == 0 && from < ranks; from++) {
        int start = first_row(from, ranks), count = first_row(from + 1, ranks) - start;
        MPI_Recv(plate[start], count * WIDTH, MPI_FLOAT, from, 1, MPI_COMM_WORLD,
                 MPI_STATUS_IGNORE);
    }
    for (int y = 1; rank == 0 && y <= HEIGHT; y++) {
        for (int x = 0; x < WIDTH; x++)
            printf("%.9g%c", plate[y][x], x + 1 < WIDTH ? ' ' : '\n');
    }
    MPI_Finalize();
}
