/* Functions too small for a jump, with no padding, and ones that start with a call. */
#include "hazard.h"

void one_byte(void), next_byte(void), *call_first(void);
int three_bytes(int value), system_call_first(int number);
extern char call_first_resumes[];

int main(void)
{
    long rounds = scaled(1000);
    for (long i = 0; i < rounds; i++) {
        one_byte();
        next_byte();
        next_byte();
        CHECK(three_bytes(i) == i);
        CHECK(call_first() == call_first_resumes);
        CHECK(system_call_first(SYS_getpid) == getpid());
        leaf(i);
    }
    expect(IF_PROBED, "one_byte", rounds);
    expect(IF_PROBED, "next_byte", 2 * rounds);
    expect(IF_PROBED, "three_bytes", rounds);
    expect(IF_PROBED, "system_call_first", rounds);
    expect("main", "call_first", rounds);
    expect("call_first", "where_from", rounds);
    expect("main", "leaf", rounds);
}
