// The sum of a row's earlier tiles, while they are still running. Sums are posted in a fixed tree:
// an entry of level k covers LANES^k tiles, and comes from the last of them. A tile adds up its
// elder siblings on each level, so timing never changes the order of additions, and no chain of
// waits is longer than the tree is high.

layout(constant_id = 5) const uint LEVELS = 1;

// Each word of an entry has half a word of the sum and its own mark, so nothing needs a fence or an
// atomic access of more than 32 bits.
const uint POSTED = 0x10000u;

#if defined(DTYPE_f64)
#define ENTRY uvec4
#define halves_of(sum) (unpackDouble2x32(sum).xxyy >> uvec4(0, 16, 0, 16))
#define sum_of(entry) packDouble2x32((entry).xz & 0xffffu | (entry).yw << 16)
#elif defined(IS_INTEGER)
#define ENTRY uvec2
#define halves_of(sum) (uvec2(sum) >> uvec2(0, 16))
#define sum_of(entry) NUMBER((entry).x & 0xffffu | (entry).y << 16)
#else
#define ENTRY uvec2
#define halves_of(sum) (uvec2(floatBitsToUint(sum)) >> uvec2(0, 16))
#define sum_of(entry) uintBitsToFloat((entry).x & 0xffffu | (entry).y << 16)
#endif

// All zero at first. The ticket has the first entries to itself, and each row then has two for each
// of its tiles, which is room for all levels.
VIEW(2, coherent, uint, tickets);
VIEW(2, coherent volatile, ENTRY, board);
const uint TICKET_ENTRIES = 32;

shared uint shared_ticket;
shared NUMBER shared_carry;

// Tiles go out in the order that workgroups start in, so none waits for one that has not.
uint take_ticket()
{
    if (THREAD == 0)
        shared_ticket = atomicAdd(tickets[0], 1);
    barrier();
    return shared_ticket;
}

void post(uint place, NUMBER sum)
{
    if (LANE == 0)
        board[place] = halves_of(sum) & 0xffffu | POSTED;
}

NUMBER climb(uint row, uint tile, NUMBER own)
{
    uint start = TICKET_ENTRIES + 2 * row * parts, width = parts, node = tile;
    post(start + node, own);

    // All levels are asked for at once: the upper ones were mostly posted long ago.
    uint nodes[LEVELS], starts[LEVELS];
    ENTRY seen[LEVELS];
    [[unroll]] for (uint level = 0; level < LEVELS; level++) {
        nodes[level] = node;
        starts[level] = start;
        seen[level] = ENTRY(POSTED);
        if (LANE < node % LANES)
            seen[level] = board[start + node - node % LANES + LANE];
        start += width;
        width /= LANES;
        node /= LANES;
    }

    NUMBER before = NUMBER(0);
    bool is_last = true;
    [[unroll]] for (uint level = 0; level < LEVELS; level++) {
        uint elders = nodes[level] % LANES;
        while (subgroupBallot(any(lessThan(seen[level], ENTRY(POSTED)))) != uvec4(0)) {
            if (LANE < elders)
                seen[level] = board[starts[level] + nodes[level] - elders + LANE];
        }
        before += subgroupAdd(sum_of(seen[level]));
        is_last = is_last && elders == LANES - 1;
        uint above = min(level + 1, LEVELS - 1);
        if (is_last && above > level)
            post(starts[above] + nodes[above], before + own);
    }
    return before;
}

NUMBER sum_of_earlier_tiles(uint row, uint tile, NUMBER own)
{
    if (TEAM == 0) {
        NUMBER before = climb(row, tile, own);
        if (LANE == 0)
            shared_carry = before;
    }
    barrier();
    return shared_carry;
}
