// Runs three SQL scripts on an in-memory database, and sums up every row they return.
#include <bench.h>
#include <sqlite3.h>

#include "driver.h"

typedef struct {
    size_t rows;
    uint64_t sum;
} Results;

static int add_row(void *opaque, int columns, char **values, char **names) {
    (void)names;
    Results *results = opaque;
    results->rows++;
    for (int i = 0; i < columns; i++) {
        const char *value = values[i] ? values[i] : "NULL";
        results->sum = checksum(results->sum, value, strlen(value) + 1);
    }
    return SQLITE_OK;
}

static void run_script(sqlite3 *database, const char *name, Input script, Results *results) {
    if (sqlite3_exec(database, script.bytes, add_row, results, NULL) != SQLITE_OK) {
        fail("SQLite cannot run %s: %s", name, sqlite3_errmsg(database));
    }
}

int main(void) {
    Input schema = read_file("schema.sql");
    Input rows = read_workload();
    Input queries = read_file("queries.sql");
    Results results = {0, CHECKSUM_START};
    sqlite3 *database = NULL;
    if (sqlite3_open(":memory:", &database) != SQLITE_OK) {
        fail("SQLite cannot open a database: %s", sqlite3_errmsg(database));
    }

    bench_start();
    run_script(database, "schema.sql", schema, &results);
    run_script(database, "the workload", rows, &results);
    run_script(database, "queries.sql", queries, &results);
    bench_end();

    printf("%d rows changed, %zu returned, checksum %016" PRIx64 "\n",
           sqlite3_total_changes(database), results.rows, results.sum);
    sqlite3_close(database);
    free(queries.bytes);
    free(rows.bytes);
    free(schema.bytes);
    return EXIT_SUCCESS;
}
