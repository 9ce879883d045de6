// SQL and other text as people save and paste it.
#ifndef CLI_TYPED_TEXT_H
#define CLI_TYPED_TEXT_H

// Returns the text of a file, or of stdin for NULL or "-", to free; or NULL. A byte-order
// mark becomes spaces.
char *typed_text_read(const char *path);

// For SQL. Outside quotes, makes spaces of byte-order marks and no-break spaces, which SQLite would
// take for part of a name, and newlines of carriage returns, which would not end a comment.
void typed_sql_clean(char *sql);

#endif
