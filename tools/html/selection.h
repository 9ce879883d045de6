// The work, calls and ranges that the filter keeps.
#ifndef HTML_SELECTION_H
#define HTML_SELECTION_H

#include "analysis/analysis.h"

typedef void event_visitor(void *state, const struct event *event);

// In no particular order. Events without times are left out.
bool selection_visit(struct analysis *analysis, event_visitor *visit, void *state);

#endif
