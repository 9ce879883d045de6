// One process's tracing, from its first NVTX or CUDA call to its end, run by the worker thread.
#ifndef AGENT_SESSION_H
#define AGENT_SESSION_H

#include "gputap/basics.h"
#include "gputap/records.h"

// Starts the worker unless this process has one. Returns whether it runs. Any thread; keeps errno.
bool session_start(void);

// Has the worker write everything out, and waits for that, within a limit. Async-signal-safe.
void session_end(enum process_ending ending, int exit_code);

// The child has no worker. It gets a session of its own if it makes a call that we trace.
void session_reset_after_fork(void);

#endif
