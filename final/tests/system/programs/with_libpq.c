/* Usage: with_libpq CONNINFO. PostgreSQL itself counts the sleepers, and then cuts them short. */
#include <libpq-fe.h>

#include "crowd.h"

#define SLEEPERS "FROM pg_stat_activity WHERE wait_event = 'PgSleep'"
#define QUERY_CANCELED "57014"

static const char *where;
static PGconn *conductor;

static PGconn *open_connection(void)
{
    PGconn *database = PQconnectdb(where);
    CHECK_SAYING(PQstatus(database) == CONNECTION_OK, PQerrorMessage(database));
    return database;
}

static int ask_number(PGconn *database, const char *query)
{
    PGresult *result = PQexec(database, query);
    CHECK_SAYING(PQresultStatus(result) == PGRES_TUPLES_OK, PQerrorMessage(database));
    int number = atoi(PQgetvalue(result, 0, 0));
    PQclear(result);
    return number;
}

static void client(int id)
{
    PGconn *database = open_connection();
    PGresult *result = PQexec(database, "SELECT pg_sleep(3600)");
    const char *state = PQresultErrorField(result, PG_DIAG_SQLSTATE);
    CHECK_SAYING(state && strcmp(state, QUERY_CANCELED) == 0, PQerrorMessage(database));
    PQclear(result);
    char query[64];
    snprintf(query, sizeof query, "SELECT %d * 2 FROM pg_sleep(0.01)", id);
    CHECK(ask_number(database, query) == id * 2);
    PQfinish(database);
}

static int count_waiting(void)
{
    return ask_number(conductor, "SELECT count(*) " SLEEPERS);
}

static void release_all(void)
{
    CHECK(ask_number(conductor, "SELECT count(pg_cancel_backend(pid)) " SLEEPERS
                                " AND query LIKE '%(3600)'") == CLIENTS);
}

int main(int argc, char **argv)
{
    CHECK(argc == 2);
    where = argv[1];
    conductor = open_connection();
    run_crowd();
    PQfinish(conductor);
    return 0;
}
