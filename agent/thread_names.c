#include "thread_names.h"

#include "gputap/hash.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <unistd.h>

enum { MAX_KNOWN_THREADS = 4096 };

struct known_thread {
    UT_hash_handle hh;
    struct thread_identity thread;
};

void thread_identity_read_own(struct thread_identity *thread) {
    *thread = (struct thread_identity){.id = gettid()};
    prctl(PR_GET_NAME, thread->name);
}

static struct thread_identity look_up(int32_t id) {
    struct thread_identity thread = {.id = id};
    char path[64];
    snprintf(path, sizeof path, "/proc/self/task/%d/comm", id);
    int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    if (descriptor >= 0) {
        ssize_t bytes = read(descriptor, thread.name, sizeof thread.name);
        thread.name[bytes > 0 ? bytes - 1 : 0] = '\0'; // In place of the newline.
        close(descriptor);
    }
    return thread;
}

static struct known_thread *find(const struct thread_names *names, int32_t id) {
    struct known_thread *known;
    HASH_FIND(hh, names->known, &id, sizeof id, known);
    return known;
}

static struct known_thread *add(struct thread_names *names, int32_t id) {
    if (HASH_COUNT(names->known) == MAX_KNOWN_THREADS)
        HASH_FREE_ALL(names->known);
    struct known_thread *known = calloc(1, sizeof *known);
    if (!known)
        return NULL;
    known->thread.id = id;
    HASH_ADD(hh, names->known, thread.id, sizeof id, known);
    if (known->hh.tbl)
        return known;
    free(known);
    return NULL;
}

void thread_names_note(struct thread_names *names, struct spool *spool,
                       const struct thread_identity *thread) {
    struct known_thread *known = find(names, thread->id);
    if (!known)
        known = add(names, thread->id);
    if (!known || !thread->name[0] || strcmp(known->thread.name, thread->name) == 0)
        return;
    known->thread = *thread;
    spool_add_name(spool, NAMED_SYSTEM_THREAD, thread->id, thread->name);
}

void thread_names_meet(struct thread_names *names, struct spool *spool, int32_t id) {
    if (find(names, id))
        return;
    struct thread_identity thread = look_up(id);
    thread_names_note(names, spool, &thread);
}

void thread_names_close(struct thread_names *names, struct spool *spool) {
    for (struct known_thread *known = names->known; known; known = known->hh.next) {
        struct thread_identity thread = look_up(known->thread.id);
        thread_names_note(names, spool, &thread);
    }
    HASH_FREE_ALL(names->known);
}
