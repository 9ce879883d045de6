// Turns CUPTI's activity tracing on, and carries its records to the spool.
#ifndef AGENT_ACTIVITY_H
#define AGENT_ACTIVITY_H

#include "translate.h"

// Once, on the thread that starts CUDA. A failure is reported by the worker.
void activity_start(void);

// Whether CUPTI may be called. Any thread.
bool activity_is_tracing(void);

// A forked child lacks CUPTI's threads: any call into it could hang.
void activity_disable_after_fork(void);

// The rest is for the worker thread.

// Whether start-up has a step left that activity_drain should try again soon.
bool activity_is_starting(void);

// Asks CUPTI for every buffer whose records are complete.
void activity_flush(void);

// Translates the buffers that CUPTI has given back.
void activity_drain(struct translator *translator);

// Gives work that is still on the GPU a moment to end, then takes every record as it is.
void activity_finish(struct translator *translator);

#endif
