/* Every function has BTI and pointer authentication, so the kernel enforces both. */
#define PROBED __attribute__((noinline))

long guarded_entry(long value);
long guarded_switch(long value);

static PROBED long only_called_directly(long value)
{
    __asm__ volatile("" : "+r"(value));
    return value + 1;
}

static PROBED long signs_its_return(long value)
{
    return only_called_directly(value) * 3;
}

static PROBED long ends_in_jump(long value)
{
    return signs_its_return(only_called_directly(value));
}

static long (*volatile pointer)(long) = ends_in_jump;

PROBED long guarded_switch(long value)
{
    static void *const LABELS[] = {&&even, &&odd};
    goto *LABELS[value & 1];
even:
    return pointer(value);
odd:
    return pointer(value + 1) + 1;
}

long guarded_entry(long value)
{
    return signs_its_return(value) + 1;
}
