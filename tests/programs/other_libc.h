/* tests/on-libc includes this in every program. It supplies what the programs use and an old glibc
 * or musl lacks. */
#pragma once

#ifndef __ASSEMBLER__
#include <dlfcn.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <ucontext.h>
#include <unistd.h>

#ifdef __GLIBC__
#define LACKS_UNTIL_GLIBC(minor) (__GLIBC_MINOR__ < (minor))
#else
#define LACKS_UNTIL_GLIBC(minor) 0
#endif

#if LACKS_UNTIL_GLIBC(25)
#define getrandom(...) syscall(SYS_getrandom, __VA_ARGS__)
#endif

/* A macro, so that the allocation is on the caller's line. */
#if LACKS_UNTIL_GLIBC(26)
#define reallocarray(block, count, size)                                                           \
    ({                                                                                             \
        size_t bytes;                                                                              \
        __builtin_mul_overflow(count, size, &bytes) ? NULL : realloc(block, bytes);                \
    })
#endif

#if LACKS_UNTIL_GLIBC(27)
#define memfd_create(...) (int)syscall(SYS_memfd_create, __VA_ARGS__)
#define copy_file_range(...) syscall(SYS_copy_file_range, __VA_ARGS__)
#define MCL_ONFAULT 4
#endif

#if LACKS_UNTIL_GLIBC(30)
#define gettid() (pid_t) syscall(SYS_gettid)
#define tgkill(...) (int)syscall(SYS_tgkill, __VA_ARGS__)
#endif

#define closefrom(first) syscall(SYS_close_range, first, ~0U, 0)

#ifndef __GLIBC__
#define _sigev_un __sev_fields
#undef sigev_notify_thread_id
#define _tid sigev_notify_thread_id
#endif

/* musl declares these and does not define them. The tests that switch with them are left out. */
#ifndef __GLIBC__
#define getcontext(...) (void)0
#define makecontext(...) (void)0
#define swapcontext(...) (abort(), 0)
#endif
#endif
