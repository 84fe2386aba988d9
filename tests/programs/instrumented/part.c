/* Built as an object or a library, with or without instrumentation. */
static volatile int sink;

static inline __attribute__((always_inline)) void part_inlined(void)
{
    sink++;
}

void part_called(void (*back)(void))
{
    part_inlined();
    back();
}
