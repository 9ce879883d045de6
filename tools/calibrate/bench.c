#include "bench.h"

#include "embed.h"
#include "gputap/records.h"
#include "kernels.h"

EMBED(KERNELS_PTX, "tools/calibrate/kernels.ptx");

static bool create_streams_and_events(struct bench *bench) {
    bool ok = CUDA(create_event, &bench->origin, 0);
    for (int64_t i = 0; ok && i < bench->plan->stream_count; i++)
        ok = CUDA(create_stream, &bench->streams[i], CUDA_NON_BLOCKING_STREAM);
    for (size_t i = 0; ok && i < bench->plan->chunks.count; i++)
        ok = CUDA(create_event, &bench->starts[i], 0) && CUDA(create_event, &bench->ends[i], 0);
    return ok;
}

bool bench_set_up(struct bench *bench, struct plan *plan) {
    bench->plan = plan;
    int device = (int)plan->device;
    size_t free_bytes, total_bytes;
    return CUDA(driver.get_name, bench->gpu_name, sizeof bench->gpu_name, device) &&
           CUDA(driver.get_attribute, &bench->multiprocessors, CUDA_MULTIPROCESSOR_COUNT, device) &&
           CUDA(load_module, &bench->module, KERNELS_PTX) &&
           CUDA(allocate, &bench->sums, SUM_COUNT * sizeof(uint32_t)) &&
           CUDA(allocate, &bench->pieces, MAX_CHUNKS * sizeof(struct piece)) &&
           CUDA(get_memory, &free_bytes, &total_bytes) &&
           plan_fit_to_memory(plan, (int64_t)free_bytes) && create_streams_and_events(bench) &&
           CUDA(allocate, &bench->scratch, (size_t)plan->scratch_bytes) &&
           sql_run(bench->results,
                   "CREATE TABLE results (test, mode, element_bytes, blocks, threads, run,"
                   " chunk_start_bytes, kernel_count, bytes, duration_ns, gb_per_s, gpu)");
}

bool bench_add_result(const struct bench *bench, const struct result *result) {
    sqlite3_stmt *insert = sql_prepare_format(bench->results,
                                              "INSERT INTO results VALUES (%Q, %Q, ?1, ?2, ?3, ?4, "
                                              "?5, ?6, ?7, ?8, round(1.0 * ?7 / ?8, 2), %Q)",
                                              result->test, result->mode, bench->gpu_name);
    bool ok =
        insert &&
        sql_step(insert, result->element_bytes, result->blocks,
                 result->blocks == RECORD_NULL ? RECORD_NULL : bench->plan->threads, result->run,
                 result->chunk == RECORD_NULL ? RECORD_NULL
                                              : bench->plan->chunks.items[result->chunk].offset,
                 result->kernel_count, result->bytes, result->duration_ns);
    sqlite3_finalize(insert);
    return ok;
}
