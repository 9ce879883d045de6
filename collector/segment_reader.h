// Finds the intact frames in a segment file, which may be growing, cut short or damaged.
#ifndef COLLECTOR_SEGMENT_READER_H
#define COLLECTOR_SEGMENT_READER_H

#include "gputap/frame.h"

enum segment_result {
    SEGMENT_FRAME,
    SEGMENT_END,   // No whole, intact frame follows, or not yet.
    SEGMENT_NEWER, // `header.version` is one that we do not know.
    SEGMENT_ERROR, // See errno.
};

// Starts zeroed, and serves any number of files.
struct segment_reader {
    struct frame_header header;
    const uint8_t *payload; // Until the next call.
    int64_t frame_offset, frame_end;

    uint8_t *buffer;
    size_t capacity;
};

// Reads the first intact frame that starts at or after `offset`, in a file of `file_bytes`.
enum segment_result segment_reader_next(struct segment_reader *reader, int descriptor,
                                        int64_t offset, int64_t file_bytes);

void segment_reader_free(struct segment_reader *reader);

#endif
