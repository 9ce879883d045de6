// Numbers as people read them. The text lasts to the end of the caller's full expression.
#ifndef TOOLS_UNITS_H
#define TOOLS_UNITS_H

#include <stdint.h>

struct quantity {
    char text[32];
};

struct quantity units_count(int64_t count); // 1,234,567
struct quantity units_time(double ns);      // 1.23 ms
struct quantity units_bytes(double bytes);  // 1.23 MiB

#endif
