/* Rebuilds an ELF file from the segments that a loader has mapped, for when the file itself is
 * gone. What is loaded includes the code, the exported names and .eh_frame, but no section headers.
 */
#pragma once

#include "base/array.h"
#include "base/types.h"

/* Reads `size` bytes of the module, which are at `offset` in the file and `address` in memory.
 * False if they are not mapped there. */
typedef bool segment_reader(void *context, target_addr address, uint64_t offset, void *out,
                            size_t size);

/* `start` is where the file's first byte is mapped. The result is empty unless all of the module
 * could be read. The caller frees it. */
byte_array loaded_image_read(segment_reader *read, void *context, target_addr start);
