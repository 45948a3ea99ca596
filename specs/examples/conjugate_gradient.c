/* Solves Poisson's equation on a grid, with a source of 1 at each point and 0 around the edge, by
 * conjugate gradients. The scalars stay on the device, so many rounds make one graph, and the host
 * waits only to see the residual.
 * Build: cc conjugate_gradient.c $(pkg-config --cflags --libs millrace) */
#include <millrace_kernels.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    SIDE = 256,
    POINTS = SIDE * SIDE,
    ROUNDS_PER_CHECK = 50, /* even, so that each replay finds the scalars where the last did */
    MOST_ROUNDS = 2000
};

static const float tolerance = 1e-5f; /* of the residual's length, relative to the source's */

static millrace_device device;
static millrace_stream stream;

static void check(millrace_status status)
{
    if (status != MILLRACE_OK) {
        fprintf(stderr, "%s\n", millrace_last_error());
        exit(1);
    }
}

/* Both dtypes in use have 4 bytes. */
static millrace_array new_vector(millrace_dtype dtype, uint64_t count, const void *data)
{
    millrace_buffer buffer;
    check(millrace_buffer_create(
        device, MILLRACE_DESC(millrace_buffer_desc, .size = 4 * count, .data = data), &buffer));
    return millrace_vector(buffer, dtype, count);
}

/* A point's row has 4 for itself and -1 for each neighbour. */
static millrace_csr poisson_matrix(void)
{
    static const int stencil[5][3] = {{-1, 0, -1}, {0, -1, -1}, {0, 0, 4}, {0, 1, -1}, {1, 0, -1}};
    static int32_t row_starts[POINTS + 1], columns[5 * POINTS];
    static float values[5 * POINTS];
    int count = 0;
    for (int point = 0; point < POINTS; point++) {
        for (int i = 0; i < 5; i++) {
            int down = point / SIDE + stencil[i][0], across = point % SIDE + stencil[i][1];
            if (down >= 0 && down < SIDE && across >= 0 && across < SIDE) {
                columns[count] = down * SIDE + across;
                values[count++] = (float)stencil[i][2];
            }
        }
        row_starts[point + 1] = count;
    }
    return (millrace_csr){new_vector(MILLRACE_I32, POINTS + 1, row_starts),
                          new_vector(MILLRACE_I32, count, columns),
                          new_vector(MILLRACE_F32, count, values)};
}

/* The rounds of a graph go on after the residual has become 0, and must not divide by it then. */
static const char plus[] = "u + (bottom > 0 ? top / bottom : 0) * v";
static const char minus[] = "u - (bottom > 0 ? top / bottom : 0) * v";

/* One fused kernel. `top` and `bottom` have one element, which broadcasts. */
static void update(millrace_array out, const char *expression, millrace_array u, millrace_array v,
                   millrace_array top, millrace_array bottom)
{
    millrace_map_input inputs[] = {
        {"u", u, 0}, {"v", v, 0}, {"top", top, 0}, {"bottom", bottom, 0}};
    check(millrace_map(stream, out, expression, inputs, 4));
}

int main(void)
{
    check(millrace_device_open(NULL, &device));
    check(millrace_stream_create(device, NULL, &stream));

    static float host[POINTS];
    millrace_csr a = poisson_matrix();
    millrace_array x = new_vector(MILLRACE_F32, POINTS, host); /* the answer, from 0 */
    for (int point = 0; point < POINTS; point++)
        host[point] = 1;
    millrace_array r = new_vector(MILLRACE_F32, POINTS, host); /* the residual */
    millrace_array p = new_vector(MILLRACE_F32, POINTS, host); /* the direction */
    millrace_array q = new_vector(MILLRACE_F32, POINTS, NULL); /* a * p */
    millrace_array pq = new_vector(MILLRACE_F32, 1, NULL);
    millrace_array rr[] = {new_vector(MILLRACE_F32, 1, NULL), new_vector(MILLRACE_F32, 1, NULL)};
    check(millrace_dot(stream, rr[0], r, r, 0));

    millrace_graph graph;
    check(millrace_graph_begin(stream));
    for (int i = 0; i < ROUNDS_PER_CHECK; i++) {
        millrace_array rr_old = rr[i % 2], rr_new = rr[1 - i % 2];
        check(millrace_spmv(stream, q, millrace_number(1), &a, p, millrace_number(0)));
        check(millrace_dot(stream, pq, p, q, 0));
        update(x, plus, x, p, rr_old, pq);
        update(r, minus, r, q, rr_old, pq);
        check(millrace_dot(stream, rr_new, r, r, 0));
        update(p, plus, r, p, rr_new, rr_old);
    }
    check(millrace_graph_end(stream, &graph));

    int rounds = 0;
    bool solved = false;
    for (; !solved && rounds < MOST_ROUNDS; rounds += ROUNDS_PER_CHECK) {
        float squared;
        check(millrace_graph_launch(stream, graph));
        check(millrace_buffer_read(rr[0].buffer, 0, &squared, sizeof squared)); /* waits for it */
        solved = squared <= tolerance * tolerance * POINTS;
    }
    printf("%s after %d rounds\n", solved ? "solved" : "not solved", rounds);

    check(millrace_buffer_read(x.buffer, 0, host, sizeof host));
    for (int down = 0; down < SIDE; down += 51) {
        for (int across = 0; across < SIDE; across += 51)
            printf(" %9.3f", host[down * SIDE + across]);
        printf("\n");
    }
    check(millrace_device_close(device));
    return !solved;
}
