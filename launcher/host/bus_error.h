/* Survives a large file being cut short while it is mapped here. */
#pragma once

/* From now on, a mapped page that is no longer in its file reads as zeros. */
void bus_error_read_zeros(void);
