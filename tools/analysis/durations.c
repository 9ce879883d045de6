// Statistics of the calls or work in each group of shapes.
#include "analyses.h"
#include "tallies.h"
#include "timeline.h"

struct durations {
    const struct filter *filter;
    struct tallies *tallies;
    bool is_of_sizes;
};

static void add(struct durations *durations, const struct event *event, bool is_selected) {
    if (!is_selected)
        return;
    struct samples *measures = tally_of(durations->tallies, event->shape->group)->measures;
    if (durations->is_of_sizes) {
        samples_add(&measures[0], event->shape->bytes);
        return;
    }
    samples_add(&measures[0], event->end_ns - event->start_ns);
    samples_count(&measures[1], event->shape->bytes);
}

static void add_slice(void *state, struct slice *slice) {
    struct durations *durations = state;
    for (const struct event *event = slice->events; event < slice->events + slice->count; event++)
        add(durations, event,
            event->start_ns != NO_TIME && event->shape->is_selected &&
                filter_overlaps(durations->filter, event->start_ns, event->end_ns));
}

static void add_work(void *state, const struct work *work) {
    add(state, &work->event, work->is_selected);
}

static void add_call(void *state, const struct event *call, bool is_selected) {
    add(state, call, is_selected);
}

static bool measure(struct analysis *analysis, unsigned kinds, struct durations durations) {
    bool ok;
    if (analysis->filter.range) {
        ok = timeline_walk(analysis,
                           &(struct listener){&durations, kinds, .on_work = add_work,
                                              .on_host_event = kinds & CALLS ? add_call : NULL});
    } else { // The order does not matter, and it is faster without.
        struct slice_reader *reader = slice_reader_open(analysis);
        ok = reader && slice_reader_scan(reader, kinds, add_slice, &durations);
        slice_reader_close(reader);
    }
    return tallies_finish(durations.tallies, analysis->database) && ok;
}

bool analyse_durations(struct analysis *analysis, unsigned kinds) {
    return measure(analysis, kinds,
                   (struct durations){&analysis->filter,
                                      tallies_create("durations", "shape", "ns* bytes"), false});
}

bool analyse_sizes(struct analysis *analysis, unsigned kinds) {
    return measure(
        analysis, kinds,
        (struct durations){&analysis->filter, tallies_create("sizes", "shape", "bytes*"), true});
}
