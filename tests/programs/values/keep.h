/* Keeps the optimizer from changing a function, or from dropping what it is passed. */
#pragma once

#ifdef __clang__
#define KEEP __attribute__((noinline))
#else
#define KEEP __attribute__((noipa))
#endif

#define USE(value) __asm__ volatile("" : : "g"(value) : "memory")
