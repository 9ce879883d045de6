#include "loss_warning.h"

#include "trace.h"

bool loss_warning_print(sqlite3 *database, const char *path) {
    sqlite3_stmt *causes = sql_prepare(
        database, "SELECT group_concat(loss, ', ') FROM (SELECT cause || ifnull(' ' || sum(count), "
                  "'') AS loss FROM main.losses GROUP BY cause)");
    if (causes && sqlite3_step(causes) == SQLITE_ROW && sqlite3_column_text(causes, 0))
        say("%s is incomplete (%s); see its `losses` view", path, sqlite3_column_text(causes, 0));
    return sql_finish(causes);
}
