// Lets the workgroups of one launch combine their results. tally.h makes the memory.
//
// Each workgroup stores its part in tally_parts[], and then counts itself. The one that arrives last
// sees all the parts, and combines them in a fixed order, so timing never changes the result. No
// workgroup waits for another.
shared bool tally_is_last;

// Declares the binding, and tally_arrives_last(). The whole workgroup calls that, with the number of
// a counter and how many workgroups use it. The last one leaves the counter at 0 for the next launch.
#define TALLY(index, type)                                                           \
    VIEW(index, coherent, uint, tally_counters);                                     \
    bool tally_arrives_last(uint counter, uint workgroups)                           \
    {                                                                                \
        memoryBarrierBuffer();                                                       \
        barrier();                                                                   \
        if (gl_LocalInvocationID.x == 0) {                                           \
            tally_is_last = atomicAdd(tally_counters[counter], 1) == workgroups - 1; \
            if (tally_is_last)                                                       \
                atomicExchange(tally_counters[counter], 0);                          \
            memoryBarrierBuffer();                                                   \
        }                                                                            \
        barrier();                                                                   \
        return tally_is_last;                                                        \
    }                                                                                \
    VIEW(index, coherent, type, tally_parts)
