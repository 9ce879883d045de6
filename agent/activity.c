#include "activity.h"

#include "activity_buffers.h"
#include "api_calls.h"
#include "cupti_library.h"
#include "gputap/options.h"
#include "losses.h"
#include "notice.h"
#include "settings.h"
#include "thread_names.h"
#include "wakeup.h"

#include <stdatomic.h>
#include <stdio.h>
#include <unistd.h>

#define EXIT_GRACE_NS (500 * MILLISECOND_NS)
#define UNIFIED_MEMORY_PATIENCE_NS (30 * SECOND_NS)

enum state {
    STATE_OFF,
    STATE_FAILED,
    STATE_TRACING
};

struct kind {
    enum cupti_kind kind;
    const char *what;
};

// Kernels go last, and only with all of these: replaying a graph whose copies or memsets are not
// traced leaks CUPTI's device buffers, after which kernels vanish uncounted.
static const struct kind ESSENTIAL_KINDS[] = {
    {CUPTI_KIND_MEMCPY, "tracing copies"},
    {CUPTI_KIND_PEER_MEMCPY, "tracing peer copies"},
    {CUPTI_KIND_MEMSET, "tracing memsets"},
    {CUPTI_KIND_KERNEL, "tracing kernels"},
};

static const struct kind OTHER_KINDS[] = {
    {CUPTI_KIND_DEVICE, "devices"},     {CUPTI_KIND_CONTEXT, "contexts"},
    {CUPTI_KIND_STREAM, "streams"},     {CUPTI_KIND_SYNCHRONIZATION, "synchronisations"},
    {CUPTI_KIND_MEMORY, "allocations"}, {CUPTI_KIND_POOL, "memory pools"},
    {CUPTI_KIND_OVERHEAD, "overheads"},
};

// Setting `state` publishes the start-up results to the worker.
static _Atomic enum state state;
static int64_t start_ns;
static struct refusal {
    const char *what;
    int result;
} refusals[COUNT_OF(OTHER_KINDS) + 2];
static size_t refusal_count;

static bool start_is_reported, awaits_unified_memory;

// CUPTI reads the clock on each thread that makes a traced call.
static uint64_t read_clock(void) {
    int64_t now_ns = clock_now_ns();
    thread_names_check_own(now_ns);
    return (uint64_t)now_ns;
}

static bool require(int result, const char *what) {
    if (result != CUPTI_OK)
        snprintf(cupti.error, sizeof cupti.error, "%s failed in %s: %s%s", what, cupti.path,
                 cupti_result_name(result),
                 result == CUPTI_NOT_INITIALIZED ? ". Is this CUPTI newer than the driver?" : "");
    return result == CUPTI_OK;
}

static void request(int result, const char *what) {
    if (result != CUPTI_OK)
        refusals[refusal_count++] = (struct refusal){what, result};
}

// No subscription is taken: there is only one, and the app's own profiler needs it.
static bool enable_tracing(void) {
    uint8_t yes = 1;
    size_t bytes = sizeof yes;
    cupti.set_attribute(CUPTI_ATTRIBUTE_ZEROED_BUFFERS, &bytes, &yes);
    if (!require(cupti.set_thread_id_type(CUPTI_THREAD_ID_SYSTEM), "choosing thread ids") ||
        !require(cupti.register_clock(read_clock), "setting the clock") ||
        !require(cupti.register_buffers(activity_buffers_lend, activity_buffers_receive),
                 "registering buffers"))
        return false;
    for (size_t i = 0; i < COUNT_OF(ESSENTIAL_KINDS); i++)
        if (!require(cupti.enable(ESSENTIAL_KINDS[i].kind), ESSENTIAL_KINDS[i].what))
            return false;

    for (size_t i = 0; i < COUNT_OF(OTHER_KINDS); i++)
        request(cupti.enable(OTHER_KINDS[i].kind), OTHER_KINDS[i].what);
    if (settings.choices[OPTION_GRAPHS] == GRAPHS_WHOLE)
        request(cupti.enable(CUPTI_KIND_GRAPH), "whole graphs");
    request(api_calls_enable(settings.choices[OPTION_API]), "API calls");
    if (cupti.enable_unfinished_queries) // Or a polling loop writes a record per turn.
        cupti.enable_unfinished_queries(0);
    return true;
}

void activity_start(void) {
    start_ns = clock_now_ns();
    atomic_store(&state, cupti_library_load() && enable_tracing() ? STATE_TRACING : STATE_FAILED);
    wakeup_send();
}

bool activity_is_tracing(void) {
    return atomic_load(&state) == STATE_TRACING;
}

void activity_disable_after_fork(void) {
    atomic_store(&state, STATE_OFF);
    awaits_unified_memory = false;
}

static void report_refusal(struct spool *spool, const char *what, int result) {
    char detail[256];
    snprintf(detail, sizeof detail, "%s: %s", what, cupti_result_name(result));
    spool_add_failure(spool, LOSS_KIND_UNAVAILABLE, detail);
}

static void report_start(struct spool *spool) {
    spool_add_fact(spool, RECORD_CUDA,
                   &(struct cuda_record){
                       .start_ns = start_ns,
                       .driver_version = cupti.driver_version ? cupti.driver_version : RECORD_NULL,
                       .cupti_version = cupti.version ? cupti.version : RECORD_NULL,
                       .cupti_path_id = spool_text(spool, cupti.path),
                       .api = settings.choices[OPTION_API],
                       .graphs = settings.choices[OPTION_GRAPHS],
                   });
    if (!activity_is_tracing()) {
        spool_add_failure(spool, LOSS_CUPTI_UNAVAILABLE, cupti.error);
        notice("process %d is not traced, as CUPTI could not start: %s", getpid(), cupti.error);
    }
    for (size_t i = 0; i < refusal_count; i++)
        report_refusal(spool, refusals[i].what, refusals[i].result);
    spool_flush(spool);
}

// CUPTI answers "not ready" until cuInit, from which we are called, has returned.
static void enable_unified_memory(struct spool *spool) {
    struct cupti_unified_memory_config config[] = {
        {CUPTI_COUNTER_SCOPE_ALL_DEVICES, CUPTI_COUNTER_HOST_TO_DEVICE, 0, 1},
        {CUPTI_COUNTER_SCOPE_ALL_DEVICES, CUPTI_COUNTER_DEVICE_TO_HOST, 0, 1},
        {CUPTI_COUNTER_SCOPE_ALL_DEVICES, CUPTI_COUNTER_DEVICE_TO_DEVICE, 0, 1},
    };
    int result = cupti.configure_unified_memory(config, COUNT_OF(config));
    if (result == CUPTI_OK)
        result = cupti.enable(CUPTI_KIND_UNIFIED_MEMORY);
    awaits_unified_memory = (result == CUPTI_NOT_READY || result == CUPTI_NOT_INITIALIZED) &&
                            clock_now_ns() - start_ns < UNIFIED_MEMORY_PATIENCE_NS;
    if (result != CUPTI_OK && !awaits_unified_memory)
        report_refusal(spool, "unified memory", result);
}

bool activity_is_starting(void) {
    return awaits_unified_memory;
}

static void flush(uint32_t flags) {
    cupti.flush(flags);
    size_t dropped = 0;
    if (cupti.take_dropped_count(NULL, 0, &dropped) == CUPTI_OK)
        losses_count(LOSS_CUPTI_DROPPED, dropped);
}

void activity_flush(void) {
    if (activity_is_tracing())
        flush(0);
}

void activity_drain(struct translator *translator) {
    if (atomic_load(&state) == STATE_OFF)
        return;
    if (!start_is_reported) {
        report_start(translator->spool);
        start_is_reported = true;
        awaits_unified_memory =
            activity_is_tracing() && settings.choices[OPTION_UNIFIED_MEMORY] == UNIFIED_MEMORY_ON;
    }
    if (awaits_unified_memory)
        enable_unified_memory(translator->spool);

    // Only what is there now: a busy app must not keep the worker from its other duties.
    for (size_t count = activity_buffers_waiting(); count > 0; count--) {
        struct activity_buffer *buffer = activity_buffers_take();
        for (const uint32_t *record = NULL; (record = activity_buffer_next(buffer, record));)
            translate_record(translator, record);
        activity_buffers_recycle(buffer);
    }
}

void activity_finish(struct translator *translator) {
    int64_t exit_ns = clock_now_ns();
    while (activity_is_tracing()) {
        flush(0);
        activity_drain(translator);
        if (!activity_buffers_any_lent_before(exit_ns) ||
            clock_now_ns() - exit_ns > EXIT_GRACE_NS) {
            flush(CUPTI_FLUSH_FORCED);
            break;
        }
        usleep(1000);
    }
    activity_drain(translator);
}
