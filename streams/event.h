/* An event is a ticket with a handle. */
#ifndef STREAMS_EVENT_H
#define STREAMS_EVENT_H

#include "runtime/handle.h"

extern handle_table event_table;

#endif
