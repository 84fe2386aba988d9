#include "report/profile/crashes.h"

#include <inttypes.h>
#include <signal.h>
#include <stdio.h>

#include "base/index_map.h"

/* A fault's handler may raise a signal that another thread receives. */
static int blame(const struct crash_record *crash)
{
    return 2 * (crash->fault_signal != 0) + crash->received;
}

crash_list crashes_causes(const struct profile *profile)
{
    crash_list causes = {0};
    CLEANUP(index_map_free) struct index_map by_process = {0};
    array_each(crash, &profile->crashes) {
        uint32_t process = crash_process(profile, crash);
        if (!profile->processes.items[process].selected)
            continue;
        uint32_t index =
            index_map_intern(&by_process, (struct index_key){.a = process}, causes.count);
        if (index == causes.count)
            array_push(&causes, crash);
        else if (blame(crash) > blame(causes.items[index]))
            causes.items[index] = crash;
    }
    return causes;
}

const struct crash_record *crashes_of_program(const struct profile *profile)
{
    AUTO_ARRAY crash_list causes = crashes_causes(profile);
    array_each(cause, &causes)
        if (profile->run.has_exit_status && (*cause)->signal == profile->run.signal &&
            profile->processes.items[crash_process(profile, *cause)].pid == profile->run.pid)
            return *cause;
    return NULL;
}

bool crash_is_abnormal(const struct crash_record *crash)
{
    static const int signals[] = {SIGABRT, SIGBUS, SIGFPE,  SIGILL,  SIGQUIT,
                                  SIGSEGV, SIGSYS, SIGTRAP, SIGXCPU, SIGXFSZ};
    for (size_t i = 0; i < COUNT_OF(signals); i++)
        if (crash->signal == signals[i])
            return true;
    return crash->fault_signal != 0;
}

bool crash_has_address(const struct crash_record *crash)
{
    return crash->fault_signal && crash->fault_code != SI_KERNEL;
}

char *crash_describe(const struct crash_record *crash)
{
    AUTO_FREE char *handler =
        crash->fault_signal && crash->fault_signal != crash->signal
            ? memory_format(", in the handler of a %s", signal_name(crash->fault_signal).text)
            : NULL;
    AUTO_FREE char *address = crash_has_address(crash)
                                  ? memory_format(" at address 0x%" PRIx64, crash->fault_address)
                                  : NULL;
    return memory_format("%s%s%s", signal_name(crash->signal).text, handler ?: "", address ?: "");
}

static const char *reason_of_fault(const struct crash_record *crash)
{
    static const struct {
        int signal, code;
        const char *reason;
    } reasons[] = {
        {SIGSEGV, SEGV_MAPERR, "nothing is mapped there"},
        {SIGSEGV, SEGV_ACCERR, "the page does not allow that access"},
        {SIGSEGV, SI_KERNEL, "a misaligned or impossible address, or a privileged instruction"},
        {SIGBUS, BUS_ADRALN, "misaligned address"},
        {SIGBUS, BUS_ADRERR, "the mapped file has no such page"},
        {SIGFPE, FPE_INTDIV, "integer division by zero, or one that overflows"},
    };
    for (size_t i = 0; i < COUNT_OF(reasons); i++)
        if (reasons[i].signal == crash->fault_signal && reasons[i].code == crash->fault_code)
            return reasons[i].reason;
    return NULL;
}

/* The functions of the C and C++ libraries that lead to abort. */
static const char *reason_of_abort(const struct profile_function *function)
{
    static const struct {
        const char *name, *reason;
    } reasons[] = {
        {"__cxa_throw", "uncaught exception"},
        {"__cxa_rethrow", "uncaught exception"},
        {"__gxx_personality_v0", "uncaught exception"},
        {"__clang_call_terminate", "uncaught exception"},
        {"_ZSt17rethrow_exception*", "uncaught exception"},
        {"__assert_fail", "failed assertion"},
        {"__stack_chk_fail", "a buffer on the stack was overrun"},
        {"__chk_fail", "a buffer was overrun"},
    };
    for (size_t i = 0; i < COUNT_OF(reasons); i++)
        if (profile_function_matches(function, reasons[i].name))
            return reasons[i].reason;
    return NULL;
}

const char *crash_reason(const struct profile *profile, const struct crash_record *crash)
{
    if (crash->fault_signal)
        return crash->stack_overflow ? "stack overflow" : reason_of_fault(crash);
    const char *reason = NULL;
    for (uint32_t at = crash->frame; at != NO_INDEX && crash->signal == SIGABRT && !reason;
         at = profile->frames.items[at].parent)
        reason = reason_of_abort(&profile->functions.items[profile->frames.items[at].function]);
    return reason;
}

struct figure signal_name(int signal)
{
    struct figure name;
    const char *short_name = sigabbrev_np(signal);
    if (short_name)
        (void)snprintf(name.text, sizeof name.text, "SIG%s", short_name);
    else
        (void)snprintf(name.text, sizeof name.text, "SIG%d", signal);
    return name;
}
