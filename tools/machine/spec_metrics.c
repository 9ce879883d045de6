#include "spec_metrics.h"

#include "gputap/basics.h"
#include "text.h"

#include <inttypes.h>
#include <stdlib.h>
#include <sys/param.h>

enum { LABEL_UUID_BYTES = 40 };

enum source { MEMORY, MEMORY_LIMIT, SM_UTIL, SINCE_KERNEL };

static const struct metric {
    const char *name, *help;
    enum source source;
    enum spec_memory part;
} METRICS[] = {
    {"hami_vgpu_memory_used_bytes", "Memory that counts against the quota.", MEMORY,
     SPEC_MEMORY_TOTAL},
    {"hami_vgpu_memory_limit_bytes", "The quota, or 0 for none.", MEMORY_LIMIT, 0},
    {"hami_container_device_memory_bytes", "Memory that the container holds.", MEMORY,
     SPEC_MEMORY_TOTAL},
    {"hami_vgpu_memory_context_bytes", "Memory in contexts.", MEMORY, SPEC_MEMORY_CONTEXT},
    {"hami_vgpu_memory_module_bytes", "Memory in modules.", MEMORY, SPEC_MEMORY_MODULE},
    {"hami_vgpu_memory_buffer_bytes", "Memory in allocations.", MEMORY, SPEC_MEMORY_BUFFER},
    {"hami_container_device_utilization_ratio", "SM utilisation, in percent.", SM_UTIL, 0},
    {"hami_container_last_kernel_elapsed_seconds", "Time since the last kernel.", SINCE_KERNEL, 0},
};

static uint64_t value_of(const struct metric *metric, struct spec spec, size_t device) {
    switch (metric->source) {
    case MEMORY:
        return spec_device_memory(spec, device, metric->part);
    case MEMORY_LIMIT:
        return spec_device_memory_limit(spec, device);
    case SM_UTIL:
        return spec_device_sm_util(spec, device);
    default:
        return (uint64_t)MAX(
            clock_read_ns(CLOCK_REALTIME) / SECOND_NS - spec_last_kernel_time(spec), 0);
    }
}

static void print_label(const char *name, const char *text, FILE *out) {
    char *value = text_for_prometheus(text);
    fprintf(out, "%s=\"%s\",", name, value);
    free(value);
}

void spec_metrics_print(struct spec spec, const struct spec_owner *owner, FILE *out) {
    for (const struct metric *metric = METRICS; metric < METRICS + COUNT_OF(METRICS); metric++) {
        if (metric->source == SINCE_KERNEL && spec_last_kernel_time(spec) <= 0)
            continue;
        fprintf(out, "# HELP %s %s\n# TYPE %s gauge\n", metric->name, metric->help, metric->name);
        for (size_t device = 0; device < spec_device_count(spec); device++) {
            if (!spec_is_valid_uuid(spec, device))
                continue;
            struct spec_uuid uuid = spec_device_uuid(spec, device);
            uuid.text[LABEL_UUID_BYTES] = '\0';
            fprintf(out, "%s{", metric->name);
            print_label("container", owner->container, out);
            print_label("device_uuid", uuid.text, out);
            print_label("namespace", owner->namespace_name, out);
            print_label("pod", owner->pod, out);
            fprintf(out, "vdevice_index=\"%zu\",zone=\"vGPU\"} %" PRIu64 "\n", device,
                    value_of(metric, spec, device));
        }
    }
}
