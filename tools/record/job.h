// The command that `record` runs, with all that it starts. There is one per process.
#ifndef RECORD_JOB_H
#define RECORD_JOB_H

#include "gputap/basics.h"

#include <signal.h>
#include <sys/types.h>

struct job {
    pid_t pid;
    sigset_t watched_signals;
    bool has_ended; // The command itself.
    int wait_status;
    bool has_descendants; // Still running.
    bool was_interrupted; // The user asked to stop, at any time.
    // The first few that a signal ended: the command, or orphans that fell to us.
    struct kill {
        pid_t pid;
        int signal;
        int64_t time_ns;
    } kills[256];
    size_t kill_count;
};

// Starts the command with our environment and the signal settings that we were started with.
// Returns 0, or the status that a shell would give: 127 if it is not found, otherwise 126.
int job_start(struct job *job, char *const *command);

// Waits up to `timeout_ns` for news, and passes on signals that were meant for the command.
void job_wait(struct job *job, int64_t timeout_ns);

// Returns the command's exit status, or ends this process by the signal that ended the command.
int job_pass_on_status(const struct job *job);

#endif
