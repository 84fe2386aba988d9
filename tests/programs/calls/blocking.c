/* Makes each system call that can block, in a process of its own, and prints how it ended. The
 * output is the same whether or not the program is traced.
 *
 * While a call blocks, a peer thread sends it ignored signals. Then the peer either does what the
 * call waits for, or goes on until it times out, so that a timeout which starts again never ends.
 *
 * Usage: blocking plain|filtered|undumpable [CASE]...
 *        blocking uncopied COMMAND...
 * A filtered call is killed by write, sendto and recvfrom, which could stand in for it. An uncopied
 * command runs without pidfd_getfd, as in most containers. */
#include "channels.h"

#include <dirent.h>
#include <linux/aio_abi.h>
#include <linux/filter.h>
#include <linux/futex.h>
#include <linux/io_uring.h>
#include <linux/seccomp.h>
#include <mqueue.h>
#include <poll.h>
#include <stddef.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/file.h>
#include <sys/inotify.h>
#include <sys/msg.h>
#include <sys/prctl.h>
#include <sys/random.h>
#include <sys/sem.h>
#include <sys/sendfile.h>
#include <sys/signalfd.h>
#include <sys/stat.h>
#include <sys/timerfd.h>
#include <sys/uio.h>
#include <sys/un.h>

enum {
    WAIT_MS = 100,
    SIGNALS_FIRST = 8, /* So many arrive before the peer acts. */
    SIGNAL_GAP_US = 3000,
    FEW = 10,
    MANY = 1200,
    BULK = 16 << 20,
    URING_ABSOLUTE_TIMEOUT = 1 << 5,
};

/* In read-only memory, where select and ppoll cannot count them down. */
static const struct timespec limit = {.tv_nsec = WAIT_MS * 1000000L};
static const struct timeval limit_us = {.tv_usec = WAIT_MS * 1000L};

static pthread_t caller;
static _Atomic bool started, finished;
static int object = -1, source = -1; /* What else a case needs. */
static int word;
static _Atomic int signals_handled;
static sigset_t awaited;
static aio_context_t aio;
static struct epoll_event event;
static struct io_event completions[3];
static char name[64];
static char *bulk;

static void disturb(void)
{
    for (int i = 0; i < SIGNALS_FIRST && !finished; i++) {
        usleep(SIGNAL_GAP_US);
        pthread_kill(caller, SIGWINCH);
    }
    usleep(SIGNAL_GAP_US);
}

static struct timespec *after_limit(clockid_t clock)
{
    static struct timespec time;
    clock_gettime(clock, &time);
    time.tv_nsec += limit.tv_nsec;
    time.tv_sec += time.tv_nsec / 1000000000;
    time.tv_nsec %= 1000000000;
    return &time;
}

/* Preparations. */

static void nothing(void)
{
}

static void with_timeouts(void)
{
    CHECK(setsockopt(near, SOL_SOCKET, SO_RCVTIMEO, &limit_us, sizeof limit_us) == 0);
    CHECK(setsockopt(near, SOL_SOCKET, SO_SNDTIMEO, &limit_us, sizeof limit_us) == 0);
}

static void with_long_timeout(void)
{
    struct timeval time = {.tv_sec = 15};
    CHECK(setsockopt(near, SOL_SOCKET, SO_RCVTIMEO, &time, sizeof time) == 0);
}

static void make_full(void)
{
    fcntl(near, F_SETFL, O_NONBLOCK);
    while (write(near, sent, 4096) > 0)
        continue;
    fcntl(near, F_SETFL, 0);
}

static void send_few(void)
{
    CHECK(write(far, sent, FEW) == FEW);
}

/* A pipe that holds all of `sent`. */
static void source_pipe(void)
{
    int ends[2];
    CHECK(pipe(ends) == 0 && fcntl(ends[1], F_SETPIPE_SZ, SIZE) == SIZE);
    CHECK(write(ends[1], sent, SIZE) == SIZE);
    source = ends[0];
}

static void source_file(void)
{
    source = memfd_create("source", 0);
    CHECK(pwrite(source, sent, SIZE, 0) == SIZE);
}

static void low_water(void)
{
    set_option(near, SO_RCVLOWAT, 2 * FEW);
}

/* TCP has this option since Linux 6.10. */
static void peek_offset(void)
{
    setsockopt(near, SOL_SOCKET, SO_PEEK_OFF, &(int){0}, sizeof(int));
}

static void end_stream(void)
{
    CHECK(shutdown(far, SHUT_WR) == 0);
}

static void urgent_in_line(void)
{
    set_option(far, SO_OOBINLINE, 1);
}

static void zerocopy(void)
{
    set_option(near, SO_ZEROCOPY, 1);
}

static void vmin(void)
{
    terminal_with(2 * FEW, 0);
}

static void vtime(void)
{
    terminal_with(0, WAIT_MS / 100);
}

static void vmin_vtime(void)
{
    terminal_with(2 * FEW, WAIT_MS / 100);
}

static struct sockaddr_un address = {AF_UNIX};
static socklen_t address_size = sizeof address;

static void listener(void)
{
    near = socket(AF_UNIX, SOCK_STREAM, 0);
    CHECK(bind(near, (void *)&address, sizeof(sa_family_t)) == 0 && listen(near, 0) == 0);
    CHECK(getsockname(near, (void *)&address, &address_size) == 0);
}

static void call_listener(void)
{
    CHECK(connect(socket(AF_UNIX, SOCK_STREAM, 0), (void *)&address, address_size) == 0);
}

static void busy_listener(void)
{
    listener();
    call_listener();
    far = near;
    near = socket(AF_UNIX, SOCK_STREAM, 0);
}

static void poller(void)
{
    object = epoll_create1(0);
    CHECK(epoll_ctl(object, EPOLL_CTL_ADD, near, &(struct epoll_event){.events = EPOLLIN}) == 0);
}

static void remove_semaphore(void)
{
    semctl(object, 0, IPC_RMID);
}

static void semaphore(void)
{
    CHECK((object = semget(IPC_PRIVATE, 1, 0600)) >= 0);
    atexit(remove_semaphore);
}

static struct {
    long type;
    char text[4096];
} letter = {1};

static void remove_queue(void)
{
    msgctl(object, IPC_RMID, NULL);
}

static void queue(void)
{
    CHECK((object = msgget(IPC_PRIVATE, 0600)) >= 0);
    atexit(remove_queue);
}

static void fill_queue(void)
{
    while (msgsnd(object, &letter, sizeof letter.text, IPC_NOWAIT) == 0)
        continue;
}

static void posix_queue(void)
{
    snprintf(name, sizeof name, "/blocking.%d", getpid());
    object = mq_open(name, O_RDWR | O_CREAT, 0600, &(struct mq_attr){0, 1, FEW});
    mq_unlink(name);
}

static void post(void)
{
    mq_send(object, (char *)sent, FEW, 0);
}

/* Two opens of one file, the far one of which holds both kinds of lock. */
static void locked_file(void)
{
    snprintf(name, sizeof name, "lock.%d", getpid());
    far = open(name, O_RDWR | O_CREAT, 0600);
    near = open(name, O_RDWR);
    unlink(name);
    CHECK(flock(far, LOCK_EX) == 0);
    CHECK(fcntl(far, F_OFD_SETLK, &(struct flock){.l_type = F_WRLCK}) == 0);
}

static void remove_name(void)
{
    remove(name);
}

static void fifo(void)
{
    snprintf(name, sizeof name, "fifo.%d", getpid());
    CHECK(mkfifo(name, 0600) == 0);
    atexit(remove_name);
}

static void watched_fifo(void)
{
    fifo();
    near = inotify_init();
    CHECK(inotify_add_watch(near, name, IN_OPEN) >= 0);
}

/* A child that ends when something is sent to it. */
static void child(void)
{
    pipe_in();
    if ((object = fork()) == 0)
        _exit(read(near, received, 1) != 1);
}

static void counter(void)
{
    near = far = eventfd(0, 0);
}

static void signal_file(void)
{
    near = signalfd(-1, &awaited, 0);
}

/* One event that is there at once, and one that comes when the near end can be read. */
static void two_events(void)
{
    struct iocb ready = {.aio_lio_opcode = IOCB_CMD_POLL, .aio_fildes = far, .aio_buf = POLLOUT};
    struct iocb later = {.aio_lio_opcode = IOCB_CMD_POLL, .aio_fildes = near, .aio_buf = POLLIN};
    later.aio_data = 7;
    CHECK(syscall(SYS_io_submit, aio, 2, (struct iocb *[]){&ready, &later}) == 2);
}

static void aio_context(void)
{
    CHECK(syscall(SYS_io_setup, 4, &aio) == 0);
}

static struct io_uring_params ring_layout;
static char *ring;
static struct io_uring_sqe *requests;

#define RING_WORD(offset) (*(volatile unsigned *)(ring + ring_layout.offset))

/* Many containers forbid io_uring. The call then fails, traced or not. */
static void uring(void)
{
    object = syscall(SYS_io_uring_setup, 4, &ring_layout);
    int access = PROT_READ | PROT_WRITE;
    int flags = object < 0 ? MAP_SHARED | MAP_ANONYMOUS : MAP_SHARED;
    ring = mmap(NULL, 4096, access, flags, object, IORING_OFF_SQ_RING);
    requests = mmap(NULL, 4096, access, flags, object, IORING_OFF_SQES);
    CHECK(ring != MAP_FAILED && requests != MAP_FAILED);
}

static void request_poll(int fd, unsigned events)
{
    unsigned index = RING_WORD(sq_off.tail);
    requests[index] = (struct io_uring_sqe){.opcode = IORING_OP_POLL_ADD, .fd = fd};
    requests[index].poll32_events = events;
    (&RING_WORD(sq_off.array))[index] = index;
    RING_WORD(sq_off.tail) = index + 1;
}

static void device(const char *path)
{
    near = open(path, O_RDWR);
    bulk = mmap(NULL, BULK, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
}

static void random_device(void)
{
    device("/dev/urandom");
}

static void zero_device(void)
{
    device("/dev/zero");
}

static void null_device(void)
{
    device("/dev/null");
}

static void empty_file(void)
{
    near = memfd_create("empty", 0);
}

static void large_source(void)
{
    source = memfd_create("source", 0);
    CHECK(ftruncate(source, BULK) == 0);
}

/* Calls that never sleep look for signals as they go. Only a timer sends those often enough. */
static void frequent_signals(void)
{
    timer_t timer;
    struct sigevent expiry = {.sigev_notify = SIGEV_THREAD_ID, .sigev_signo = SIGWINCH};
    expiry._sigev_un._tid = gettid();
    CHECK(timer_create(CLOCK_MONOTONIC, &expiry, &timer) == 0);
    CHECK(timer_settime(timer, 0, &(struct itimerspec){{0, 1500000}, {0, 300000}}, NULL) == 0);
}

/* What peers do. */

static void feed(void)
{
    CHECK(write(far, sent, SIZE / 2) == SIZE / 2);
    disturb();
    CHECK(write(far, sent + SIZE / 2, SIZE / 2) == SIZE / 2);
}

static void send_few_twice(void)
{
    send_few();
    disturb();
    send_few();
}

static void send_many(void)
{
    CHECK(write(far, sent + FEW, MANY) == MANY);
}

union control {
    struct cmsghdr header;
    char room[CMSG_SPACE(sizeof(int))];
};

static void send_descriptor(void)
{
    union control control = {{CMSG_LEN(sizeof far), SOL_SOCKET, SCM_RIGHTS}};
    memcpy(CMSG_DATA(&control.header), &far, sizeof far);
    struct msghdr message = {NULL, 0, &(struct iovec){sent, FEW}, 1, &control, sizeof control};
    CHECK(sendmsg(far, &message, 0) == FEW);
}

static void take_some(void)
{
    CHECK(read(far, received, SIZE) > 0);
}

static void take_datagrams(void)
{
    for (int i = 0; i < SIZE / 4096; i++)
        CHECK(read(far, received + i * 4096L, SIZE) == 4096);
    CHECK(memcmp(sent, received, SIZE) == 0);
}

static void reset(void)
{
    CHECK(setsockopt(far, SOL_SOCKET, SO_LINGER, &(struct linger){1, 0}, sizeof(struct linger)) ==
          0);
    close(far);
}

static void hang_up(void)
{
    close(far);
}

static void refuse_more(void)
{
    CHECK(shutdown(near, SHUT_WR) == 0);
}

static void answer_call(void)
{
    CHECK(accept(far, NULL, NULL) >= 0);
}

static void give_semaphore(void)
{
    CHECK(semop(object, &(struct sembuf){.sem_op = 1}, 1) == 0);
}

static void send_letter(void)
{
    CHECK(msgsnd(object, &letter, FEW, 0) == 0);
}

static void take_letter(void)
{
    CHECK(msgrcv(object, received, sizeof letter.text, 0, 0) > 0);
}

static void open_fifo(void)
{
    CHECK(open(name, O_RDWR) >= 0);
}

static void count_up(void)
{
    CHECK(eventfd_write(far, 1) == 0);
}

static void send_awaited(void)
{
    pthread_kill(caller, SIGUSR2);
}

static void on_signal(int number, siginfo_t *info, void *context)
{
    signals_handled++;
}

static void send_handled(void)
{
    handle(SIGUSR1, on_signal, 0);
    while (!finished) {
        pthread_kill(caller, SIGUSR1);
        usleep(SIGNAL_GAP_US);
    }
}

static pthread_mutex_t mutex;

static void *hold_mutex(void *held)
{
    pthread_mutex_lock(&mutex);
    pthread_barrier_wait(held);
    pause();
    return NULL;
}

static void inheriting_mutex(void)
{
    static pthread_barrier_t held;
    pthread_mutexattr_t attributes;
    pthread_mutexattr_init(&attributes);
    pthread_mutexattr_setprotocol(&attributes, PTHREAD_PRIO_INHERIT);
    pthread_mutex_init(&mutex, &attributes);
    pthread_barrier_init(&held, NULL, 2);
    start_thread_at(hold_mutex, &held);
    pthread_barrier_wait(&held);
}

/* Calls that take more than one line. */

static long whole(long result)
{
    return result == SIZE && memcmp(sent, received, SIZE) != 0 ? 0 : result;
}

static long select_with(long number, const void *timeout)
{
    fd_set set;
    FD_ZERO(&set);
    FD_SET(near, &set);
    long result = syscall(number, near + 1, &set, NULL, NULL, timeout, NULL);
    return result ? result : FD_ISSET(near, &set);
}

static long ppoll_with(const void *timeout)
{
    return syscall(SYS_ppoll, &(struct pollfd){near, POLLIN}, 1, timeout, NULL, 0);
}

/* Splits the buffer into messages. Returns the bytes that all of them moved. */
static long move_messages(long number, unsigned char *buffer, size_t count, size_t size, int flags)
{
    static struct mmsghdr messages[SIZE / 4096];
    static struct iovec parts[SIZE / 4096][2];
    for (size_t i = 0; i < count; i++) {
        parts[i][0] = (struct iovec){buffer + i * size, size / 2};
        parts[i][1] = (struct iovec){buffer + i * size + size / 2, size / 2};
        messages[i].msg_hdr = (struct msghdr){.msg_iov = parts[i], .msg_iovlen = 2};
    }
    long result = syscall(number, near, messages, count, flags, NULL), bytes = 0;
    for (long i = 0; i < result; i++)
        bytes += messages[i].msg_len;
    return result < 0 ? result : bytes;
}

static long receive_with_control(void)
{
    char room[64];
    struct msghdr message = MESSAGE(received);
    message.msg_control = room;
    message.msg_controllen = sizeof room;
    return whole(recvmsg(near, &message, MSG_WAITALL));
}

/* Reads 2 * FEW bytes, in as many calls as that takes. Returns the number in the last control
 * message, or -1. */
static long last_control(long number)
{
    int value = -1;
    for (long done = 0, got; done < 2L * FEW; done += got) {
        union control control;
        struct iovec rest = {received, 2L * FEW - done};
        struct mmsghdr message = {{NULL, 0, &rest, 1, &control, sizeof control}};
        got = number == SYS_recvmsg ? recvmsg(near, &message.msg_hdr, MSG_WAITALL)
                                    : recvmmsg(near, &message, 1, MSG_WAITALL, NULL);
        CHECK(got > 0);
        got = message.msg_len ?: got;
        if (message.msg_hdr.msg_controllen)
            memcpy(&value, CMSG_DATA(&control.header), sizeof value);
    }
    return value;
}

/* The mark is in the first buffer, and the bytes end in the second. */
static long read_past_mark(void)
{
    long result = readv(near, PARTS(received), PART_COUNT);
    CHECK(result < 0 || memcmp(received, sent, result) == 0);
    return result;
}

static long peek_at_all(void)
{
    long result = recv(near, received, 2L * FEW, MSG_PEEK | MSG_WAITALL);
    CHECK(result < 0 || memcmp(received, sent, FEW) == 0);
    return result;
}

/* Both return what the call after a partial one gives. */
static long write_twice(void)
{
    return write(near, sent, SIZE) > 0 ? write(near, sent, SIZE) : 0;
}

static long receive_twice(void)
{
    return recv(near, received, SIZE, MSG_WAITALL) == FEW ? recv(near, received, SIZE, 0) : 1;
}

/* Only the call after the partial one raises SIGPIPE. Returns how many there were. */
static long count_sigpipes(int flags)
{
    handle(SIGPIPE, on_signal, 0);
    CHECK(pwritev2(near, PARTS(sent), PART_COUNT, -1, flags) > 0);
    CHECK(pwritev2(near, PARTS(sent), PART_COUNT, -1, flags) < 0 && errno == EPIPE);
    return signals_handled;
}

static long splice_from_socket(void)
{
    int ends[2];
    CHECK(pipe(ends) == 0);
    return splice(near, NULL, ends[1], NULL, FEW, 0);
}

static long get_events(long number, const struct timespec *timeout)
{
    long result = syscall(number, aio, 2, COUNT_OF(completions), completions, timeout, NULL);
    return result == 2 ? (long)completions[1].data : result;
}

/* Returns the result in the tens, and the completions that are there in the units. Before Linux
 * 6.12 it fails with a least wait or an absolute timeout. */
static long enter_ring_with(unsigned count, unsigned wanted, const struct timespec *timeout,
                            unsigned min_wait_us, unsigned flags)
{
    struct {
        uint64_t signal_mask;
        uint32_t signal_mask_size, min_wait_us;
        const struct timespec *timeout;
    } options = {0, 0, min_wait_us, timeout};
    if (count > 0)
        request_poll(near, POLLIN);
    if (count > 1)
        request_poll(far, POLLOUT);
    flags |= IORING_ENTER_GETEVENTS | IORING_ENTER_EXT_ARG;
    long result =
        syscall(SYS_io_uring_enter, object, count, wanted, flags, &options, sizeof options);
    if (object < 0 || (result < 0 && errno == EINVAL))
        nanosleep(&limit, NULL);
    return result < 0 ? result : 10 * result + RING_WORD(cq_off.tail);
}

static long enter_ring(unsigned count, unsigned wanted, const struct timespec *timeout)
{
    return enter_ring_with(count, wanted, timeout, 0, 0);
}

static void one_completion(void)
{
    enter_ring(2, 0, NULL);
}

static long wait_for_futexes(void)
{
    struct futex_waitv waiter = {.uaddr = (uintptr_t)&word, .flags = FUTEX_32};
    return syscall(SYS_futex_waitv, &waiter, 1, 0, after_limit(CLOCK_MONOTONIC), CLOCK_MONOTONIC);
}

static long read_timer(void)
{
    int timer = timerfd_create(CLOCK_MONOTONIC, 0);
    timerfd_settime(timer, 0, &(struct itimerspec){.it_value = limit}, NULL);
    return read(timer, received, SIZE);
}

static long wait_for_vfork(void)
{
    pid_t pid = vfork();
    if (pid == 0)
        _exit(read(near, received, 1) != 1);
    return status_of(pid);
}

/* These return at once, so they are made until signals have surely hit some. */
static long drain_terminal(void)
{
    for (double end = seconds() + WAIT_MS / 1000.0; seconds() < end;)
        if (tcdrain(near) < 0)
            return -1;
    return 0;
}

static long list_folder(void)
{
    int folder = open("/usr/bin", O_RDONLY);
    for (double end = seconds() + WAIT_MS / 1000.0; seconds() < end;) {
        lseek(folder, 0, SEEK_SET);
        if (syscall(SYS_getdents64, folder, received, SIZE) <= 0 ||
            syscall(SYS_getdents64, folder, received, SIZE) != 0)
            return 1;
    }
    return 0;
}

#ifdef SYS_select
#define SELECT_CALLS(X)                                                                            \
    X(select, (pipe_in), NULL, select_with(SYS_select, &(struct timeval){0, limit_us.tv_usec}))    \
    X(select_read_only, (pipe_in), NULL, select_with(SYS_select, &limit_us))
#else
#define SELECT_CALLS(X)
#endif

/* X(name, preparations, what the peer does or NULL to let it time out, the call) */
#define CASES(X)                                                                                   \
    X(read_pipe, (pipe_in), send_few, read(near, received, SIZE))                                  \
    X(read_eventfd, (counter), count_up, read(near, received, SIZE))                               \
    X(read_signalfd, (signal_file), send_awaited, read(near, received, SIZE))                      \
    X(read_inotify, (watched_fifo), open_fifo, read(near, received, SIZE))                         \
    X(read_timerfd, (nothing), NULL, read_timer())                                                 \
    X(read_timeout, (stream, with_timeouts), NULL, read(near, received, SIZE))                     \
    X(read_low_water, (stream, low_water), send_few_twice, read(near, received, SIZE))             \
    X(recv_low_water, (tcp, low_water), send_few_twice, recv(near, received, SIZE, 0))             \
    X(recvmmsg_low_water, (stream, low_water), send_few_twice,                                     \
      move_messages(SYS_recvmmsg, received, 1, 64, 0))                                             \
    X(recv_low_water_messages, (tcp, low_water), send_few_twice,                                   \
      move_messages(SYS_recvmmsg, received, 1, 64, 0))                                             \
    X(past_low_water, (stream, low_water, send_few), send_many, read_past_mark())                  \
    X(past_low_water_tcp, (tcp, low_water, send_few), send_many, read_past_mark())                 \
    X(past_vmin, (vmin, send_few), send_many, read_past_mark())                                    \
    X(read_vmin, (vmin), send_few_twice, read(near, received, SIZE))                               \
    X(read_vtime, (vtime), NULL, read(near, received, SIZE))                                       \
    X(read_vmin_vtime, (vmin_vtime, send_few), NULL, read(near, received, SIZE))                   \
    X(readv_timeout, (tcp, with_timeouts), NULL, readv(near, PARTS(received), PART_COUNT))         \
    X(preadv2_timeout, (tcp, with_timeouts), NULL,                                                 \
      preadv2(near, PARTS(received), PART_COUNT, -1, 0))                                           \
    X(recv_all, (stream), feed, whole(recv(near, received, SIZE, MSG_WAITALL)))                    \
    X(recv_all_timeout, (tcp, with_timeouts, send_few), NULL,                                      \
      recv(near, received, SIZE, MSG_WAITALL))                                                     \
    X(recv_all_reset, (tcp, send_few), reset, receive_twice())                                     \
    X(recv_all_handled, (stream, send_few), send_handled, recv(near, received, SIZE, MSG_WAITALL)) \
    X(recv_peek, (tcp), send_few_twice, recv(near, received, 2L * FEW, MSG_PEEK | MSG_WAITALL))    \
    X(recv_peek_in_time, (tcp, with_long_timeout), send_few_twice, peek_at_all())                  \
    X(recv_peek_timeout, (tcp, with_timeouts, send_few), NULL, peek_at_all())                      \
    X(recv_peek_end, (tcp, with_long_timeout, send_few), end_stream, peek_at_all())                \
    X(recv_peek_handled, (tcp, send_few), send_handled, peek_at_all())                             \
    X(recv_peek_offset, (tcp, peek_offset, send_few), send_few, peek_at_all())                     \
    X(recvmsg_all, (stream), feed, whole(recvmsg(near, &MESSAGE(received), MSG_WAITALL)))          \
    X(recvmsg_control, (tcp), feed, receive_with_control())                                        \
    X(recvmsg_descriptor, (stream, send_few), send_descriptor, last_control(SYS_recvmsg) >= 0)     \
    X(recvmmsg_descriptor, (stream, send_few), send_descriptor, last_control(SYS_recvmmsg) >= 0)   \
    X(recvmmsg, (datagrams), send_few_twice, move_messages(SYS_recvmmsg, received, 2, 64, 0))      \
    X(recvmmsg_timeout, (datagrams, with_timeouts, send_few), NULL,                                \
      move_messages(SYS_recvmmsg, received, 2, 64, 0))                                             \
    X(recvmmsg_for_one, (datagrams), send_few,                                                     \
      move_messages(SYS_recvmmsg, received, 2, 64, MSG_WAITFORONE))                                \
    X(write_pipe, (pipe_out), drain, write(near, sent, SIZE))                                      \
    X(write_terminal, (terminal), drain, write(near, sent, SIZE))                                  \
    X(write_socket, (tcp), drain, write(near, sent, SIZE))                                         \
    X(write_timeout, (stream, make_full, with_timeouts), NULL, write(near, sent, SIZE))            \
    X(write_reset, (tcp), reset, write_twice())                                                    \
    X(writev, (pipe_out), drain, writev(near, PARTS(sent), PART_COUNT))                            \
    X(writev_socket, (stream), drain, writev(near, PARTS(sent), PART_COUNT))                       \
    X(pwritev2, (pipe_out), drain, pwritev2(near, PARTS(sent), PART_COUNT, -1, 0))                 \
    X(pwritev2_flags, (stream), drain, pwritev2(near, PARTS(sent), PART_COUNT, -1, RWF_DSYNC))     \
    X(pwritev2_refused, (tcp), refuse_more, count_sigpipes(0))                                     \
    X(pwritev2_flags_refused, (tcp), refuse_more, count_sigpipes(RWF_DSYNC))                       \
    X(send, (tcp), drain, send(near, sent, SIZE, 0))                                               \
    X(send_zerocopy, (tcp, zerocopy), drain, send(near, sent, SIZE, MSG_ZEROCOPY))                 \
    X(send_urgent, (tcp, urgent_in_line), drain, send(near, sent, SIZE, MSG_OOB))                  \
    X(send_urgent_local, (stream, urgent_in_line), drain_to_mark, send(near, sent, SIZE, MSG_OOB)) \
    X(sendmsg, (stream), drain, sendmsg(near, &MESSAGE(sent), 0))                                  \
    X(sendmsg_urgent, (stream, urgent_in_line), drain_to_mark,                                     \
      sendmsg(near, &MESSAGE(sent), MSG_OOB))                                                      \
    X(sendmmsg, (datagrams), take_datagrams,                                                       \
      move_messages(SYS_sendmmsg, sent, SIZE / 4096, 4096, 0))                                     \
    X(sendmmsg_stream, (tcp), drain, move_messages(SYS_sendmmsg, sent, 2, SIZE / 2, 0))            \
    X(sendfile, (tcp, source_file), drain, sendfile(near, source, NULL, SIZE))                     \
    X(splice_to_socket, (stream, source_pipe), drain,                                              \
      splice(source, NULL, near, NULL, 2L * SIZE, 0))                                              \
    X(splice_to_pipe, (pipe_out, make_full, source_pipe), take_some,                               \
      splice(source, NULL, near, NULL, FEW, 0))                                                    \
    X(splice_timeout, (tcp, with_timeouts), NULL, splice_from_socket())                            \
    X(tee, (pipe_out, make_full, source_pipe), take_some, tee(source, near, FEW, 0))               \
    X(vmsplice, (pipe_out, make_full), take_some, vmsplice(near, PARTS(sent), 1, 0))               \
    X(accept, (listener), call_listener, accept(near, NULL, NULL) >= 0)                            \
    X(accept_timeout, (listener, with_timeouts), NULL, accept(near, NULL, NULL))                   \
    X(accept4_timeout, (listener, with_timeouts), NULL, accept4(near, NULL, NULL, SOCK_CLOEXEC))   \
    X(connect, (busy_listener), answer_call, connect(near, (void *)&address, address_size))        \
    X(connect_timeout, (busy_listener, with_timeouts), NULL,                                       \
      connect(near, (void *)&address, address_size))                                               \
    X(poll, (pipe_in), NULL, poll(&(struct pollfd){near, POLLIN}, 1, WAIT_MS))                     \
    X(ppoll, (pipe_in), NULL, ppoll_with(&(struct timespec){0, limit.tv_nsec}))                    \
    X(ppoll_read_only, (pipe_in), NULL, ppoll_with(&limit))                                        \
    SELECT_CALLS(X)                                                                                \
    X(pselect_read_only, (pipe_in), NULL, select_with(SYS_pselect6, &limit))                       \
    X(epoll_wait, (pipe_in, poller), send_few, epoll_wait(object, &event, 1, -1))                  \
    X(epoll_wait_timeout, (pipe_in, poller), NULL, epoll_wait(object, &event, 1, WAIT_MS))         \
    X(epoll_wait_handled, (pipe_in, poller), send_handled, epoll_wait(object, &event, 1, -1))      \
    X(epoll_pwait, (pipe_in, poller), NULL, epoll_pwait(object, &event, 1, WAIT_MS, &awaited))     \
    X(epoll_pwait2, (pipe_in, poller), NULL,                                                       \
      syscall(SYS_epoll_pwait2, object, &event, 1, &limit, NULL, 0))                               \
    X(nanosleep, (nothing), NULL, syscall(SYS_nanosleep, &limit, NULL))                            \
    X(clock_nanosleep, (nothing), NULL,                                                            \
      clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, after_limit(CLOCK_MONOTONIC), NULL))         \
    X(pause, (nothing), send_handled, pause())                                                     \
    X(sigsuspend, (nothing), send_handled, sigsuspend(&awaited))                                   \
    X(sigwaitinfo, (nothing), send_awaited, sigwaitinfo(&awaited, NULL))                           \
    X(sigtimedwait, (nothing), NULL, sigtimedwait(&awaited, NULL, &limit))                         \
    X(futex_wait, (nothing), NULL, syscall(SYS_futex, &word, FUTEX_WAIT, 0, &limit))               \
    X(futex_wait_bitset, (nothing), NULL,                                                          \
      syscall(SYS_futex, &word, FUTEX_WAIT_BITSET, 0, after_limit(CLOCK_MONOTONIC), NULL, -1))     \
    X(futex_wait_requeue, (nothing), NULL,                                                         \
      syscall(SYS_futex, &word, FUTEX_WAIT_REQUEUE_PI, 0, after_limit(CLOCK_MONOTONIC), &source))  \
    X(futex_lock_pi, (inheriting_mutex), NULL,                                                     \
      pthread_mutex_timedlock(&mutex, after_limit(CLOCK_REALTIME)))                                \
    X(futex_waitv, (nothing), NULL, wait_for_futexes())                                            \
    X(semop, (semaphore), give_semaphore,                                                          \
      syscall(SYS_semop, object, &(struct sembuf){.sem_op = -1}, 1))                               \
    X(semtimedop, (semaphore), NULL,                                                               \
      semtimedop(object, &(struct sembuf){.sem_op = -1}, 1, &limit))                               \
    X(msgrcv, (queue), send_letter, msgrcv(object, received, FEW, 0, 0))                           \
    X(msgsnd, (queue, fill_queue), take_letter, msgsnd(object, &letter, FEW, 0))                   \
    X(mq_timedreceive, (posix_queue), NULL,                                                        \
      mq_timedreceive(object, (char *)received, FEW, NULL, after_limit(CLOCK_REALTIME)))           \
    X(mq_timedsend, (posix_queue, post), NULL,                                                     \
      mq_timedsend(object, (char *)sent, FEW, 0, after_limit(CLOCK_REALTIME)))                     \
    X(flock, (locked_file), hang_up, flock(near, LOCK_EX))                                         \
    X(fcntl, (locked_file), hang_up, fcntl(near, F_SETLKW, &(struct flock){.l_type = F_WRLCK}))    \
    X(open, (fifo), open_fifo, open(name, O_RDONLY) >= 0)                                          \
    X(wait4, (child), send_few, status_of(object))                                                 \
    X(waitid, (child), send_few, waitid(P_PID, object, &(siginfo_t){0}, WEXITED))                  \
    X(vfork, (pipe_in), send_few, wait_for_vfork())                                                \
    X(io_getevents, (stream, aio_context, two_events), send_few,                                   \
      get_events(SYS_io_getevents, NULL))                                                          \
    X(io_getevents_none, (aio_context), NULL, get_events(SYS_io_getevents, &limit))                \
    X(io_pgetevents_some, (stream, aio_context, two_events), NULL,                                 \
      get_events(SYS_io_pgetevents, &limit))                                                       \
    X(io_pgetevents_none, (aio_context), NULL, get_events(SYS_io_pgetevents, &limit))              \
    X(io_uring_wait, (stream, uring), NULL, enter_ring(0, 1, &limit))                              \
    X(io_uring_submit, (stream, uring), send_few, enter_ring(1, 1, NULL))                          \
    X(io_uring_submit_timeout, (stream, uring), NULL, enter_ring(1, 1, &limit))                    \
    X(io_uring_two, (stream, uring), send_few, enter_ring(2, 2, NULL))                             \
    X(io_uring_two_timeout, (stream, uring), NULL, enter_ring(2, 2, &limit))                       \
    X(io_uring_two_handled, (stream, uring, one_completion), send_handled, enter_ring(0, 2, NULL)) \
    X(io_uring_two_absolute, (stream, uring), NULL,                                                \
      enter_ring_with(2, 2, after_limit(CLOCK_MONOTONIC), 0, URING_ABSOLUTE_TIMEOUT))              \
    X(io_uring_two_min_wait, (stream, uring, one_completion), NULL,                                \
      enter_ring_with(0, 2, &(struct timespec){60}, limit_us.tv_usec, 0))                          \
    X(io_uring_min_wait, (stream, uring), NULL, enter_ring_with(0, 2, NULL, limit_us.tv_usec, 0))  \
    X(tcdrain, (terminal, frequent_signals), nothing, drain_terminal())                            \
    X(getdents, (frequent_signals), nothing, list_folder())                                        \
    X(getrandom, (zero_device, frequent_signals), nothing, syscall(SYS_getrandom, bulk, BULK, 0))  \
    X(read_zero, (zero_device, frequent_signals), nothing, read(near, bulk, BULK))                 \
    X(pread_random, (random_device, frequent_signals), nothing, pread(near, bulk, BULK, 0))        \
    X(preadv_random, (random_device, frequent_signals), nothing,                                   \
      preadv(near, &(struct iovec){bulk, BULK}, 1, 0))                                             \
    X(pwrite_random, (random_device, frequent_signals), nothing, pwrite(near, bulk, BULK, 0))      \
    X(sendfile_null, (null_device, large_source, frequent_signals), nothing,                       \
      sendfile(near, source, NULL, BULK))                                                          \
    X(copy_file_range, (empty_file, large_source, frequent_signals), nothing,                      \
      copy_file_range(source, NULL, near, NULL, BULK, 0))

#define DEFINE_CALL(name, preparations, peer, call)                                                \
    static long call_##name(void)                                                                  \
    {                                                                                              \
        return call;                                                                               \
    }
CASES(DEFINE_CALL)

#define LIST(...)                                                                                  \
    {                                                                                              \
        __VA_ARGS__                                                                                \
    }
#define ROW(name, preparations, peer, call) {#name, LIST preparations, peer, call_##name},

static const struct call_case {
    const char *name;
    void (*prepare[4])(void);
    void (*peer)(void);
    long (*call)(void);
} cases[] = {CASES(ROW)};

/* The caller is the leader, whose state this file shows. */
static bool caller_is_asleep(void)
{
    char text[512] = "";
    int file = open("/proc/self/stat", O_RDONLY);
    CHECK(read(file, text, sizeof text - 1) > 0);
    close(file);
    return strstr(text, ") S ") || strstr(text, ") D ");
}

static void *be_peer(void *argument)
{
    const struct call_case *test = argument;
    while (!finished && !(started && caller_is_asleep()))
        usleep(1000);
    do
        disturb();
    while (!test->peer && !finished);
    if (test->peer)
        test->peer();
    return NULL;
}

/* For this thread, and those that it starts. */
static void forbid(long number, unsigned action)
{
    struct sock_filter code[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, number, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, action),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
    CHECK(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){COUNT_OF(code), code}) ==
          0);
}

static void run(const struct call_case *test, const char *mode, char *line, size_t size)
{
    alarm(20);
    for (size_t i = 0; i < COUNT_OF(test->prepare) && test->prepare[i]; i++)
        test->prepare[i]();
    if (strcmp(mode, "undumpable") == 0)
        prctl(PR_SET_DUMPABLE, 0);
    caller = pthread_self();
    pthread_t peer = start_thread_at(be_peer, (void *)test);
    if (strcmp(mode, "filtered") == 0) {
        forbid(SYS_sendto, SECCOMP_RET_KILL_PROCESS);
        forbid(SYS_recvfrom, SECCOMP_RET_KILL_PROCESS);
        forbid(SYS_write, SECCOMP_RET_KILL_PROCESS);
    }
    double start = seconds();
    started = true;
    long result = test->call();
    int error = result < 0 ? errno : 0;

    /* Sockets and terminals count their time in ticks. */
    bool early = !test->peer && seconds() - start < (WAIT_MS - 10) / 1000.0;
    snprintf(line, size, "%ld, errno %d%s", result, error, early ? ", early" : "");
    finished = true;
    join(peer);
}

static bool is_chosen(const char *test, char **names)
{
    bool chosen = !*names;
    for (; *names; names++)
        chosen |= strcmp(*names, test) == 0;
    return chosen;
}

int main(int argc, char **argv)
{
    CHECK(argc > 1);
    if (strcmp(argv[1], "uncopied") == 0) {
        forbid(SYS_pidfd_getfd, SECCOMP_RET_ERRNO | EPERM);
        execvp(argv[2], argv + 2);
        return 127;
    }
    fill_sent();
    sigaddset(&awaited, SIGUSR2);
    mask_signal(SIG_BLOCK, SIGUSR2);
    char(*lines)[64] = mmap(NULL, COUNT_OF(cases) * sizeof *lines, PROT_READ | PROT_WRITE,
                            MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    enum {
        AT_ONCE = 8
    };
    pid_t children[COUNT_OF(cases)] = {0};
    for (size_t i = 0; i < COUNT_OF(cases) + AT_ONCE; i++) {
        if (i < COUNT_OF(cases) && is_chosen(cases[i].name, argv + 2) &&
            (children[i] = fork()) == 0) {
            run(&cases[i], argv[1], lines[i], sizeof *lines);
            exit(0);
        }
        size_t oldest = i - AT_ONCE;
        if (i >= AT_ONCE && children[oldest]) {
            int status = status_of(children[oldest]);
            dprintf(1, "%s: %s, status %d\n", cases[oldest].name, lines[oldest], status);
        }
    }
}
