/* Timed samples as the message of timed_samples.proto, and back. */
#pragma once

#include <obstack.h>

#include "base/array.h"
#include "report/recording/records.h"

typedef ARRAY(struct timed_sample) timed_sample_list;

/* Appends to `message`, and returns the span that the samples cover. There must be some. */
struct time_span sample_lists_pack(const timed_sample_list *samples, byte_array *message);

/* Replaces `samples`, whose strings then lie in `pool`. False if the message is not valid. */
bool sample_lists_unpack(const byte_array *message, struct obstack *pool,
                         timed_sample_list *samples);
