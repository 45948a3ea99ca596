/* Solves Poisson's equation on a grid, with a source of 1 at each point and 0 around the edge, by
 * conjugate gradients. A round is three launches, with each dot product fused into the launch
 * before it. The device itself decides when to stop, so the host waits only once, for the answer.
 * Build: cc conjugate_gradient.c $(pkg-config --cflags --libs millrace) */
#include <millrace_kernels.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    SIDE = 256,
    POINTS = SIDE * SIDE,
    ROUNDS_PER_GRAPH = 100,
    MOST_ROUNDS = 800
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

/* The dtypes in use have 4 bytes. */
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

static millrace_variable named(const char *name, millrace_array array)
{
    return (millrace_variable){name, millrace_view_of(array), 0};
}

/* The first three statements are for each point. Those after the sum run once, when it is known. */
static const char step[] = "alpha = rr / pq; x = x + alpha * p; r = r - alpha * q;"
                           "next = sum(r * r); beta = next / rr; rr = next;"
                           "rounds = rounds + 1; going = rr > enough";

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
    millrace_array pq = new_vector(MILLRACE_F32, 1, NULL), rr = new_vector(MILLRACE_F32, 1, NULL);
    millrace_array beta = new_vector(MILLRACE_F32, 1, NULL);
    uint32_t round_count = 0, is_going = 1;
    millrace_array rounds = new_vector(MILLRACE_U32, 1, &round_count);
    millrace_array going = new_vector(MILLRACE_U32, 1, &is_going);
    check(millrace_dot(stream, rr, r, r, 0));

    millrace_variable outputs[] = {named("x", x),           named("r", r),
                                   named("rr", rr),         named("beta", beta),
                                   named("rounds", rounds), named("going", going)};
    millrace_variable inputs[] = {
        named("x", x),           named("r", r),
        named("rr", rr),         named("p", p),
        named("q", q),           named("pq", pq),
        named("rounds", rounds), {"enough", .value = tolerance * tolerance * POINTS}};
    millrace_map_input turn[] = {{"r", r, 0}, {"beta", beta, 0}, {"p", p, 0}};
    millrace_graph graph;
    check(millrace_graph_begin(stream));
    check(millrace_condition_begin(stream, going.buffer, 0)); /* nothing runs once `going` is 0 */
    for (int i = 0; i < ROUNDS_PER_GRAPH; i++) {
        check(millrace_spmv_dot(stream, q, pq, &a, p, p));
        check(millrace_evaluate(stream, outputs, 6, step, inputs, 8));
        check(millrace_map(stream, p, "r + beta * p", turn, 3));
    }
    check(millrace_condition_end(stream));
    check(millrace_graph_end(stream, &graph));

    for (int i = 0; i < MOST_ROUNDS / ROUNDS_PER_GRAPH; i++)
        check(millrace_graph_launch(stream, graph));
    check(millrace_buffer_read(going.buffer, 0, &is_going, sizeof is_going)); /* waits for them */
    check(millrace_buffer_read(rounds.buffer, 0, &round_count, sizeof round_count));
    printf("%s after %u rounds\n", is_going ? "not solved" : "solved", round_count);

    check(millrace_buffer_read(x.buffer, 0, host, sizeof host));
    for (int down = 0; down < SIDE; down += 51) {
        for (int across = 0; across < SIDE; across += 51)
            printf(" %9.3f", host[down * SIDE + across]);
        printf("\n");
    }
    check(millrace_device_close(device));
    return is_going != 0;
}
