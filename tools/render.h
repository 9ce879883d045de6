// Prints the rows of a statement as a table, CSV or JSON.
#ifndef TOOLS_RENDER_H
#define TOOLS_RENDER_H

#include <sqlite3.h>
#include <stdbool.h>
#include <stdio.h>

#define FORMAT_WORDS "table|csv|json"
enum format { FORMAT_TABLE, FORMAT_CSV, FORMAT_JSON };

// Steps the statement to its end, in bounded memory. The caller finalizes it, and so learns of any
// error; after one, the output is left visibly unfinished.
void render_rows(sqlite3_stmt *statement, enum format format, FILE *out);

// For the renderers, one file each.
void render_table(sqlite3_stmt *statement, FILE *out);
void render_csv(sqlite3_stmt *statement, FILE *out);
void render_json(sqlite3_stmt *statement, FILE *out);

// A value as UTF-8 text: a real with as many digits as read back the same, a blob in hexadecimal
// and NULL as empty.
struct value {
    int type;
    const char *text; // Until the statement's next step.
    char *to_free;    // Mostly NULL.
};

struct value render_value(sqlite3_stmt *statement, int column, bool for_terminal);

#endif
