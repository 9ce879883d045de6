// How one field of a block's rows is stored: the first value in 8 bytes, a width in 1 byte, then
// `width` byte planes of each later value's difference from a prediction, zigzag-coded.
#ifndef GPUTAP_COLUMN_H
#define GPUTAP_COLUMN_H

#include "gputap/record_types.h"

#include <string.h>

enum { COLUMN_HISTORY_SLOTS = 1024 };

static inline uint64_t zigzag_encode(uint64_t difference) {
    return (difference << 1) ^ (0 - (difference >> 63));
}

static inline uint64_t zigzag_decode(uint64_t code) {
    return (code >> 1) ^ (0 - (code & 1));
}

// Turns a field of rows 1 onwards into residuals[1..], or back if `decoding`. One function serves
// both ways so that they cannot disagree. Earlier fields and row 0 must already hold their values.
// `rows` holds `stride` values a row; arithmetic wraps, so every value survives, RECORD_NULL too.
static inline void column_transform(const struct record_type *type, size_t field, uint64_t *rows,
                                    size_t row_count, uint64_t *residuals, bool decoding) {
    const size_t stride = type->field_count;
    const bool is_duration = type->fields[field].type == FIELD_DURATION;
    const bool follows_duration = field > 0 && type->fields[field - 1].type == FIELD_DURATION;
    uint64_t history[COLUMN_HISTORY_SLOTS];
    if (is_duration)
        memset(history, 0, sizeof history);

    uint64_t *value = rows + field;
    for (size_t row = 1; row < row_count; row++) {
        const uint64_t *previous = value;
        value += stride;
        uint64_t prediction = *previous;
        if (is_duration) { // Like the last event of the same shape.
            history[previous[-1] % COLUMN_HISTORY_SLOTS] = *previous;
            prediction = history[value[-1] % COLUMN_HISTORY_SLOTS];
        } else if (follows_duration) { // Starting where the previous event ended.
            prediction += previous[-1];
        }
        if (decoding)
            *value = prediction + zigzag_decode(residuals[row]);
        else
            residuals[row] = zigzag_encode(*value - prediction);
    }
}

#endif
