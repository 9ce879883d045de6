// Viewers drop a span that overlaps another on its track without nesting in it. So a thread or a
// stream gets more tracks where it needs them.
#ifndef CHROME_TRACKS_H
#define CHROME_TRACKS_H

#include "analysis/analysis.h"

// A lane's. It starts zeroed.
struct tracks {
    ARRAY(struct track { ARRAY(int64_t) open_ends_ns; }) all;
};

// Takes events by their starts, and returns the number of a track: a new one if it is the old
// count.
size_t tracks_place(struct tracks *tracks, const struct event *event, bool may_nest);

void tracks_free(struct tracks *tracks);

#endif
