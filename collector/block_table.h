// Shows a decoded block to SQLite as the table `block`, with columns f0, f1, ... One
// INSERT ... SELECT then stores a whole block, with no values to bind.
#ifndef COLLECTOR_BLOCK_TABLE_H
#define COLLECTOR_BLOCK_TABLE_H

#include "frame_decoder.h"

#include <sqlite3.h>

// The table shows whatever `*current` points at when a statement runs.
bool block_table_register(sqlite3 *database, const struct block **current);

#endif
