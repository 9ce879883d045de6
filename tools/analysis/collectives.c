// NCCL's kernels, and how much of each ran beside compute on its GPU.
#include "analyses.h"
#include "heap.h"
#include "timeline.h"

struct gpu {
    struct cover compute;
    heap running; // By end; an entry's rank is the compute time before its start.
};

struct collectives {
    struct tallies *tallies;
    struct gpu *gpus;
};

// All compute so far began by `time_ns`, so what lies after that is one stretch.
static int64_t compute_before(const struct gpu *gpu, int64_t time_ns) {
    return gpu->compute.count > 0
               ? gpu->compute.busy_ns - length_between(time_ns, gpu->compute.last_ns)
               : 0;
}

static void end_until(struct gpu *gpu, int64_t time_ns) {
    for (; gpu->running.count > 0 && gpu->running.items[0].time_ns <= time_ns;
         heap_remove_first(&gpu->running)) {
        const struct heap_entry *ended = &gpu->running.items[0];
        struct tally *tally = ended->item;
        samples_count(&tally->measures[1], compute_before(gpu, ended->time_ns) - ended->rank);
    }
}

static void add_work(void *state, const struct work *work) {
    const struct collectives *collectives = state;
    const struct event *event = &work->event;
    struct gpu *gpu = &collectives->gpus[event->shape->device];
    end_until(gpu, event->start_ns);
    if (event->shape->role == ROLE_COMPUTE) {
        cover_add(&gpu->compute, event->start_ns, event->end_ns);
    } else if (work->is_selected) {
        struct tally *tally =
            tally_of(collectives->tallies, event->shape->device, event->shape->group);
        samples_add(&tally->measures[0], event->end_ns - event->start_ns);
        heap_push(&gpu->running,
                  (struct heap_entry){event->end_ns, compute_before(gpu, event->start_ns), tally});
    }
}

bool analyse_collectives(struct analysis *analysis, unsigned kinds) {
    struct collectives collectives = {
        tallies_create("collectives", "device_id shape", "ns* hidden"),
        new_items(struct gpu, analysis->device_count)};
    bool ok = timeline_walk(analysis, &(struct listener){&collectives, kinds, .on_work = add_work});
    for (uint32_t device = 0; device < analysis->device_count; device++) {
        end_until(&collectives.gpus[device], INT64_MAX);
        free(collectives.gpus[device].running.items);
    }
    free(collectives.gpus);
    return tallies_finish(collectives.tallies, analysis->database) && ok;
}
