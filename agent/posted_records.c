#include "posted_records.h"

#include "gputap/record_types.h"
#include "losses.h"

#include <stdatomic.h>

#define MAX_WAITING_BYTES (64 * MIB)

struct posted {
    struct posted *next;
    enum record_kind kind;
    size_t bytes;
    int64_t values[]; // Then its texts.
};

static struct posted *_Atomic newest;
static atomic_size_t waiting_bytes;

static const char *text_in(enum record_kind kind, const int64_t *values, size_t field) {
    return RECORD_TYPES[kind].fields[field].type == FIELD_REFERENCE ? loose_text_of(values[field])
                                                                    : NULL;
}

void posted_records_add(enum record_kind kind, const void *record) {
    const int64_t *values = record;
    size_t field_count = RECORD_TYPES[kind].field_count;
    size_t bytes = sizeof(struct posted) + field_count * sizeof *values;
    for (size_t field = 0; field < field_count; field++)
        if (text_in(kind, values, field))
            bytes += strlen(text_in(kind, values, field)) + 1;
    bool has_room = waiting_bytes < MAX_WAITING_BYTES;
    struct posted *posted = has_room ? malloc(bytes) : NULL;
    if (!posted) {
        losses_count(has_room ? LOSS_OUT_OF_MEMORY : LOSS_BACKLOG, 1);
        return;
    }
    waiting_bytes += bytes;
    *posted = (struct posted){newest, kind, bytes};
    char *room = (char *)(posted->values + field_count);
    for (size_t field = 0; field < field_count; field++) {
        const char *text = text_in(kind, values, field);
        posted->values[field] = text ? loose_text(room) : values[field];
        room = text ? stpcpy(room, text) + 1 : room;
    }
    while (!atomic_compare_exchange_weak(&newest, &posted->next, posted))
        ;
}

static void write_posted(struct spool *spool, struct posted *posted) {
    enum record_kind kind = posted->kind;
    for (size_t field = 0; field < RECORD_TYPES[kind].field_count; field++)
        if (text_in(kind, posted->values, field))
            posted->values[field] = spool_text(spool, text_in(kind, posted->values, field));
    // Kernels' names are long, and would push the streams out of what each segment repeats.
    bool is_fact = kind == RECORD_DEVICE_ATTRIBUTE || kind == RECORD_CONTEXT_SETTINGS;
    (is_fact ? spool_add_fact : spool_add)(spool, kind, posted->values);
}

void posted_records_drain(struct spool *spool) {
    struct posted *oldest = NULL, *next;
    for (struct posted *posted = atomic_exchange(&newest, NULL); posted; posted = next) {
        next = posted->next;
        posted->next = oldest;
        oldest = posted;
    }
    for (struct posted *posted = oldest; posted; posted = next) {
        next = posted->next;
        write_posted(spool, posted);
        waiting_bytes -= posted->bytes;
        free(posted);
    }
}

void posted_records_reset_after_fork(void) {
    newest = NULL;
    waiting_bytes = 0;
}
