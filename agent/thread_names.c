#include "thread_names.h"

#include <errno.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>
#include <utlist.h>

#define CHECK_INTERVAL_NS (100 * MILLISECOND_NS)

enum { NAME_BYTES = 16, MAX_WAITING_REPORTS = 65536 };

struct report {
    struct report *next;
    pid_t thread_id;
    char name[NAME_BYTES];
};

static _Atomic(struct report *) reports; // Newest first.
static _Atomic size_t report_count;
static _Thread_local struct {
    int64_t next_check_ns;
    char name[NAME_BYTES];
} own;

static void report_own_name(void) {
    char name[NAME_BYTES] = "";
    prctl(PR_GET_NAME, name);
    if (strcmp(name, own.name) == 0 || report_count >= MAX_WAITING_REPORTS)
        return;
    struct report *report = malloc(sizeof *report);
    if (!report)
        return;
    memcpy(own.name, name, sizeof name);
    memcpy(report->name, name, sizeof name);
    report->thread_id = gettid();
    report_count++;
    report->next = atomic_load(&reports);
    while (!atomic_compare_exchange_weak(&reports, &report->next, report))
        ;
}

void thread_names_check_own(int64_t now_ns) {
    if (now_ns < own.next_check_ns)
        return;
    own.next_check_ns = now_ns + CHECK_INTERVAL_NS;
    int saved_errno = errno;
    report_own_name();
    errno = saved_errno;
}

void thread_names_skip_own(void) {
    own.next_check_ns = INT64_MAX;
}

void thread_names_drain(struct spool *spool) {
    struct report *oldest_first = NULL, *report, *next;
    LL_FOREACH_SAFE (atomic_exchange(&reports, NULL), report, next)
        LL_PREPEND(oldest_first, report);
    LL_FOREACH_SAFE (oldest_first, report, next) {
        spool_add_name(spool, NAMED_SYSTEM_THREAD, report->thread_id, report->name);
        free(report);
        report_count--;
    }
}

void thread_names_reset_after_fork(void) {
    atomic_store(&reports, NULL);
    report_count = 0;
    memset(&own, 0, sizeof own);
}
