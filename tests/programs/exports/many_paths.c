/* Takes about 600,000 call paths, and only then starts its work. */
#define KEEP __attribute__((noinline))

static volatile int sink;

#define NINE(each, level, next)                                                                    \
    each(level, next, 1) each(level, next, 2) each(level, next, 3) each(level, next, 4)            \
        each(level, next, 5) each(level, next, 6) each(level, next, 7) each(level, next, 8)        \
            each(level, next, 9)
#define CALL(level, next, n) level##n();
#define DEFINE(level, next, n)                                                                     \
    KEEP static void level##n(void)                                                                \
    {                                                                                              \
        next();                                                                                    \
        sink = n;                                                                                  \
    }
#define LEVEL(level, next)                                                                         \
    NINE(DEFINE, level, next)                                                                      \
    static inline __attribute__((always_inline)) void level(void)                                  \
    {                                                                                              \
        NINE(CALL, level, next)                                                                    \
    }

static inline void nothing(void)
{
}

LEVEL(f, nothing)
LEVEL(e, f)
LEVEL(d, e)
LEVEL(c, d)
LEVEL(b, c)
LEVEL(a, b)

KEEP static void step(void)
{
    sink = 0;
}

KEEP static void work(void)
{
    for (int i = 0; i < 100000; i++)
        step();
    sink++;
}

int main(void)
{
    a();
    work();
    return 0;
}
