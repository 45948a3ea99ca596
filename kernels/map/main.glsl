// The end of a map's kernel, after the generated compute_quad.
ARRAY(0, writeonly, y);

void main()
{
    uint count = words[0], first = words[1];
    if (quads_are_whole(first, count)) {
        NUMBER4 results[TURNS];
        [[unroll]] for (uint turn = 0; turn < TURNS; turn++)
            results[turn] = compute_quad(quad_at(turn) * 4 - first + uvec4(0, 1, 2, 3), true);
        [[unroll]] for (uint turn = 0; turn < TURNS; turn++)
            y4[quad_at(turn)] = encode4(results[turn]);
        return;
    }
    [[dont_unroll]] for (uint turn = 0; turn < TURNS; turn++) {
        uint quad = quad_at(turn);
        if (quad > (first + count - 1) / 4 || quad < first / 4)
            continue;
        // Lanes outside the array repeat one of this quad's elements, which no other thread writes.
        uvec4 at = clamp(quad * 4 + uvec4(0, 1, 2, 3), first, first + count - 1);
        NUMBER4 results = compute_quad(at - first, false);
        [[unroll]] for (uint lane = 0; lane < 4; lane++) {
            if (quad_has(quad, lane, first, count))
                y[at[lane]] = encode(results[lane]);
        }
    }
}
