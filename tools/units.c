#include "units.h"

#include "gputap/options.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>

struct quantity units_count(int64_t count) {
    char digits[24];
    int length = snprintf(digits, sizeof digits, "%" PRId64, count);
    struct quantity quantity = {""};
    char *end = quantity.text;
    for (int i = 0; i < length; i++) {
        if (i > (count < 0) && (length - i) % 3 == 0)
            *end++ = ',';
        *end++ = digits[i];
    }
    return quantity;
}

// Three significant digits, in the first unit that keeps the number below 1,000.
static struct quantity scale(double value, double step, const char *const *units) {
    const char *const *unit = units;
    for (; fabs(value) >= 999.5 && unit[1]; unit++)
        value /= step;
    int decimals = unit == units || fabs(value) >= 99.95 ? 0 : fabs(value) >= 9.995 ? 1 : 2;
    struct quantity quantity;
    snprintf(quantity.text, sizeof quantity.text, "%.*f %s", decimals, value, *unit);
    return quantity;
}

struct quantity units_time(double ns) {
    return scale(ns, 1000, (const char *const[]){"ns", "us", "ms", "s", NULL});
}

struct quantity units_bytes(double bytes) {
    return scale(bytes, 1024, (const char *const[]){"B", "KiB", "MiB", "GiB", "TiB", "PiB", NULL});
}

static bool parse(const char *text, const char *words, const double *factors, int64_t *value) {
    char *unit;
    long double number = strtold(text, &unit); // Wide enough for every nanosecond.
    int index = choice_parse(words, unit);
    bool lacks_unit = !unit[strspn(unit, " \t")] && number != 0;
    if (unit == text || index < 0 || lacks_unit || !(fabsl(number * factors[index]) < 9e18))
        return false;
    *value = llroundl(number * factors[index]);
    return true;
}

bool units_parse_time(const char *text, int64_t *ns) {
    return parse(text, "ns|us|\u00B5s|\u03BCs|ms|s|min",
                 (const double[]){1, 1e3, 1e3, 1e3, 1e6, 1e9, 60e9}, ns);
}

bool units_parse_bytes(const char *text, int64_t *bytes) {
    return parse(text, "B|KiB|MiB|GiB|TiB|KB|MB|GB|TB",
                 (const double[]){1, 0x1p10, 0x1p20, 0x1p30, 0x1p40, 1e3, 1e6, 1e9, 1e12}, bytes);
}
