// How busy each stream was, and for how long it had its GPU to itself.
#include "analyses.h"
#include "timeline.h"

struct stream {
    const struct shape *shape; // Of some selected work.
    struct cover all, selected;
    int64_t alone_ns;
};

// All work so far began by `now_ns`, so from then on only the two that last longest matter.
struct gpu {
    int64_t now_ns, second_last_ns;
    struct stream *last;
};

struct streams {
    struct stream *streams;
    struct gpu *gpus;
};

static void advance(struct gpu *gpu, int64_t time_ns) {
    if (gpu->last && gpu->last->selected.count > 0)
        gpu->last->alone_ns += length_between(MAX(gpu->now_ns, gpu->second_last_ns),
                                              MIN(time_ns, gpu->last->selected.last_ns));
    gpu->now_ns = time_ns;
}

static void add_work(void *state, const struct work *work) {
    const struct streams *streams = state;
    const struct event *event = &work->event;
    struct stream *stream = &streams->streams[event->shape->lane];
    struct gpu *gpu = &streams->gpus[event->shape->device];
    advance(gpu, event->start_ns);
    cover_add(&stream->all, event->start_ns, event->end_ns);
    if (work->is_selected) {
        stream->shape = event->shape;
        cover_add(&stream->selected, event->start_ns, event->end_ns);
    }
    if (!gpu->last) {
        *gpu = (struct gpu){event->start_ns, INT64_MIN, stream};
    } else if (gpu->last != stream) {
        gpu->second_last_ns = MAX(gpu->second_last_ns, MIN(gpu->last->all.last_ns, event->end_ns));
        gpu->last = event->end_ns > gpu->last->all.last_ns ? stream : gpu->last;
    }
}

bool analyse_streams(struct analysis *analysis, unsigned kinds) {
    struct streams streams = {new_items(struct stream, analysis->lane_count),
                              new_items(struct gpu, analysis->device_count)};
    sqlite3_stmt *insert = sql_create_rows(analysis->database, "stream_times",
                                           "shape, count, busy_ns, span_ns, alone_ns");
    bool ok =
        insert && timeline_walk(analysis, &(struct listener){&streams, kinds, .on_work = add_work});
    for (uint32_t device = 0; device < analysis->device_count; device++)
        advance(&streams.gpus[device], INT64_MAX);
    for (const struct stream *stream = streams.streams;
         ok && stream < streams.streams + analysis->lane_count; stream++)
        ok = !stream->shape ||
             sql_step(insert, stream->shape->key, stream->selected.count, stream->selected.busy_ns,
                      cover_span_ns(&stream->selected), stream->alone_ns);
    sqlite3_finalize(insert);
    free(streams.streams);
    free(streams.gpus);
    return ok;
}
