/* server REQUESTS: eight threads answer eight clients over socket pairs, blocking between
 * requests. */
#include <pthread.h>
#include <stdio.h>
#include <sys/socket.h>
#include <unistd.h>

#include "expression.h"

enum {
    CONNECTIONS = 8
};

struct connection {
    int sockets[2];
    long requests;
    unsigned long sum;
    pthread_t server, client;
};

static void *serve(void *argument)
{
    const struct connection *connection = argument;
    char request[EXPRESSION_SIZE];
    while (read(connection->sockets[0], request, sizeof(request)) > 0) {
        unsigned long answer = calculate(request);
        if (write(connection->sockets[0], &answer, sizeof(answer)) != sizeof(answer))
            abort();
    }
    return NULL;
}

static void *ask(void *argument)
{
    struct connection *connection = argument;
    unsigned seed = 1;
    for (long i = 0; i < connection->requests; i++) {
        char request[EXPRESSION_SIZE], *end = write_expression(request, &seed, EXPRESSION_DEPTH);
        *end++ = '\0';
        unsigned long answer;
        if (write(connection->sockets[1], request, end - request) != end - request ||
            read(connection->sockets[1], &answer, sizeof(answer)) != sizeof(answer))
            abort();
        connection->sum += answer;
    }
    close(connection->sockets[1]);
    return NULL;
}

int main(int argc, char **argv)
{
    static struct connection connections[CONNECTIONS];
    for (struct connection *c = connections; c < connections + CONNECTIONS; c++) {
        c->requests = argc > 1 ? atol(argv[1]) / CONNECTIONS : 1;
        if (socketpair(AF_UNIX, SOCK_SEQPACKET, 0, c->sockets) ||
            pthread_create(&c->server, NULL, serve, c) || pthread_create(&c->client, NULL, ask, c))
            return 1;
    }
    for (struct connection *c = connections; c < connections + CONNECTIONS; c++) {
        pthread_join(c->client, NULL);
        pthread_join(c->server, NULL);
        printf("%lu\n", c->sum);
    }
}
