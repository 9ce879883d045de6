#include "translate.h"

#include "api_calls.h"
#include "cupti_library.h"
#include "losses.h"

#include <stdlib.h>

enum {
    WRAP_MARGIN = 1 << 16
};

struct span {
    int64_t duration_ns, start_ns;
};

static int64_t unless_zero(uint64_t value) {
    return value == 0 ? RECORD_NULL : (int64_t)value;
}

static int64_t id_or_null(uint32_t id) {
    return id == CUPTI_NO_ID ? RECORD_NULL : id;
}

// Contexts and streams count from 1; "none" is all ones or zero, depending on kind and version.
static int64_t handle_or_null(uint32_t id) {
    return id == 0 ? RECORD_NULL : id_or_null(id);
}

static struct span span_of(uint64_t start, uint64_t end) {
    if (start != 0 && end >= start)
        return (struct span){(int64_t)(end - start), (int64_t)start};
    losses_count(start == 0 ? LOSS_NO_TIME : end == 0 ? LOSS_NO_END : LOSS_END_BEFORE_START, 1);
    return (struct span){RECORD_NULL, unless_zero(start)};
}

// CUPTI's ids wrap at 32 bits within hours; take the 64-bit id that is nearest to the latest.
static int64_t widen(struct translator *translator, uint32_t correlation) {
    int64_t distance = (int32_t)(correlation - (uint32_t)translator->latest_correlation);
    int64_t wide = translator->latest_correlation + distance;
    // 0 stands for "none", except just as the ids wrap.
    if (correlation == 0 && (wide == 0 || llabs(distance) > WRAP_MARGIN))
        return RECORD_NULL;
    if (wide < 0)
        wide = correlation;
    if (wide > translator->latest_correlation)
        translator->latest_correlation = wide;
    return wide;
}

static struct place place_of(uint32_t device, uint32_t context, uint32_t stream, uint32_t graph,
                             uint64_t graph_node) {
    return (struct place){id_or_null(device), handle_or_null(context), handle_or_null(stream),
                          unless_zero(graph), unless_zero(graph_node)};
}

static void add_event(struct translator *translator, enum record_kind kind, int64_t shape_id,
                      struct span span, uint32_t correlation) {
    spool_add(translator->spool, kind,
              &(struct event_record){shape_id, span.duration_ns, span.start_ns,
                                     widen(translator, correlation)});
}

static void translate_kernel(struct translator *translator, const struct cupti_kernel *kernel) {
    struct kernel_shape shape = {
        .place = place_of(kernel->device, kernel->context, kernel->stream, kernel->graph,
                          kernel->graph_node),
        // By its text, not its address: CUPTI reuses addresses once a module is unloaded.
        .name_id = spool_text(translator->spool, kernel->name),
        .grid_x = kernel->grid_x,
        .grid_y = kernel->grid_y,
        .grid_z = kernel->grid_z,
        .block_x = kernel->block_x,
        .block_y = kernel->block_y,
        .block_z = kernel->block_z,
        .cluster_x = unless_zero(kernel->cluster_x),
        .cluster_y = unless_zero(kernel->cluster_y),
        .cluster_z = unless_zero(kernel->cluster_z),
        .registers = kernel->registers,
        .static_shared_bytes = kernel->static_shared,
        .dynamic_shared_bytes = kernel->dynamic_shared,
        .shared_config_bytes = kernel->shared_executed,
        .local_bytes_per_thread = kernel->local_per_thread,
        .local_total_bytes = (int64_t)kernel->local_total,
        .launch_type = kernel->launch_type,
        .cache_config = kernel->cache_config & 0xF,
    };
    add_event(translator, RECORD_KERNEL,
              spool_shape(translator->spool, RECORD_KERNEL_SHAPE, &shape),
              span_of(kernel->start, kernel->end), kernel->correlation);
}

static struct memcpy_shape shape_of_copy(const struct cupti_copy *copy, uint32_t graph,
                                         uint64_t graph_node) {
    return (struct memcpy_shape){
        .place = place_of(copy->device, copy->context, copy->stream, graph, graph_node),
        .bytes = (int64_t)copy->bytes,
        .direction = copy->direction,
        .src_kind = copy->src_kind,
        .dst_kind = copy->dst_kind,
        .src_device = RECORD_NULL,
        .dst_device = RECORD_NULL,
        .is_async = copy->flags & CUPTI_FLAG_ASYNC,
        .copy_count = 1,
    };
}

static void translate_memcpy(struct translator *translator, const struct cupti_memcpy *record,
                             size_t bytes) {
    struct memcpy_shape shape = shape_of_copy(&record->copy, record->graph, record->graph_node);
    if (CUPTI_HAS(record, bytes, copy_count) && record->copy_count > 0)
        shape.copy_count = (int64_t)record->copy_count;
    add_event(translator, RECORD_MEMCPY,
              spool_shape(translator->spool, RECORD_MEMCPY_SHAPE, &shape),
              span_of(record->copy.start, record->copy.end), record->correlation);
}

static void translate_peer_memcpy(struct translator *translator,
                                  const struct cupti_peer_memcpy *record) {
    struct memcpy_shape shape = shape_of_copy(&record->copy, record->graph, record->graph_node);
    shape.src_device = id_or_null(record->src_device);
    shape.dst_device = id_or_null(record->dst_device);
    add_event(translator, RECORD_MEMCPY,
              spool_shape(translator->spool, RECORD_MEMCPY_SHAPE, &shape),
              span_of(record->copy.start, record->copy.end), record->correlation);
}

static void translate_memset(struct translator *translator, const struct cupti_memset *record) {
    struct memset_shape shape = {
        .place = place_of(record->device, record->context, record->stream, record->graph,
                          record->graph_node),
        .bytes = (int64_t)record->bytes,
        .value = record->value,
        .memory_kind = record->memory_kind,
        .is_async = record->flags & CUPTI_FLAG_ASYNC,
    };
    add_event(translator, RECORD_MEMSET,
              spool_shape(translator->spool, RECORD_MEMSET_SHAPE, &shape),
              span_of(record->start, record->end), record->correlation);
}

static void translate_api(struct translator *translator, const struct cupti_api *record,
                          uint32_t kind) {
    static const struct api_call INTERNAL_LAUNCH = {"(internal launch)", "(internal launch)",
                                                    false};
    enum api_layer layer = kind == CUPTI_KIND_RUNTIME ? API_LAYER_RUNTIME : API_LAYER_DRIVER;
    const struct api_call *call = kind == CUPTI_KIND_INTERNAL_LAUNCH
                                      ? &INTERNAL_LAUNCH
                                      : api_calls_find(layer, record->callback);
    if (!call)
        return;
    struct spool *spool = translator->spool;
    if (call->resets_device && record->result == 0)
        translator->last_reset_ns = (int64_t)record->end;

    struct api_shape shape = {
        .layer = layer, .thread_id = record->thread, .result = record->result};
    shape.name_id = spool_text(spool, call->name);
    shape.symbol_id = spool_text(spool, call->symbol);
    add_event(translator, RECORD_API_CALL, spool_shape(spool, RECORD_API_SHAPE, &shape),
              span_of(record->start, record->end), record->correlation);
}

static void translate_graph(struct translator *translator, const struct cupti_graph *graph) {
    struct span span = span_of(graph->start, graph->end);
    spool_add(translator->spool, RECORD_GRAPH,
              &(struct graph_record){graph->graph, span.duration_ns, span.start_ns,
                                     widen(translator, graph->correlation),
                                     id_or_null(graph->device), handle_or_null(graph->context),
                                     handle_or_null(graph->stream)});
}

static void translate_synchronization(struct translator *translator,
                                      const struct cupti_synchronization *wait) {
    struct span span = span_of(wait->start, wait->end);
    spool_add(translator->spool, RECORD_SYNCHRONIZATION,
              &(struct synchronization_record){
                  wait->type, span.duration_ns, span.start_ns, widen(translator, wait->correlation),
                  handle_or_null(wait->context), handle_or_null(wait->stream),
                  handle_or_null(wait->event)});
}

static void translate_memory(struct translator *translator, const struct cupti_memory *memory) {
    bool is_local = memory->pool_type == CUPTI_POOL_LOCAL;
    spool_add(translator->spool, RECORD_MEMORY,
              &(struct memory_record){
                  .time_ns = unless_zero(memory->time),
                  .correlation_id = widen(translator, memory->correlation),
                  .operation = memory->operation,
                  .memory_kind = memory->memory_kind,
                  .address = unless_zero(memory->address),
                  .bytes = (int64_t)memory->bytes,
                  .device = id_or_null(memory->device),
                  .context_id = handle_or_null(memory->context),
                  .stream_id = handle_or_null(memory->stream),
                  .name_id = spool_text(translator->spool, memory->name),
                  .is_async = memory->is_async != 0,
                  .pool_address = memory->pool_type ? (int64_t)memory->pool_address : RECORD_NULL,
                  .pool_bytes = is_local ? (int64_t)memory->pool_bytes : RECORD_NULL,
                  .pool_used_bytes = is_local ? (int64_t)memory->pool_used_bytes : RECORD_NULL,
              });
}

static void translate_pool(struct translator *translator, const struct cupti_pool *pool) {
    bool is_local = pool->type == CUPTI_POOL_LOCAL;
    // "Never release" is UINT64_MAX.
    int64_t threshold =
        pool->release_threshold > INT64_MAX ? INT64_MAX : (int64_t)pool->release_threshold;
    spool_add(translator->spool, RECORD_POOL,
              &(struct pool_record){
                  .time_ns = unless_zero(pool->time),
                  .correlation_id = widen(translator, pool->correlation),
                  .operation = pool->operation,
                  .kind = pool->type,
                  .address = unless_zero(pool->address),
                  .device = id_or_null(pool->device),
                  .bytes = is_local ? (int64_t)pool->bytes : RECORD_NULL,
                  .used_bytes = is_local ? (int64_t)pool->used_bytes : RECORD_NULL,
                  .release_threshold_bytes = is_local ? threshold : RECORD_NULL,
                  .keep_bytes = pool->operation == CUPTI_POOL_TRIMMED ? (int64_t)pool->keep_bytes
                                                                      : RECORD_NULL,
              });
}

static void translate_migration(struct translator *translator,
                                const struct cupti_unified_memory *move) {
    // These three counters share their numbers with the directions of copies.
    bool from_host = move->counter == CUPTI_COUNTER_HOST_TO_DEVICE;
    bool to_host = move->counter == CUPTI_COUNTER_DEVICE_TO_HOST;
    if (!from_host && !to_host && move->counter != CUPTI_COUNTER_DEVICE_TO_DEVICE)
        return;
    struct span span = span_of(move->start, move->end);
    spool_add(translator->spool, RECORD_MIGRATION,
              &(struct migration_record){move->counter, span.duration_ns, span.start_ns,
                                         (int64_t)move->address, (int64_t)move->bytes,
                                         from_host ? RECORD_NULL : move->src,
                                         to_host ? RECORD_NULL : move->dst, move->cause});
}

static void translate_overhead(struct translator *translator, const struct cupti_overhead *overhead,
                               size_t bytes) {
    if (CUPTI_HAS(overhead, bytes, data) &&
        overhead->overhead_kind == CUPTI_OVERHEAD_COMMAND_BUFFER_FULL)
        free(overhead->data);
    bool on_thread = overhead->object_kind == CUPTI_OBJECT_THREAD;
    // Each flush reports itself, which would make an idle process's spool grow for ever.
    if (on_thread && overhead->thread == translator->worker_thread)
        return;
    struct span span = span_of(overhead->start, overhead->end);
    uint32_t correlation = CUPTI_HAS(overhead, bytes, correlation) ? overhead->correlation : 0;
    spool_add(translator->spool, RECORD_OVERHEAD,
              &(struct overhead_record){overhead->overhead_kind, span.duration_ns, span.start_ns,
                                        widen(translator, correlation),
                                        on_thread ? overhead->thread : RECORD_NULL});
}

// No record says which device a reset was for, but that is the one to get a new context next.
static void note_reset(struct translator *translator, uint32_t device) {
    if (device >= COUNT_OF(translator->reset_before_context_ns) ||
        translator->reset_before_context_ns[device] == translator->last_reset_ns)
        return;
    translator->reset_before_context_ns[device] = translator->last_reset_ns;
    spool_add(translator->spool, RECORD_RESET,
              &(struct reset_record){translator->last_reset_ns, device});
}

static void translate_context(struct translator *translator, const struct cupti_context *context,
                              size_t bytes) {
    bool knows_green = CUPTI_HAS(context, bytes, is_green);
    bool knows_more = CUPTI_HAS(context, bytes, graphics_mode);
    bool is_green = knows_green && context->is_green;
    if (!is_green)
        note_reset(translator, context->device);
    spool_add_fact(
        translator->spool, RECORD_CONTEXT,
        &(struct context_record){
            .context_id = context->context,
            .device = id_or_null(context->device),
            .api = context->api,
            .null_stream_id = context->null_stream,
            .parent_context_id = is_green ? context->parent : RECORD_NULL,
            .is_green = knows_green ? is_green : RECORD_NULL,
            .multiprocessors = is_green && knows_more ? context->multiprocessors : RECORD_NULL,
            .graphics_mode = knows_more ? context->graphics_mode : RECORD_NULL,
        });
}

static void translate_stream(struct translator *translator, const struct cupti_stream *stream) {
    spool_add_fact(translator->spool, RECORD_STREAM,
                   &(struct stream_record){stream->context, stream->stream, stream->priority,
                                           stream->flag, widen(translator, stream->correlation)});
}

void translate_record(struct translator *translator, const uint32_t *record) {
    uint32_t kind = *record & ~CUPTI_KIND_INCOMPLETE;
    size_t bytes = cupti_record_bytes(kind);
    const void *fields = record;
    switch (kind) {
    case CUPTI_KIND_KERNEL:
        return translate_kernel(translator, fields);
    case CUPTI_KIND_RUNTIME:
    case CUPTI_KIND_DRIVER:
    case CUPTI_KIND_INTERNAL_LAUNCH:
        return translate_api(translator, fields, kind);
    case CUPTI_KIND_MEMCPY:
        return translate_memcpy(translator, fields, bytes);
    case CUPTI_KIND_PEER_MEMCPY:
        return translate_peer_memcpy(translator, fields);
    case CUPTI_KIND_MEMSET:
        return translate_memset(translator, fields);
    case CUPTI_KIND_GRAPH:
        return translate_graph(translator, fields);
    case CUPTI_KIND_SYNCHRONIZATION:
        return translate_synchronization(translator, fields);
    case CUPTI_KIND_MEMORY:
        return translate_memory(translator, fields);
    case CUPTI_KIND_POOL:
        return translate_pool(translator, fields);
    case CUPTI_KIND_UNIFIED_MEMORY:
        return translate_migration(translator, fields);
    case CUPTI_KIND_OVERHEAD:
        return translate_overhead(translator, fields, bytes);
    case CUPTI_KIND_DEVICE:
        return translate_device(translator->spool, fields, bytes);
    case CUPTI_KIND_CONTEXT:
        return translate_context(translator, fields, bytes);
    case CUPTI_KIND_STREAM:
        return translate_stream(translator, fields);
    default:
        return;
    }
}
