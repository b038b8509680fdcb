/* Usage: with_sqlite FILE. Every client uses one connection, which SQLite guards with a recursive
 * mutex, and an SQL function waits in the middle of each statement. */
#include <sqlite3.h>

#include "crowd.h"

static sqlite3 *database;
static int arrived, inside;
static bool released;

static void slowly(sqlite3_context *context, int count, sqlite3_value **values)
{
    CHECK(count == 1 && ++inside == 1);
    do
        usleep(100);
    while (!released);
    inside--;
    sqlite3_result_value(context, values[0]);
}

static int number_from(const char *sql, int parameter)
{
    sqlite3_stmt *statement;
    CHECK_SAYING(sqlite3_prepare_v2(database, sql, -1, &statement, NULL) == SQLITE_OK, sql);
    CHECK(sqlite3_bind_int(statement, 1, parameter) == SQLITE_OK);
    CHECK_SAYING(sqlite3_step(statement) == SQLITE_ROW, sqlite3_errmsg(database));
    int number = sqlite3_column_int(statement, 0);
    CHECK(sqlite3_finalize(statement) == SQLITE_OK);
    return number;
}

static void client(int id)
{
    arrived++;
    CHECK(number_from("INSERT INTO visits VALUES (slowly(?)) RETURNING id", id) == id);
    CHECK(number_from("SELECT slowly(count(*)) FROM visits WHERE id = ?", id) == 1);
}

static int count_waiting(void)
{
    return arrived;
}

static void release_all(void)
{
    released = true;
}

int main(int argc, char **argv)
{
    CHECK(argc == 2);
    int flags = SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE | SQLITE_OPEN_FULLMUTEX;
    CHECK(sqlite3_open_v2(argv[1], &database, flags, NULL) == SQLITE_OK);
    CHECK(sqlite3_create_function(database, "slowly", 1, SQLITE_UTF8, NULL, slowly, NULL, NULL) ==
          SQLITE_OK);
    CHECK(sqlite3_exec(database, "PRAGMA synchronous = OFF; CREATE TABLE visits (id)", NULL, NULL,
                       NULL) == SQLITE_OK);
    run_crowd();
    CHECK(number_from("SELECT count(DISTINCT id) FROM visits WHERE id < ?", CLIENTS) == CLIENTS);
    CHECK(sqlite3_close(database) == SQLITE_OK);
    return 0;
}
