// Prints the results of a comparison.
#ifndef COMPARE_VERDICT_H
#define COMPARE_VERDICT_H

#include "cli/render.h"

#define VERDICT_WORDS "text|json|junit|markdown"
enum verdict_format { VERDICT_TEXT, VERDICT_JSON, VERDICT_JUNIT, VERDICT_MARKDOWN };

bool verdict_print(sqlite3 *comparison, enum verdict_format format, FILE *out);

// All changes, with no judgement.
bool verdict_print_changes(sqlite3 *comparison, enum format format, FILE *out);

#endif
