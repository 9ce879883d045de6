// Writes the names that the kernel has for the app's threads, each time one changes.
#ifndef AGENT_THREAD_NAMES_H
#define AGENT_THREAD_NAMES_H

#include "spool.h"

struct thread_identity {
    int32_t id;
    char name[16];
};

// A short-lived thread is gone before the worker could ask /proc, so threads describe themselves.
void thread_identity_read_own(struct thread_identity *thread);

// Worker thread only, as is all below. Starts zeroed.
struct thread_names {
    struct known_thread *known;
};

void thread_names_note(struct thread_names *names, struct spool *spool,
                       const struct thread_identity *thread);

// Looks a thread up, unless it is known.
void thread_names_meet(struct thread_names *names, struct spool *spool, int32_t id);

// Notes the last names of the threads that still run, and frees the rest.
void thread_names_close(struct thread_names *names, struct spool *spool);

#endif
