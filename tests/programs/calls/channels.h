/* The things that calls block on, and what a peer does at their other end. Each case runs in a
 * process of its own, so these are all global. */
#pragma once

#include "hazards/hazard.h"

#include <fcntl.h>
#include <netinet/in.h>
#include <poll.h>
#include <sys/socket.h>
#include <termios.h>

enum {
    SIZE = 1 << 20
};

static unsigned char sent[SIZE], received[SIZE];
static int near = -1, far = -1; /* The call's end, and the peer's. */

static inline void fill_sent(void)
{
    for (size_t i = 0; i < SIZE; i++)
        sent[i] = (unsigned char)(i * 2654435761U >> 13);
}

static inline void set_option(int fd, int name, int value)
{
    CHECK(setsockopt(fd, SOL_SOCKET, name, &value, sizeof value) == 0);
}

static inline void pipe_in(void)
{
    int ends[2];
    CHECK(pipe(ends) == 0);
    near = ends[0], far = ends[1];
}

static inline void pipe_out(void)
{
    int ends[2];
    CHECK(pipe(ends) == 0);
    near = ends[1], far = ends[0];
}

static inline void socket_pair(int type)
{
    int ends[2];
    CHECK(socketpair(AF_UNIX, type, 0, ends) == 0);
    near = ends[0], far = ends[1];
    set_option(near, SO_SNDBUF, 1 << 15);
}

static inline void stream(void)
{
    socket_pair(SOCK_STREAM);
}

static inline void datagrams(void)
{
    socket_pair(SOCK_DGRAM);
}

static inline void tcp(void)
{
    struct sockaddr_in address = {AF_INET, 0, {htonl(INADDR_LOOPBACK)}};
    socklen_t length = sizeof address;
    int listener = socket(AF_INET, SOCK_STREAM, 0);
    set_option(listener, SO_RCVBUF, 1 << 17);
    CHECK(bind(listener, (void *)&address, length) == 0 && listen(listener, 1) == 0);
    CHECK(getsockname(listener, (void *)&address, &length) == 0);
    near = socket(AF_INET, SOCK_STREAM, 0);
    set_option(near, SO_SNDBUF, 1 << 16);
    CHECK(connect(near, (void *)&address, length) == 0);
    far = accept(listener, NULL, NULL);
}

static inline void terminal_with(cc_t least, cc_t tenths)
{
    struct termios raw = {0};
    far = posix_openpt(O_RDWR | O_NOCTTY);
    CHECK(unlockpt(far) == 0);
    near = open(ptsname(far), O_RDWR | O_NOCTTY);
    cfmakeraw(&raw);
    raw.c_cc[VMIN] = least;
    raw.c_cc[VTIME] = tenths;
    CHECK(tcsetattr(near, TCSANOW, &raw) == 0);
}

static inline void terminal(void)
{
    terminal_with(1, 0);
}

/* Reads all of `sent` at the far end. */
static inline void drain(void)
{
    for (ssize_t done = 0, got; done < SIZE; done += got)
        CHECK((got = read(far, received + done, SIZE - done)) > 0);
    CHECK(memcmp(sent, received, SIZE) == 0);
}

/* The same where the last byte, and no other, is urgent. It must come in line. */
static inline void drain_to_mark(void)
{
    for (ssize_t done = 0, got; done < SIZE - 1; done += got) {
        CHECK(poll(&(struct pollfd){far, POLLIN}, 1, -1) == 1 && sockatmark(far) == 0);
        CHECK((got = read(far, received + done, SIZE - 1 - done)) > 0);
    }
    CHECK(poll(&(struct pollfd){far, POLLIN}, 1, -1) == 1 && sockatmark(far) == 1);
    CHECK(read(far, received + SIZE - 1, 1) == 1 && memcmp(sent, received, SIZE) == 0);
}

/* Parts of uneven sizes, two of them empty. */
#define PARTS(buffer)                                                                              \
    ((struct iovec[]){{buffer, 1000},                                                              \
                      {(buffer) + 1000, SIZE / 2},                                                 \
                      {buffer, 0},                                                                 \
                      {(buffer) + 1000 + SIZE / 2, SIZE / 2 - 1000},                               \
                      {buffer, 0}})
#define PART_COUNT 5
#define MESSAGE(buffer) ((struct msghdr){.msg_iov = PARTS(buffer), .msg_iovlen = PART_COUNT})
