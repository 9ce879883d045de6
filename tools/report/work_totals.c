#include "work_totals.h"

#include "busy_time.h"
#include "trace.h"

#include <stdlib.h>

struct shape_total {
    int64_t device_id;
    uint64_t count, duration_ns;
};

struct totals {
    sqlite3 *database;
    int64_t gpu_count, shape_count;
    struct busy_time *gpus;
    struct shape_total *shapes; // By id. Slot 0 takes the events whose shape was lost.
};

static void add_busy_time(struct totals *totals, int64_t device_id, sqlite3_value **span) {
    if (device_id >= 0 && device_id < totals->gpu_count &&
        sqlite3_value_type(span[1]) != SQLITE_NULL)
        busy_time_add(&totals->gpus[device_id], sqlite3_value_int64(span[0]),
                      sqlite3_value_int64(span[1]));
}

// Rows reach an aggregate function faster than they reach sqlite3_step.
static void add_event(sqlite3_context *context, int count, sqlite3_value **values) {
    (void)count;
    struct totals *totals = sqlite3_user_data(context);
    int64_t id = sqlite3_value_int64(values[0]);
    struct shape_total *shape = &totals->shapes[id > 0 && id <= totals->shape_count ? id : 0];
    shape->count++;
    shape->duration_ns += (uint64_t)sqlite3_value_int64(values[2]);
    add_busy_time(totals, shape->device_id, values + 1);
}

static void add_graph(sqlite3_context *context, int count, sqlite3_value **values) {
    (void)count;
    add_busy_time(sqlite3_user_data(context), sqlite3_value_int64(values[0]), values + 1);
}

static void return_nothing(sqlite3_context *context) {
    (void)context;
}

// Prepares SQL in which each %s stands for "kernel", "memcpy" or "memset".
static sqlite3_stmt *prepare_for(sqlite3 *database, const char *pattern, const char *work) {
    char *sql = need(sqlite3_mprintf(pattern, work));
    sqlite3_stmt *statement = sql_prepare(database, sql);
    sqlite3_free(sql);
    return statement;
}

static bool load_shapes(struct totals *totals, const char *work) {
    sqlite3_stmt *count = prepare_for(totals->database, "SELECT count(*) FROM %s_shapes", work);
    totals->shape_count = sqlite3_step(count) == SQLITE_ROW ? sqlite3_column_int64(count, 0) : 0;
    free(totals->shapes);
    totals->shapes = need(calloc((size_t)totals->shape_count + 1, sizeof *totals->shapes));
    for (int64_t id = 0; id <= totals->shape_count; id++)
        totals->shapes[id].device_id = RECORD_NULL;
    if (!sql_finish(count))
        return false;
    sqlite3_stmt *shapes = prepare_for(
        totals->database,
        "SELECT id, device_id FROM %s_shapes LEFT JOIN gpu_ordinals USING (process_id, device)",
        work);
    while (sqlite3_step(shapes) == SQLITE_ROW) {
        int64_t id = sqlite3_column_int64(shapes, 0);
        if (id > 0 && id <= totals->shape_count)
            totals->shapes[id].device_id = sql_column_integer(shapes, 1);
    }
    return sql_finish(shapes);
}

static bool scan_events(struct totals *totals, const char *work) {
    sqlite3_stmt *scan = prepare_for(
        totals->database, "SELECT add_event(shape_id, start_ns, duration_ns) FROM %s_events", work);
    sqlite3_step(scan);
    return sql_finish(scan);
}

static bool save_shapes(struct totals *totals, const char *work) {
    sqlite3_stmt *insert =
        prepare_for(totals->database, "INSERT INTO shape_totals VALUES (%Q, ?, ?, ?)", work);
    for (int64_t id = 0; insert && id <= totals->shape_count; id++) {
        const struct shape_total *shape = &totals->shapes[id];
        if (shape->count == 0)
            continue;
        sqlite3_bind_int64(insert, 1, id);
        sqlite3_bind_int64(insert, 2, (int64_t)shape->count);
        sqlite3_bind_int64(insert, 3, (int64_t)shape->duration_ns);
        if (sqlite3_step(insert) != SQLITE_DONE)
            break;
        sqlite3_reset(insert);
    }
    return sql_finish(insert);
}

static bool register_aggregate(struct totals *totals, const char *name,
                               void (*step)(sqlite3_context *, int, sqlite3_value **)) {
    return sqlite3_create_function(totals->database, name, 3, SQLITE_UTF8 | SQLITE_DIRECTONLY,
                                   totals, NULL, step, step ? return_nothing : NULL) == SQLITE_OK ||
           fail_database(totals->database);
}

bool work_totals_compute(sqlite3 *database) {
    static const char *const WORK[] = {"kernel", "memcpy", "memset"};
    struct totals totals = {.database = database};
    if (!sql_value(database, &totals.gpu_count, "SELECT count(*) FROM gpus"))
        return false;
    totals.gpus = need(calloc((size_t)totals.gpu_count + 1, sizeof *totals.gpus));
    bool ok = register_aggregate(&totals, "add_event", add_event) &&
              register_aggregate(&totals, "add_graph", add_graph) &&
              sql_run(database, "SELECT add_graph(device_id, start_ns, duration_ns)"
                                " FROM graph_events JOIN gpu_ordinals USING (process_id, device)");
    for (size_t i = 0; ok && i < COUNT_OF(WORK); i++)
        ok = load_shapes(&totals, WORK[i]) && scan_events(&totals, WORK[i]) &&
             save_shapes(&totals, WORK[i]);

    for (int64_t device_id = 0; device_id < totals.gpu_count; device_id++) {
        int64_t busy_ns, span_ns;
        busy_time_finish(&totals.gpus[device_id], &busy_ns, &span_ns);
        ok = ok && sql_call(database, NULL, "INSERT INTO gpu_times VALUES (?, ?, ?)", device_id,
                            busy_ns, span_ns);
    }
    free(totals.gpus);
    free(totals.shapes);
    return ok && register_aggregate(&totals, "add_event", NULL) &&
           register_aggregate(&totals, "add_graph", NULL);
}
