// The events of some kinds that the filter keeps.
#ifndef ANALYSIS_SELECTION_H
#define ANALYSIS_SELECTION_H

#include "analysis.h"

typedef void event_visitor(void *state, const struct event *event);

// In no particular order. Events without times are left out.
bool selection_visit(struct analysis *analysis, unsigned kinds, event_visitor *visit, void *state);

#endif
