#include "report/output/stream.h"

void stream_flush(struct stream *stream)
{
    if (stream->buffer.count)
        (void)fwrite(stream->buffer.items, 1, stream->buffer.count, stream->out);
    stream->buffer.count = 0;
}

void stream_close(struct stream *stream)
{
    stream_flush(stream);
    array_free(&stream->buffer);
}
