/* Large blocking transfers come out whole and in order under timer stops and ignored signals. */
#include "hazard.h"

#include <fcntl.h>
#include <netinet/in.h>
#include <sys/random.h>
#include <sys/sendfile.h>
#include <sys/socket.h>
#include <sys/uio.h>
#include <termios.h>

enum {
    SIZE = 4 << 20,
    TERMINAL_SIZE = 1 << 18
};
enum channel {
    PIPE,
    UNIX_STREAM,
    TCP,
    TERMINAL
};
enum sender {
    WRITE,
    WRITEV,
    SEND,
    SENDMSG,
    SENDFILE
};
enum receiver {
    READ,
    RECV_ALL,
    RECVMSG_ALL
};

static const struct transfer {
    enum channel channel;
    enum sender sender;
    enum receiver receiver;
} transfers[] = {
    {PIPE, WRITE, READ},           {PIPE, WRITEV, READ},
    {TERMINAL, WRITE, READ},       {UNIX_STREAM, WRITE, RECV_ALL},
    {UNIX_STREAM, SENDFILE, READ}, {UNIX_STREAM, SENDMSG, RECVMSG_ALL},
    {TCP, SEND, RECV_ALL},         {TCP, WRITEV, RECVMSG_ALL},
};

static unsigned char sent[SIZE], received[SIZE];
static int ends[2], file;
static ssize_t size;

static void open_channel(enum channel channel)
{
    size = channel == TERMINAL ? TERMINAL_SIZE : SIZE;
    if (channel == PIPE) {
        CHECK(pipe(ends) == 0);
    } else if (channel == UNIX_STREAM) {
        CHECK(socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0);
    } else if (channel == TCP) {
        struct sockaddr_in address = {AF_INET, 0, {htonl(INADDR_LOOPBACK)}};
        socklen_t length = sizeof(address);
        int listener = socket(AF_INET, SOCK_STREAM, 0);
        CHECK(bind(listener, (void *)&address, length) == 0 && listen(listener, 1) == 0);
        CHECK(getsockname(listener, (void *)&address, &length) == 0);
        ends[1] = socket(AF_INET, SOCK_STREAM, 0);
        CHECK(connect(ends[1], (void *)&address, length) == 0);
        ends[0] = accept(listener, NULL, NULL);
    } else {
        struct termios raw = {0};
        ends[0] = posix_openpt(O_RDWR | O_NOCTTY);
        CHECK(unlockpt(ends[0]) == 0);
        ends[1] = open(ptsname(ends[0]), O_RDWR | O_NOCTTY);
        CHECK(tcgetattr(ends[1], &raw) == 0);
        cfmakeraw(&raw);
        CHECK(tcsetattr(ends[1], TCSANOW, &raw) == 0);
    }
}

#define THREE_PARTS(buffer)                                                                        \
    {                                                                                              \
        {buffer, 1000}, {buffer + 1000, size / 2}, {buffer + 1000 + size / 2, size / 2 - 1000},    \
    }

static void keep_signalling(timer_t *timer)
{
    struct sigevent event = {.sigev_notify = SIGEV_THREAD_ID, .sigev_signo = SIGWINCH};
    event._sigev_un._tid = gettid();
    CHECK(timer_create(CLOCK_MONOTONIC, &event, timer) == 0);
    CHECK(timer_settime(*timer, 0, &(struct itimerspec){{0, 700000}, {0, 700000}}, NULL) == 0);
}

PROBED void *receive(void *argument)
{
    const struct transfer *transfer = argument;
    struct iovec parts[] = THREE_PARTS(received);
    struct msghdr message = {.msg_iov = parts, .msg_iovlen = COUNT_OF(parts)};
    timer_t timer;
    keep_signalling(&timer);
    usleep(2000);
    if (transfer->receiver == RECV_ALL)
        CHECK(recv(ends[0], received, size, MSG_WAITALL) == size);
    if (transfer->receiver == RECVMSG_ALL)
        CHECK(recvmsg(ends[0], &message, MSG_WAITALL) == size);
    for (ssize_t done = 0, got; transfer->receiver == READ && done < size; done += got)
        CHECK((got = read(ends[0], received + done, size - done)) > 0);
    CHECK(parts[1].iov_base == received + 1000 && message.msg_iov == parts);
    timer_delete(timer);
    return NULL;
}

PROBED ssize_t transmit(enum sender sender)
{
    struct iovec parts[] = THREE_PARTS(sent);
    struct msghdr message = {.msg_iov = parts, .msg_iovlen = COUNT_OF(parts)};
    off_t offset = 0;
    switch (sender) {
    case WRITE:
        return write(ends[1], sent, size);
    case WRITEV:
        return writev(ends[1], parts, COUNT_OF(parts));
    case SEND:
        return send(ends[1], sent, size, 0);
    case SENDMSG:
        return sendmsg(ends[1], &message, 0);
    default:
        return sendfile(ends[1], file, &offset, size);
    }
}

int main(void)
{
    timer_t timer;
    keep_signalling(&timer);
    CHECK(getrandom(sent, SIZE, 0) == SIZE);
    CHECK(read(open("/dev/urandom", O_RDONLY), sent, SIZE) == SIZE);
    CHECK(read(open("/dev/zero", O_RDONLY), received, SIZE) == SIZE);
    file = memfd_create("sent", 0);
    CHECK(write(file, sent, SIZE) == SIZE);
    for (size_t i = 0; i < COUNT_OF(transfers); i++) {
        memset(received, 0, SIZE);
        open_channel(transfers[i].channel);
        pthread_t receiver = start_thread_at(receive, (void *)&transfers[i]);
        ssize_t result = transmit(transfers[i].sender);
        printf("transfer %zu: %zd\n", i, result);
        fflush(stdout);
        CHECK(result == size);
        join(receiver);
        CHECK(memcmp(sent, received, size) == 0);
    }

    /* What is short without any stop stays short, and raises no signal of its own. */
    open_channel(PIPE);
    fcntl(ends[1], F_SETFL, O_NONBLOCK);
    for (double end = seconds() + 0.03; seconds() < end;) {
        ssize_t capacity = fcntl(ends[1], F_GETPIPE_SZ);
        CHECK(write(ends[1], sent, SIZE) == capacity);
        CHECK(read(ends[0], received, SIZE) == capacity);
    }
    expect("main", "transmit", COUNT_OF(transfers));
    expect(VIA_LIBC(NOBODY), "receive", COUNT_OF(transfers));
}
