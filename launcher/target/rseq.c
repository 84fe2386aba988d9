#include "launcher/target/rseq.h"

#include <linux/ptrace.h>
#include <linux/rseq.h>
#include <sys/syscall.h>

#include "launcher/target/space.h"

/* Before Linux 5.13 a tracer cannot ask where the thread keeps its current descriptor. Libraries
 * list all of theirs in a section for that reason. */
static struct address_range listed_by_module(const struct space *space, target_addr pc)
{
    array_each(table, &space->rseq_tables)
        if (pc >= table->code.start && pc < table->code.end)
            return table->descriptors;
    return (struct address_range){0};
}

static struct address_range find_descriptors(const struct thread *thread, target_addr pc)
{
    struct space *space = thread->process->space;
    struct ptrace_rseq_configuration configuration;
    if (syscall(SYS_ptrace, (long)PTRACE_GET_RSEQ_CONFIGURATION, (long)thread->tid,
                sizeof configuration, &configuration) < 0)
        return listed_by_module(space, pc);
    target_addr current = 0;
    if (configuration.rseq_abi_pointer)
        space_read(space, configuration.rseq_abi_pointer + offsetof(struct rseq, rseq_cs), &current,
                   sizeof current);
    return (struct address_range){current, current ? current + sizeof(struct rseq_cs) : 0};
}

void rseq_abort_critical_section(struct thread *thread)
{
    target_addr pc = registers_pc(thread_registers(thread));
    struct address_range descriptors = find_descriptors(thread, pc);
    struct rseq_cs section;
    for (target_addr at = descriptors.start;
         at < descriptors.end && space_read(thread->process->space, at, &section, sizeof section);
         at += sizeof section)
        if (pc - section.start_ip < section.post_commit_offset) {
            registers_set_pc(thread_change_registers(thread), section.abort_ip);
            return;
        }
}
