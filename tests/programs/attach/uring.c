/* Has the kernel start an io_uring worker when it reads a line. It says "ready", and then "done 1",
 * followed by "refused" where there is no io_uring. */
#include <linux/io_uring.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

static int start_worker(void)
{
    struct io_uring_params ring = {0};
    int fd = (int)syscall(SYS_io_uring_setup, 1, &ring), access = PROT_READ | PROT_WRITE;
    if (fd < 0)
        return 0;
    unsigned *queue = mmap(NULL, ring.sq_off.array, access, MAP_SHARED, fd, IORING_OFF_SQ_RING);
    struct io_uring_sqe *entry = mmap(NULL, sizeof *entry, access, MAP_SHARED, fd, IORING_OFF_SQES);
    *entry = (struct io_uring_sqe){.opcode = IORING_OP_NOP, .flags = IOSQE_ASYNC};
    queue[ring.sq_off.tail / sizeof *queue] = 1;
    return syscall(SYS_io_uring_enter, fd, 1, 1, IORING_ENTER_GETEVENTS, NULL, 0) == 1;
}

int main(void)
{
    prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
    dprintf(STDOUT_FILENO, "ready %d\n", getpid());
    getchar();
    dprintf(STDOUT_FILENO, "done 1 %s\n", start_worker() ? "" : "refused");
    return getchar();
}
