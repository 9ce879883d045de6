// Usage: synthetic SPOOL EVENTS. Writes a spool like that of a launch-bound model, through the
// agent's own code: a repeating sequence of launches of 128 shapes, with jitter in every time.
#include "../unit/random.h"
#include "spool.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum { SHAPES = 128, SEQUENCE = 900 };

static uint64_t seed = 1;

// Log-normal, with the long tail that real times have.
static int64_t jitter(double median_ns, double spread) {
    uint64_t bits = random_next(&seed);
    double sum = 0;
    for (int i = 0; i < 4; i++)
        sum += (double)(bits >> (16 * i) & 0xFFFF) / 0xFFFF - 0.5;
    return (int64_t)(median_ns * exp(spread * sum * 1.73));
}

int main(int argc, char **argv) {
    if (argc != 3)
        return 2;
    int64_t host_ns = clock_now_ns(), gpu_ns = 0;
    struct spool *spool = spool_create(argv[1], host_ns);
    spool_add_fact(
        spool, RECORD_DEVICE,
        &(struct device_record){spool_text(spool, "GPU-0"), spool_text(spool, "none"), 0});
    static char names[SHAPES][256];
    for (int shape = 0; shape < SHAPES; shape++)
        snprintf(names[shape], sizeof names[shape], "kernel_%0200d", shape / 2);

    for (int64_t launch = 0, count = strtoll(argv[2], NULL, 10) / 2; launch < count; launch++) {
        uint64_t place = (uint64_t)(launch % SEQUENCE), traits = random_next(&place);
        int64_t shape = (int64_t)(traits % SHAPES), call_ns = jitter(4000, 0.15);
        host_ns += jitter(5000 + (double)(traits >> 50), 0.15);
        struct api_shape api = {.name_id = spool_text(spool, "cudaLaunchKernel"), .thread_id = 1};
        spool_add(spool, RECORD_API_CALL,
                  &(struct event_record){spool_shape(spool, RECORD_API_SHAPE, &api), call_ns,
                                         host_ns, launch + 1});
        host_ns += call_ns;

        int64_t kernel_ns = jitter(1000 + 60 * (double)shape, 0.03) / 32 * 32;
        gpu_ns = (gpu_ns > host_ns ? gpu_ns : host_ns) + jitter(1000, 0.2);
        struct kernel_shape kernel = {.name_id = spool_text(spool, names[shape]), .grid_x = shape};
        spool_add(spool, RECORD_KERNEL,
                  &(struct event_record){spool_shape(spool, RECORD_KERNEL_SHAPE, &kernel),
                                         kernel_ns, gpu_ns, launch + 1});
        gpu_ns += kernel_ns;
    }
    spool_end(spool, &(struct process_end_record){gpu_ns, ENDING_EXIT, 0, RECORD_NULL});
}
