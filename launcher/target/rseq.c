#include "launcher/target/rseq.h"

#include <linux/ptrace.h>
#include <linux/rseq.h>
#include <sys/syscall.h>

#include "launcher/target/space.h"

/* A run of struct rseq_cs in the target. */
struct descriptors {
    target_addr start, end;
};

/* Before Linux 5.13 a tracer cannot ask where the thread keeps its current descriptor. Libraries
 * list all of theirs in a section for that reason. */
static struct descriptors listed_by_module(const struct space *space, target_addr pc)
{
    const struct mapping *mapping = space_mapping_at(space, pc);
    const struct image_section *section =
        mapping && mapping->module ? image_section(mapping->module->image, "__rseq_cs") : NULL;
    if (!section)
        return (struct descriptors){0};
    target_addr start = section->address + mapping->bias;
    return (struct descriptors){start, start + section->size};
}

static struct descriptors find_descriptors(const struct thread *thread, target_addr pc)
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
    return (struct descriptors){current, current ? current + sizeof(struct rseq_cs) : 0};
}

void rseq_abort_critical_section(struct thread *thread)
{
    target_addr pc = registers_pc(thread_registers(thread));
    struct descriptors descriptors = find_descriptors(thread, pc);
    struct rseq_cs section;
    for (target_addr at = descriptors.start;
         at < descriptors.end && space_read(thread->process->space, at, &section, sizeof section);
         at += sizeof section)
        if (pc - section.start_ip < section.post_commit_offset) {
            registers_set_pc(thread_change_registers(thread), section.abort_ip);
            return;
        }
}
