/* sqlite ROWS: fills, queries and changes a database in memory. To be linked with the
 * distribution's static library. */
#include <sqlite3.h>
#include <stdio.h>
#include <stdlib.h>

static const char schema[] =
    "CREATE TABLE customers(id INTEGER PRIMARY KEY, name TEXT, city TEXT);"
    "CREATE TABLE orders(id INTEGER PRIMARY KEY, customer INTEGER, amount REAL, note TEXT);"
    "CREATE INDEX by_customer ON orders(customer);"
    "BEGIN";

static const char customers[] =
    "WITH RECURSIVE n(i) AS (SELECT 0 UNION ALL SELECT i + 1 FROM n WHERE i < min(999, ?))"
    "  INSERT INTO customers SELECT i, printf('customer %d', i), 'city ' || (i % 37) FROM n";

static const char queries[] =
    "COMMIT;"
    "CREATE INDEX by_note ON orders(note);"
    "SELECT city, count(*), round(sum(amount)) FROM orders JOIN customers c ON c.id = customer"
    "  GROUP BY city ORDER BY 3 DESC, 1 LIMIT 3;"
    "SELECT count(DISTINCT substr(note, 1, 9)) FROM orders WHERE note LIKE '%7%a%';"
    "SELECT max(run) FROM (SELECT sum(amount) OVER (PARTITION BY customer ORDER BY id) run"
    "  FROM orders WHERE id % 4 = 0);"
    "UPDATE orders SET amount = amount * 2, note = upper(note) WHERE customer % 5 = 0;"
    "DELETE FROM orders WHERE amount < (SELECT avg(amount) / 3 FROM orders);"
    "SELECT count(*), min(note) FROM orders";

static void require(sqlite3 *db, int status, int expected)
{
    if (status != expected) {
        fprintf(stderr, "%s\n", sqlite3_errmsg(db));
        exit(1);
    }
}

static int print_row(void *context, int count, char **values, char **names)
{
    for (int i = 0; i < count; i++)
        fprintf(context, "%s=%s%c", names[i], values[i], i + 1 < count ? ' ' : '\n');
    return 0;
}

static void insert_customers(sqlite3 *db, long rows)
{
    sqlite3_stmt *insert;
    require(db, sqlite3_prepare_v2(db, customers, -1, &insert, 0), SQLITE_OK);
    sqlite3_bind_int64(insert, 1, rows);
    require(db, sqlite3_step(insert), SQLITE_DONE);
    sqlite3_finalize(insert);
}

static void insert_orders(sqlite3 *db, long rows)
{
    sqlite3_stmt *insert;
    require(db, sqlite3_prepare_v2(db, "INSERT INTO orders VALUES(NULL, ?, ?, ?)", -1, &insert, 0),
            SQLITE_OK);
    unsigned random = 1;
    for (long i = 0; i < rows; i++) {
        char note[32];
        random = random * 1664525 + 1013904223;
        sqlite3_bind_int(insert, 1, (int)(random >> 8) % 1000);
        sqlite3_bind_double(insert, 2, (random >> 16) / 4.0);
        sqlite3_bind_text(insert, 3, sqlite3_snprintf(sizeof(note), note, "order %x", random), -1,
                          SQLITE_TRANSIENT);
        require(db, sqlite3_step(insert), SQLITE_DONE);
        sqlite3_reset(insert);
    }
    sqlite3_finalize(insert);
}

/* Each statement is parsed and planned anew, as in programs that do not keep prepared ones. */
static void look_up_customers(sqlite3 *db, long count)
{
    for (long i = 0; i < count; i++) {
        char *query = sqlite3_mprintf("SELECT name, amount FROM customers c JOIN orders o"
                                      " ON o.customer = c.id WHERE o.id = %ld",
                                      i * 17);
        require(db, sqlite3_exec(db, query, NULL, NULL, NULL), SQLITE_OK);
        sqlite3_free(query);
    }
}

int main(int argc, char **argv)
{
    long rows = argc > 1 ? atol(argv[1]) : 1000;
    sqlite3 *db;
    if (sqlite3_open(":memory:", &db) != SQLITE_OK)
        return 1;
    require(db, sqlite3_exec(db, schema, NULL, NULL, NULL), SQLITE_OK);
    insert_customers(db, rows);
    insert_orders(db, rows);
    look_up_customers(db, rows / 20);
    require(db, sqlite3_exec(db, queries, print_row, stdout, NULL), SQLITE_OK);
    return sqlite3_close(db);
}
