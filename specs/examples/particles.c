/* Moves soft discs that push each other apart, in a square whose opposite edges meet. A cell list
 * finds each disc's neighbours, so a step costs in proportion to the discs and not to their pairs.
 * Positions and velocities are complex numbers. A step is a graph of built-in kernels alone.
 * Build: cc particles.c $(pkg-config --cflags --libs millrace) */
#include <millrace_kernels.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    SIDE = 24, /* in cells, each as wide as the range of the force */
    CELLS = SIDE * SIDE,
    DISCS = 1000,
    MOST_IN_CELL = 8,
    STEPS = 40
};

static millrace_device device;
static millrace_stream stream;

static void check(millrace_status status)
{
    if (status != MILLRACE_OK) {
        fprintf(stderr, "%s\n", millrace_last_error());
        exit(1);
    }
}

/* Makes a variable with `rank` axes, from the first of the shape [count, 3, 3, MOST_IN_CELL]. */
static millrace_variable new_variable(const char *name, millrace_dtype dtype, uint64_t count,
                                      uint32_t rank)
{
    millrace_array array = {.dtype = dtype, .rank = rank, .shape = {count, 3, 3, MOST_IN_CELL}};
    uint64_t size = dtype == MILLRACE_C64 ? 8 : 4;
    for (uint32_t axis = 0; axis < rank; axis++)
        size *= array.shape[axis];
    check(millrace_buffer_create(device, MILLRACE_DESC(millrace_buffer_desc, .size = size),
                                 &array.buffer));
    return (millrace_variable){name, millrace_view_of(array), 0};
}

/* Adds axes of length 1 at the end, so that a variable broadcasts along them or is reduced over
 * them. */
static millrace_variable padded(millrace_variable v, uint32_t rank)
{
    while (v.view.rank < rank)
        v.view.shape[v.view.rank++] = 1;
    return v;
}

#define LIST(...)                       \
    (millrace_variable[]){__VA_ARGS__}, \
        sizeof((millrace_variable[]){__VA_ARGS__}) / sizeof(millrace_variable)

static const millrace_variable side = {"side", .value = SIDE}, discs = {"discs", .value = DISCS};
static millrace_variable z, v,
    crowd; /* the positions, the velocities, and the most discs seen in a cell */

/* Sorts the discs by cell into `sorted`, and finds where each cell's discs start there. */
static void list_cells(millrace_variable cell, millrace_view sorted, millrace_view starts)
{
    millrace_view order = new_variable("", MILLRACE_I32, DISCS, 1).view;
    millrace_view sorted_cells = new_variable("", MILLRACE_I32, DISCS, 1).view;
    millrace_variable each_cell = new_variable("each", MILLRACE_I32, CELLS + 1, 1);
    check(millrace_evaluate(stream, LIST(cell), "i32(imag(z)) % side * side + i32(real(z)) % side",
                            LIST(z, side)));
    check(millrace_argsort(stream, order, cell.view, 0, 0));
    check(millrace_gather(stream, sorted, z.view, order, 0, 0));
    check(millrace_gather(stream, sorted_cells, cell.view, order, 0, 0));
    check(millrace_evaluate(stream, LIST(each_cell), "index()", NULL, 0));
    check(millrace_search_sorted(stream, starts, sorted_cells, each_cell.view, 0));
}

/* Gives each disc a slot for every disc that the nine cells around it can hold. A slot that has
 * none gets an index out of range, which a gather leaves alone. */
static void find_neighbours(millrace_variable slot, millrace_variable other)
{
    millrace_variable cell = new_variable("cell", MILLRACE_I32, DISCS, 1),
                      near = new_variable("near", MILLRACE_I32, DISCS, 3);
    millrace_variable begin = new_variable("begin", MILLRACE_I32, DISCS, 3),
                      end = new_variable("end", MILLRACE_I32, DISCS, 3);
    millrace_view sorted = new_variable("", MILLRACE_C64, DISCS, 1).view;
    millrace_view starts = new_variable("", MILLRACE_I32, CELLS + 1, 1).view, ends = starts;
    list_cells(cell, sorted, starts);
    check(millrace_view_slice(&ends, 0, 1, CELLS, 1));
    check(millrace_evaluate(
        stream, LIST(near),
        "(cell // side + index(1) - 1) % side * side + (cell + index(2) - 1) % side",
        LIST(padded(cell, 3), side)));
    check(millrace_gather(stream, begin.view, starts, near.view, 0, 0));
    check(millrace_gather(stream, end.view, ends, near.view, 0, 0));
    check(millrace_evaluate(stream, LIST(slot, crowd),
                            "slot = begin + index(3) < end ? begin + index(3) : discs;"
                            "crowd = max(crowd, max(end - begin))",
                            LIST(padded(begin, 4), padded(end, 4), crowd, discs)));
    check(millrace_gather(stream, other.view, sorted, slot.view, 0, 0));
}

/* One launch adds up the forces on each disc, and then moves it. */
static void step(void)
{
    millrace_variable slot = new_variable("slot", MILLRACE_I32, DISCS, 4),
                      other = new_variable("other", MILLRACE_C64, DISCS, 4);
    find_neighbours(slot, other);
    check(millrace_evaluate(
        stream, LIST(padded(z, 4), padded(v, 4)),
        "d = z - other; d = d - side * round(d / side);"
        "v = v + dt * sum(slot < discs ? d * max(1 - abs(d), 0) : 0);"
        "to = z + dt * v; z = complex(real(to) % side, imag(to) % side)",
        LIST(padded(z, 4), padded(v, 4), slot, other, side, discs, {"dt", .value = 0.1})));
}

int main(void)
{
    check(millrace_device_open(NULL, &device));
    check(millrace_stream_create(device, NULL, &stream));
    z = new_variable("z", MILLRACE_C64, DISCS, 1);
    v = new_variable("v", MILLRACE_C64, DISCS, 1);
    crowd = new_variable("crowd", MILLRACE_I32, 1, 0);
    check(millrace_evaluate(
        stream, LIST(z, v, crowd),
        "z = complex(f32(index() * 383 % 1009), index() * 611 % 1013) * side / 1013;"
        "v = 0; crowd = 0",
        LIST(side)));

    millrace_graph graph;
    check(millrace_graph_begin(stream));
    step();
    check(millrace_graph_end(stream, &graph));
    for (int i = 0; i < STEPS; i++)
        check(millrace_graph_launch(stream, graph));

    static float positions[DISCS][2];
    int32_t most;
    check(millrace_buffer_read(crowd.view.buffer, 0, &most, sizeof most));
    check(millrace_buffer_read(z.view.buffer, 0, positions, sizeof positions));
    printf("at most %d discs were in one cell, of room for %d\n", most, MOST_IN_CELL);
    for (int i = 0; i < DISCS; i += 111)
        printf("%8.4f %8.4f\n", positions[i][0], positions[i][1]);
    check(millrace_device_close(device));
    return most > MOST_IN_CELL;
}
