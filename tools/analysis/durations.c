// Statistics of the calls or work in each group of shapes.
#include "analyses.h"
#include "selection.h"
#include "tallies.h"

static void add_duration(void *tallies, const struct event *event) {
    struct samples *measures = tally_of(tallies, event->shape->group)->measures;
    samples_add(&measures[0], event->end_ns - event->start_ns);
    samples_count(&measures[1], event->shape->bytes);
}

static void add_size(void *tallies, const struct event *event) {
    samples_add(&tally_of(tallies, event->shape->group)->measures[0], event->shape->bytes);
}

static bool measure(struct analysis *analysis, unsigned kinds, event_visitor *add,
                    struct tallies *tallies) {
    bool ok = selection_visit(analysis, kinds, add, tallies);
    return tallies_finish(tallies, analysis->database) && ok;
}

bool analyse_durations(struct analysis *analysis, unsigned kinds) {
    return measure(analysis, kinds, add_duration,
                   tallies_create("durations", "shape", "ns* bytes"));
}

bool analyse_sizes(struct analysis *analysis, unsigned kinds) {
    return measure(analysis, kinds, add_size, tallies_create("sizes", "shape", "bytes*"));
}
