/* Defines side streams: the library's own streams on queues that are free. One runs half of a
 * graph, beside the stream that launched it. */
#ifndef STREAMS_CORE_SIDE_STREAMS_H
#define STREAMS_CORE_SIDE_STREAMS_H

#include "streams/core/stream.h"

/* A device has one for each queue. Only the thread that has set `lent` uses the other members. */
typedef struct side_stream {
    atomic_bool lent;
    millrace_stream handle; /* zero until it is first lent */
    const stream *served;   /* the stream that it last worked for */
    ticket last;            /* the end of that work */
} side_stream;

/* Returns whether a locked stream may work with a side stream now. */
bool side_stream_suits(const stream *s);

/* Lends a side stream to work for `s`, or returns NULL if none is to be had. It has no unfinished
 * work for any other stream. The caller has pinned the device, and holds no lock. */
side_stream *side_stream_borrow(stream *s);

/* Submits the side stream's work and takes the stream back. Returns the ticket of that work, or one
 * for no work if it has failed. In that case none of it ran, and the failure has been cleared. */
ticket side_stream_return(side_stream *side);

#endif
