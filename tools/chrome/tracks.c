#include "tracks.h"

// More work than a GPU runs at once. What is left over shares the last.
enum { MAX_TRACKS = 256 };

static bool has_room(struct track *track, const struct event *event, bool may_nest) {
    const int64_t *ends_ns = track->open_ends_ns.items;
    size_t *count = &track->open_ends_ns.count;
    while (*count > 0 && ends_ns[*count - 1] <= event->start_ns)
        --*count;
    return *count == 0 || (may_nest && event->end_ns <= ends_ns[*count - 1]);
}

size_t tracks_place(struct tracks *tracks, const struct event *event, bool may_nest) {
    size_t number = 0;
    while (number < tracks->all.count && !has_room(&tracks->all.items[number], event, may_nest))
        number++;
    if (number == MAX_TRACKS)
        return number - 1;
    if (number == tracks->all.count)
        array_push(tracks->all) = (struct track){0};
    array_push(tracks->all.items[number].open_ends_ns) = event->end_ns;
    return number;
}

void tracks_free(struct tracks *tracks) {
    ARRAY_EACH (track, tracks->all)
        free(track->open_ends_ns.items);
    free(tracks->all.items);
}
