// The entry point of a formula's kernel. source.c puts this text last, after what it generates:
// - `held`, the bits of each view for one run, and load(), compute() and store() for a run;
// - `totals`, the reductions' values so far, with no_totals() and combine();
// - finish(), which computes and stores the reduced outputs of one result.

// Computes a run that has been loaded, stores its outputs, and adds its terms to `sum`.
void finish_run(held h, place p, bool whole, inout totals sum)
{
    [[unroll]] for (uint lane = 0; lane < WIDTH; lane++) {
        totals terms = compute(h, p, lane);
        if (whole || has_lane(p, lane))
            sum = combine(sum, terms);
    }
    store(h, p, whole);
}

// Does UNROLL runs, `spacing` apart, from `run` up to at most `end`, and returns their totals.
totals do_runs(place result, uint run, uint spacing, uint end)
{
    totals sum = no_totals();
    place places[UNROLL];
    result.exists = true;
    bool whole = UNROLL == 1 || run + (UNROLL - 1) * spacing < end;
    [[unroll]] for (uint nth = 0; nth < UNROLL; nth++) {
        places[nth] = find_run(result, run + nth * spacing);
        whole = whole && has_lane(places[nth], 0) && has_lane(places[nth], WIDTH - 1);
    }
    if (whole) {
        // All the loads come before the first store, so that they are in flight together.
        held runs[UNROLL];
        [[unroll]] for (uint nth = 0; nth < UNROLL; nth++)
            load(runs[nth], places[nth], true);
        [[unroll]] for (uint nth = 0; nth < UNROLL; nth++)
            finish_run(runs[nth], places[nth], true, sum);
        return sum;
    }
    // A thread at an edge of the work takes its runs one by one.
    [[dont_unroll]] for (uint nth = 0; nth < UNROLL && run < end; nth++, run += spacing) {
        held h;
        place p = find_run(result, run);
        load(h, p, false);
        finish_run(h, p, false, sum);
    }
    return sum;
}

#if !defined(REDUCES)
void main()
{
    place start;
    uint run = workgroup_index() * (THREADS * UNROLL) + gl_LocalInvocationID.x;
    if (run < words[RUNS_WORD])
        do_runs(start, run, THREADS, words[RUNS_WORD]);
}
#else
shared totals team_totals[THREADS];

// Returns the team's totals to its member 0. The whole workgroup must call this.
totals combine_in_team(totals mine, uint member)
{
    uint thread = gl_LocalInvocationID.x;
    [[unroll]] for (uint upper = TEAM_SIZE / 2; upper > 0; upper /= 2) {
        if (member >= upper && member < 2 * upper)
            team_totals[thread] = mine;
        barrier();
        if (member < upper)
            mine = combine(mine, team_totals[thread + upper * INTERLEAVE]);
    }
    return mine;
}

#if defined(TALLY_BINDING)
TALLY(TALLY_BINDING, totals);

// Combines this member's share of a result's parts, a few at a time.
totals combine_parts(uint result, uint member)
{
    const uint AT_ONCE = 4;
    uint results = words[RESULTS_WORD], parts = words[ALL_PARTS_WORD];
    totals mine = no_totals();
    for (uint part = member; part < parts; part += AT_ONCE * TEAM_SIZE) {
        totals loaded[AT_ONCE], sum = no_totals();
        [[unroll]] for (uint i = 0; i < AT_ONCE; i++)
            loaded[i] = tally_parts[words[TALLY_WORD] + min(part + i * TEAM_SIZE, parts - 1) * results + result];
        [[unroll]] for (uint i = 0; i < AT_ONCE; i++) {
            if (part + i * TEAM_SIZE < parts)
                sum = combine(sum, loaded[i]);
        }
        mine = combine(mine, sum);
    }
    return mine;
}
#endif

// A workgroup takes one part of each of several results, with a team for each.
void main()
{
    const uint TEAMS = THREADS / TEAM_SIZE;
    uint thread = gl_LocalInvocationID.x, member = thread / INTERLEAVE % TEAM_SIZE;
    uint results = words[RESULTS_WORD], blocks = (results + TEAMS - 1) / TEAMS;
    uint part = workgroup_index() / blocks, block = workgroup_index() - part * blocks;
    uint result = block * TEAMS + thread / (INTERLEAVE * TEAM_SIZE) * INTERLEAVE + thread % INTERLEAVE;
    if (part >= words[PARTS_WORD])
        return;
    place p;
    [[unroll]] for (int axis = 0; axis < INNER_RANK; axis++)
        p.at[axis] = 0;
    split(p, result, INNER_RANK, RANK);
    p.exists = result < results;

    uint begin = part * words[PART_RUNS_WORD];
    uint end = p.exists ? min(begin + words[PART_RUNS_WORD], words[RUNS_WORD]) : 0;
    totals mine = no_totals();
    for (uint run = begin + member; run < end; run += TEAM_SIZE * UNROLL)
        mine = combine(mine, do_runs(p, run, TEAM_SIZE, end));
    mine = combine_in_team(mine, member);

#if defined(TALLY_BINDING)
    if (member == 0 && p.exists)
        tally_parts[words[TALLY_WORD] + (words[EARLIER_PARTS_WORD] + part) * results + result] = mine;
    if (words[ALL_PARTS_WORD] == 0 || !tally_arrives_last(block, words[PARTS_WORD]))
        return;
    mine = combine_in_team(combine_parts(min(result, results - 1), member), member);
#elif defined(WORKS_IN_PLACE)
    // A reduced output may replace an input that the other members have read.
    memoryBarrierBuffer();
    barrier();
#endif
    if (member == 0 && p.exists)
        finish(p, mine);
}
#endif
