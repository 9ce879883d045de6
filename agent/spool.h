// Takes a process's records and writes them to its segments. Worker thread only.
//
// Ids belong to a segment, so those from spool_text and spool_shape hold only until the next
// spool_add, spool_add_fact or spool_flush.
#ifndef AGENT_SPOOL_H
#define AGENT_SPOOL_H

#include "gputap/basics.h"
#include "gputap/records.h"

struct spool;

// Returns NULL without memory. `directory` is absolute, and is made if need be.
struct spool *spool_create(const char *directory, int64_t start_ns);

// Writes what is left and frees the spool.
void spool_close(struct spool *spool);

// Both return an id, or RECORD_NULL without memory. No text gives RECORD_NULL too.
int64_t spool_text(struct spool *spool, const char *text);
int64_t spool_shape(struct spool *spool, enum record_kind kind, const void *shape);

void spool_add(struct spool *spool, enum record_kind kind, const void *record);

// Adds a record that each later segment repeats, so that any segment can be read alone.
void spool_add_fact(struct spool *spool, enum record_kind kind, const void *record);

void spool_add_name(struct spool *spool, enum named_object object, int64_t id, const char *name);

// For a loss that cannot be counted.
void spool_add_failure(struct spool *spool, enum loss_cause cause, const char *detail);

// Writes what has been added, and the losses counted so far.
void spool_flush(struct spool *spool);

#endif
