// Weighs the known causes of lost GPU time, from what gpu_time.c sees on its walk.
#ifndef ANALYSIS_ADVICE_H
#define ANALYSIS_ADVICE_H

#include "timeline.h"

// The time in which a GPU did nothing, up to some work.
struct gap {
    int64_t ns, ns_by_cause[ROLE_COUNT]; // `ns` leaves out what was not traced.
    int32_t label_id;                    // The group of the range that has most of it; 0 for none.
};

struct advice *advice_create(struct analysis *analysis);

// Every piece of work is first surveyed, and later added in the order of the starts.
void advice_survey(struct advice *advice, const struct event *work);
void advice_add_work(struct advice *advice, const struct work *work, const struct gap *gap,
                     int64_t compute_until_ns);

// A call that bears on the GPU, or the start of a step in the process that last used it.
void advice_add_call(struct advice *advice, uint32_t device, const struct event *call);
void advice_add_step(struct advice *advice, uint32_t device);

// Writes the tables, and frees the advice.
bool advice_finish(struct advice *advice);

#endif
