// What the stand-in libcupti offers the stand-in app, in place of a driver and a GPU. Both are for
// tests alone, and prove nothing about either.
#ifndef TESTS_STANDIN_H
#define TESTS_STANDIN_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct standin {
    // Adds a record if its kind is enabled, cut or padded to the size that this version has. An
    // incomplete one holds its buffer back, as a running kernel does, until `complete`.
    void (*emit)(const void *record, size_t bytes, bool is_incomplete);
    void (*complete)(void);
    void (*count_dropped)(size_t count);
    bool (*is_enabled)(uint32_t kind);
    // Gives a call's kind and callback id; returns whether it is traced.
    bool (*find_call)(const char *symbol, uint32_t *kind, uint32_t *callback);
    uint64_t (*now)(void);
    void (*finish_init)(void);
};

#endif
