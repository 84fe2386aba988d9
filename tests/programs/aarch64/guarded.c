/* Calls a library in which branch targets and return addresses are checked. */
#include "aarch64/timer.h"

long guarded_entry(long value);
long guarded_switch(long value);

/* The third instruction of a function is no place for an indirect branch to land. */
static void check_enforcement(void)
{
    pid_t child = fork();
    if (!child)
        _exit((int)((long (*)(long))((uintptr_t)guarded_entry + 8))(0));
    CHECK(status_of(child) == 128 + SIGILL);
}

int main(void)
{
    check_enforcement();
    start_timer(do_nothing);
    long rounds = scaled(10000), sum = 0;
    for (long i = 0; i < rounds; i++)
        sum += guarded_entry(i) + guarded_switch(i);
    printf("%ld\n", sum);
    expect("main", "guarded_entry", rounds);
    expect("main", "guarded_switch", rounds);
    expect("guarded_switch", "ends_in_jump", rounds);
    expect("guarded_entry", "signs_its_return", rounds);
    expect("ends_in_jump", "signs_its_return", rounds);
    expect("ends_in_jump", "only_called_directly", rounds);
    expect("signs_its_return", "only_called_directly", 2 * rounds);
}
