/* For tests that trace a child by themselves. */
#pragma once

#include <check.h>

#include "arch/registers.h"
#include "launcher/target/space.h"

static inline struct registers registers_of_stopped(tid_t tid, struct space *space)
{
    struct registers registers;
    struct register_file file = {tid, &(struct stop_history){}, NULL, space_reader, space};
    ck_assert(registers_fetch(file, &registers));
    return registers;
}
