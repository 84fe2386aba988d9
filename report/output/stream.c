#include "report/output/stream.h"

#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/memory.h"

/* Larger writes make the page cache take large blocks of memory, which a virtual machine may have
 * handed back to its host. Then they are seven times slower. */
#define BUFFER_SIZE ((size_t)32 << 10)

static ssize_t write_all(void *cookie, const char *bytes, size_t size)
{
    struct output_stream *stream = cookie;
    for (size_t done = 0; done < size && !stream->errnum;) {
        ssize_t written = write(stream->fd, bytes + done, size - done);
        if (written >= 0) {
            done += (size_t)written;
            stream->written += (size_t)written;
        } else if (errno == EAGAIN) {
            /* Whoever shares the pipe or the terminal may have made it non-blocking. */
            (void)poll(&(struct pollfd){.fd = stream->fd, .events = POLLOUT}, 1, -1);
        } else if (errno != EINTR) {
            stream->errnum = errno;
        }
    }
    return stream->errnum ? 0 : (ssize_t)size;
}

void output_stream_open(struct output_stream *stream, int fd)
{
    *stream = (struct output_stream){.fd = fd, .buffer = memory_resize(NULL, BUFFER_SIZE, 1)};
    /* Only memory can be lacking, and asking for some more ends the way that any such lack does. */
    while (!(stream->file = fopencookie(stream, "w", (cookie_io_functions_t){.write = write_all})))
        free(memory_alloc(1, BUFSIZ));
    (void)setvbuf(stream->file, stream->buffer, _IOFBF, BUFFER_SIZE);
}

bool output_stream_close(struct output_stream *stream)
{
    (void)fclose(stream->file);
    free(stream->buffer);
    if (close(stream->fd) != 0 && !stream->errnum)
        stream->errnum = errno;
    errno = stream->errnum;
    return !stream->errnum;
}

void line_buffer_flush(struct line_buffer *buffer)
{
    if (buffer->text.count)
        (void)fwrite(buffer->text.items, 1, buffer->text.count, buffer->out);
    buffer->text.count = 0;
}

void line_buffer_close(struct line_buffer *buffer)
{
    line_buffer_flush(buffer);
    array_free(&buffer->text);
}
