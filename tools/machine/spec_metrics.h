// A Spec region as Prometheus text, under the names and labels of HAMi's monitor.
#ifndef MACHINE_SPEC_METRICS_H
#define MACHINE_SPEC_METRICS_H

#include "gputap/spec.h"

#include <stdio.h>

// What the monitor learns from Kubernetes.
struct spec_owner {
    const char *namespace_name, *pod, *container;
};

void spec_metrics_print(struct spec spec, const struct spec_owner *owner, FILE *out);

#endif
