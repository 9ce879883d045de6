#include "work_totals.h"

#include "busy_time.h"
#include "trace.h"

#include <stdlib.h>

// The tables are read in slices, in the order of the slices' earliest events. That lets the busy
// time be summed up as we go, however long the trace.
enum { SLICE_ROWS = 4096, TABLE_COUNT = WORK_GRAPH + 1 };

static const char *const WORK_NAMES[TABLE_COUNT] = {"kernel", "memcpy", "memset", "graph"};

struct shape_total {
    int64_t device_id;
    uint64_t count, duration_ns;
};

struct table {
    sqlite3_stmt *scan;
    int64_t shape_count;
    struct shape_total *shapes; // By id. Slot 0 takes the events whose shape was lost.
};

struct slice {
    struct table *table;
    int64_t first_row, floor_ns;
};

struct totals {
    sqlite3 *database;
    struct table tables[TABLE_COUNT];
    int64_t gpu_count;
    struct busy_time *gpus;
    struct slice *slices, *current;
    size_t slice_count, slice_capacity;
};

static void add_busy_time(struct totals *totals, int64_t device_id, sqlite3_value **span) {
    if (device_id >= 0 && device_id < totals->gpu_count &&
        sqlite3_value_type(span[1]) != SQLITE_NULL)
        busy_time_add(&totals->gpus[device_id], sqlite3_value_int64(span[0]),
                      sqlite3_value_int64(span[1]), totals->current->floor_ns);
}

// Rows reach an aggregate function faster than they reach sqlite3_step.
static void add_event(sqlite3_context *context, int count, sqlite3_value **values) {
    (void)count;
    struct totals *totals = sqlite3_user_data(context);
    const struct table *table = totals->current->table;
    int64_t id = sqlite3_value_int64(values[0]);
    struct shape_total *shape = &table->shapes[id > 0 && id <= table->shape_count ? id : 0];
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

// Prepares SQL in which %s, once or twice, stands for the name of the work.
static sqlite3_stmt *prepare_for(sqlite3 *database, const char *pattern, enum work_kind work) {
    char *sql = need(sqlite3_mprintf(pattern, WORK_NAMES[work], WORK_NAMES[work]));
    sqlite3_stmt *statement = sql_prepare(database, sql);
    sqlite3_free(sql);
    return statement;
}

static bool load_shapes(struct totals *totals, enum work_kind work) {
    struct table *table = &totals->tables[work];
    sqlite3_stmt *count = prepare_for(totals->database, "SELECT count(*) FROM %s_shapes", work);
    table->shape_count = sqlite3_step(count) == SQLITE_ROW ? sqlite3_column_int64(count, 0) : 0;
    table->shapes = need(calloc((size_t)table->shape_count + 1, sizeof *table->shapes));
    for (int64_t id = 0; id <= table->shape_count; id++)
        table->shapes[id].device_id = RECORD_NULL;
    if (!sql_finish(count))
        return false;
    sqlite3_stmt *shapes = prepare_for(
        totals->database,
        "SELECT id, device_id FROM %s_shapes LEFT JOIN gpu_ordinals USING (process_id, device)",
        work);
    while (sqlite3_step(shapes) == SQLITE_ROW) {
        int64_t id = sqlite3_column_int64(shapes, 0);
        if (id > 0 && id <= table->shape_count)
            table->shapes[id].device_id = sql_column_integer(shapes, 1);
    }
    return sql_finish(shapes);
}

static bool list_slices(struct totals *totals, enum work_kind work) {
    sqlite3_stmt *next = prepare_for(totals->database,
                                     "SELECT rowid, (SELECT min(start_ns) FROM %s_events WHERE "
                                     "rowid BETWEEN e.rowid AND e.rowid + ?2)"
                                     " FROM %s_events e WHERE rowid > ?1 + ?2 LIMIT 1",
                                     work);
    sqlite3_bind_int64(next, 1, -SLICE_ROWS);
    sqlite3_bind_int64(next, 2, SLICE_ROWS - 1);
    while (sqlite3_step(next) == SQLITE_ROW) {
        if (totals->slice_count == totals->slice_capacity) {
            totals->slice_capacity = 2 * totals->slice_capacity + 64;
            totals->slices =
                need(reallocarray(totals->slices, totals->slice_capacity, sizeof(struct slice)));
        }
        int64_t first_row = sqlite3_column_int64(next, 0);
        totals->slices[totals->slice_count++] =
            (struct slice){&totals->tables[work], first_row, sql_column_integer(next, 1)};
        sqlite3_reset(next);
        sqlite3_bind_int64(next, 1, first_row);
    }
    return sql_finish(next);
}

static bool open_table(struct totals *totals, enum work_kind work) {
    static const char EVENTS[] = "SELECT add_event(shape_id, start_ns, duration_ns) FROM %s_events"
                                 " WHERE rowid BETWEEN ?1 AND ?1 + ?2";
    static const char GRAPHS[] =
        "SELECT add_graph(device_id, start_ns, duration_ns) FROM %s_events e"
        " JOIN gpu_ordinals USING (process_id, device)"
        " WHERE e.rowid BETWEEN ?1 AND ?1 + ?2";
    totals->tables[work].scan =
        prepare_for(totals->database, work == WORK_GRAPH ? GRAPHS : EVENTS, work);
    return totals->tables[work].scan && (work == WORK_GRAPH || load_shapes(totals, work)) &&
           list_slices(totals, work);
}

static int compare_floors(const void *first, const void *second) {
    const struct slice *a = first, *b = second;
    return (a->floor_ns > b->floor_ns) - (a->floor_ns < b->floor_ns);
}

static bool scan_slices(struct totals *totals) {
    if (totals->slice_count > 0)
        qsort(totals->slices, totals->slice_count, sizeof *totals->slices, compare_floors);
    for (size_t i = 0; i < totals->slice_count; i++) {
        totals->current = &totals->slices[i];
        sqlite3_stmt *scan = totals->current->table->scan;
        sqlite3_bind_int64(scan, 1, totals->current->first_row);
        sqlite3_bind_int64(scan, 2, SLICE_ROWS - 1);
        if (!sql_step_once(scan))
            return false;
    }
    return true;
}

static bool save_shapes(struct totals *totals, enum work_kind work) {
    const struct table *table = &totals->tables[work];
    sqlite3_stmt *insert =
        prepare_for(totals->database, "INSERT INTO shape_totals VALUES (%Q, ?, ?, ?)", work);
    bool ok = insert;
    for (int64_t id = 0; ok && id <= table->shape_count; id++) {
        sqlite3_bind_int64(insert, 1, id);
        sqlite3_bind_int64(insert, 2, (int64_t)table->shapes[id].count);
        sqlite3_bind_int64(insert, 3, (int64_t)table->shapes[id].duration_ns);
        ok = table->shapes[id].count == 0 || sql_step_once(insert);
    }
    sqlite3_finalize(insert);
    return ok;
}

static bool register_aggregate(struct totals *totals, const char *name,
                               void (*step)(sqlite3_context *, int, sqlite3_value **)) {
    return sqlite3_create_function(totals->database, name, 3, SQLITE_UTF8 | SQLITE_DIRECTONLY,
                                   totals, NULL, step, return_nothing) == SQLITE_OK ||
           fail_database(totals->database);
}

bool work_totals_compute(sqlite3 *database) {
    struct totals totals = {.database = database};
    if (!sql_value(database, &totals.gpu_count, "SELECT count(*) FROM gpus"))
        return false;
    totals.gpus = need(calloc((size_t)totals.gpu_count + 1, sizeof *totals.gpus));
    bool ok = register_aggregate(&totals, "add_event", add_event) &&
              register_aggregate(&totals, "add_graph", add_graph);
    for (enum work_kind work = 0; ok && work <= WORK_GRAPH; work++)
        ok = open_table(&totals, work);
    ok = ok && scan_slices(&totals);

    for (enum work_kind work = 0; work <= WORK_GRAPH; work++) {
        ok = ok && (work == WORK_GRAPH || save_shapes(&totals, work));
        sqlite3_finalize(totals.tables[work].scan);
        free(totals.tables[work].shapes);
    }
    for (int64_t device_id = 0; device_id < totals.gpu_count; device_id++) {
        int64_t busy_ns, span_ns;
        busy_time_finish(&totals.gpus[device_id], &busy_ns, &span_ns);
        ok = ok && sql_call(database, NULL, "INSERT INTO gpu_times VALUES (?, ?, ?)", device_id,
                            busy_ns, span_ns);
    }
    free(totals.gpus);
    free(totals.slices);
    return ok;
}
