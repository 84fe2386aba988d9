#include "report/output/sink.h"

#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/sendfile.h>
#include <unistd.h>

#include "base/memory.h"

/* Larger writes make the page cache take large blocks of memory, which a virtual machine may have
 * handed back to its host. Then they are seven times slower. */
#define BUFFER_SIZE ((size_t)32 << 10)

static ssize_t write_all(void *cookie, const char *bytes, size_t size)
{
    struct sink *sink = cookie;
    for (size_t done = 0; done < size && !sink->errnum;) {
        ssize_t written = write(sink->fd, bytes + done, size - done);
        if (written >= 0) {
            done += (size_t)written;
            sink->written += (size_t)written;
        } else if (errno == EAGAIN) {
            /* Whoever shares the pipe or the terminal may have made it non-blocking. */
            (void)poll(&(struct pollfd){.fd = sink->fd, .events = POLLOUT}, 1, -1);
        } else if (errno != EINTR) {
            sink->errnum = errno;
        }
    }
    return sink->errnum ? 0 : (ssize_t)size;
}

void sink_open(struct sink *sink, int fd)
{
    *sink = (struct sink){.fd = fd, .buffer = memory_resize(NULL, BUFFER_SIZE, 1)};
    /* Only memory can be lacking, and asking for some more ends the way that any such lack does. */
    while (!(sink->stream = fopencookie(sink, "w", (cookie_io_functions_t){.write = write_all})))
        free(memory_alloc(1, BUFSIZ));
    (void)setvbuf(sink->stream, sink->buffer, _IOFBF, BUFFER_SIZE);
}

bool sink_close(struct sink *sink)
{
    (void)fclose(sink->stream);
    free(sink->buffer);
    if (close(sink->fd) != 0 && !sink->errnum)
        sink->errnum = errno;
    errno = sink->errnum;
    return !sink->errnum;
}

bool sink_copy_file(int from, int to)
{
    ssize_t size;
    for (off_t offset = 0; (size = sendfile(to, from, &offset, INT32_MAX)) > 0;)
        continue;
    return size == 0;
}
