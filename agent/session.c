#include "session.h"

#include "activity.h"
#include "notice.h"
#include "nvtx_ranges.h"
#include "process_facts.h"
#include "settings.h"
#include "thread_names.h"
#include "wakeup.h"

#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <unistd.h>

#define TICK_NS (100 * MILLISECOND_NS)
// A hung CUPTI or disk must not keep the app from ending.
#define END_LIMIT_NS (5 * SECOND_NS)

enum phase {
    PHASE_NONE,
    PHASE_RUNNING,
    PHASE_CLAIMED,
    PHASE_ENDING,
    PHASE_OVER
};

static pthread_mutex_t start_lock = PTHREAD_MUTEX_INITIALIZER;
static _Atomic enum phase phase;
static _Atomic pid_t owner;
static int64_t start_ns;
static struct process_end_record end_record; // Written in PHASE_CLAIMED.

static struct spool *open_spool(void) {
    for (enum choice_option option = 0; option < CHOICE_OPTION_COUNT; option++)
        if (settings.is_misspelt[option])
            notice("%s is none of %s; using the first", CHOICES[option].variable,
                   CHOICES[option].words);
    if (settings.is_spool_chosen)
        return spool_create(settings.spool, start_ns);

    static char made[PATH_MAX];
    static _Atomic bool is_made; // Children forked from then on join it.
    if (!is_made) {
        if (!mkdtemp(memcpy(made, settings.spool, sizeof made))) {
            notice("not tracing: cannot make the spool %s: %s", settings.spool,
                   strerrordesc_np(errno));
            return NULL;
        }
        is_made = true;
        notice("the spool is %s; `gputap collect` makes a trace of it%s", made,
               settings.is_nvtx_injected ? "" : " (for NVTX, also set NVTX_INJECTION64_PATH)");
    }
    return spool_create(made, start_ns);
}

static void trace(struct spool *spool) {
    struct translator translator = {spool, .worker_thread = (uint32_t)gettid()};
    struct nvtx_ranges ranges = {.spool = spool};
    process_facts_write(spool, start_ns);
    spool_flush(spool);

    int64_t next_tick_ns = start_ns + TICK_NS;
    while (atomic_load(&phase) != PHASE_ENDING) {
        int64_t now_ns = clock_now_ns();
        bool is_tick = now_ns >= next_tick_ns;
        if (is_tick) {
            next_tick_ns = now_ns + TICK_NS;
            activity_flush();
        }
        activity_drain(&translator);
        nvtx_ranges_drain(&ranges);
        if (is_tick) {
            nvtx_ranges_write_open(&ranges);
            thread_names_drain(spool);
            spool_flush(spool);
        }
        wakeup_wait_until(activity_is_starting() ? now_ns + MILLISECOND_NS : next_tick_ns);
    }

    activity_finish(&translator);
    nvtx_ranges_drain(&ranges);
    nvtx_ranges_write_open(&ranges);
    nvtx_ranges_free(&ranges);
    thread_names_drain(spool);
    spool_add(spool, RECORD_PROCESS_END, &end_record);
    spool_close(spool);
}

static void *run_worker(void *unused) {
    pthread_setname_np(pthread_self(), "gputap");
    thread_names_skip_own();
    struct spool *spool = open_spool();
    if (spool)
        trace(spool);
    atomic_store(&phase, PHASE_OVER);
    return unused;
}

static bool start_worker(void) {
    // The app's signals must keep going to the app's threads.
    sigset_t all_signals;
    sigfillset(&all_signals);
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
    pthread_t thread;
    bool started = pthread_attr_setsigmask_np(&attributes, &all_signals) == 0 &&
                   pthread_create(&thread, &attributes, run_worker, NULL) == 0;
    pthread_attr_destroy(&attributes);
    return started;
}

bool session_start(void) {
    int saved_errno = errno;
    pthread_mutex_lock(&start_lock);
    if (atomic_load(&phase) == PHASE_NONE) {
        start_ns = clock_now_ns();
        wakeup_init();
        atomic_store(&owner, getpid());
        atomic_store(&phase, PHASE_RUNNING);
        if (!start_worker())
            atomic_store(&phase, PHASE_OVER);
    }
    pthread_mutex_unlock(&start_lock);
    errno = saved_errno;
    return atomic_load(&phase) == PHASE_RUNNING;
}

void session_end(enum process_ending ending, int exit_code) {
    if (atomic_load(&owner) != getpid()) // A vfork child shares our memory but not our worker.
        return;
    int saved_errno = errno;
    int64_t now_ns = clock_now_ns();
    enum phase running = PHASE_RUNNING;
    if (atomic_compare_exchange_strong(&phase, &running, PHASE_CLAIMED)) {
        end_record = (struct process_end_record){now_ns, ending, exit_code & 0xFF};
        atomic_store(&phase, PHASE_ENDING);
        wakeup_send();
    }
    const struct timespec pause = clock_timespec(MILLISECOND_NS / 5);
    while (atomic_load(&phase) != PHASE_OVER && clock_now_ns() - now_ns < END_LIMIT_NS)
        nanosleep(&pause, NULL);
    errno = saved_errno;
}

void session_reset_after_fork(void) {
    pthread_mutex_init(&start_lock, NULL);
    atomic_store(&owner, 0);
    atomic_store(&phase, PHASE_NONE);
}
