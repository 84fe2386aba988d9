/* The names of system calls. */
#pragma once

/* Such as "epoll_wait". Equal names are the same pointer. */
const char *syscall_name(long number);
