#include "launcher/control/service.h"

#include "base/clock.h"
#include "launcher/target/descendants.h"
#include "report/text/units.h"

/* A process can take any time to stop. After this long, the next one does not wait for it. */
#define PATIENCE_NS (200 * NS_PER_MS)

/* Children that use less CPU time than this are not worth a note. */
#define BUSY_NS (20 * NS_PER_MS)

/* 0 if the process is gone. */
static uint64_t cpu_ns_of(pid_t pid)
{
    clockid_t clock;
    struct timespec used;
    return clock_getcpuclockid(pid, &clock) == 0 && clock_gettime(clock, &used) == 0
               ? clock_ns_of(used)
               : 0;
}

static uint64_t roots_cpu_ns(const struct service *service)
{
    uint64_t ns = 0;
    array_each(root, &service->roots)
        ns += cpu_ns_of(*root);
    return ns;
}

/* False if it has been there before. */
static bool enqueue(struct service *service, pid_t pid)
{
    size_t count = service->queue.count;
    if (index_map_intern(&service->known, (struct index_key){.a = (uint64_t)pid}, count) < count)
        return false;
    array_push(&service->queue, pid);
    return true;
}

/* A child of a traced process is traced from its birth. */
static void find_descendants(struct service *service)
{
    AUTO_ARRAY number_list found = descendants_of(&service->roots);
    service->is_whole = true;
    array_each(pid, &found) {
        if (!service->takes_descendants)
            array_push(&service->left_out, (struct left_out_child){*pid, cpu_ns_of(*pid)});
        else if (!stop_is_tracee(*pid) && enqueue(service, *pid))
            service->is_whole = false;
    }
}

struct error *service_find(struct service *service, const number_list *ids, bool takes_descendants,
                           struct attach_target *first)
{
    service->takes_descendants = takes_descendants;
    array_each(id, ids) {
        struct attach_target target;
        TRY(attach_find(*id, &target));
        if (id == ids->items)
            *first = target;
        if (enqueue(service, target.pid))
            array_push(&service->roots, target.pid);
    }
    service->roots_cpu_ns = roots_cpu_ns(service);
    find_descendants(service);
    /* The root may fork before it is seized. */
    service->is_whole = !takes_descendants;
    return NULL;
}

struct error *service_start(struct service *service, struct tracer *tracer,
                            const struct attach_target *first)
{
    array_each(pid, &service->queue)
        attach_plan(tracer, *pid);
    service->next = 1;
    service->seized_ns = clock_now_ns();
    return attach_seize(tracer, first);
}

bool service_has_work(const struct service *service)
{
    return service->next < service->queue.count || (service->queue.count && !service->is_whole);
}

static void seize_or_note(struct tracer *tracer, pid_t pid)
{
    /* One that shares another's memory has been seized with it. */
    if (stop_is_tracee(pid) || !attach_is_alive(pid))
        return;
    struct attach_target target;
    struct error *error = attach_find(pid, &target);
    error = error ?: attach_seize(tracer, &target);
    if (error && attach_is_alive(pid)) {
        AUTO_FREE char *note = memory_format("A process is left out: %s.", error->message);
        recording_add_note(tracer->writer, note);
    }
    error_free(error);
}

void service_step(struct service *service, struct tracer *tracer, uint64_t now_ns)
{
    if (!service_has_work(service) ||
        (tracer->prober.has_pending_changes && now_ns < service->seized_ns + PATIENCE_NS))
        return;
    if (service->next == service->queue.count)
        find_descendants(service);
    else
        seize_or_note(tracer, service->queue.items[service->next++]);
    service->seized_ns = clock_now_ns();
}

void service_stop(struct service *service)
{
    service->next = service->queue.count;
    service->is_whole = true;
}

void service_note_busy_children(const struct service *service, struct recording_writer *writer)
{
    uint64_t children_ns = 0, own_ns = roots_cpu_ns(service);
    array_each(child, &service->left_out) {
        uint64_t now_ns = cpu_ns_of(child->pid);
        children_ns += now_ns > child->cpu_ns ? now_ns - child->cpu_ns : 0;
    }
    if (children_ns < BUSY_NS || service->roots_cpu_ns + children_ns < own_ns)
        return;
    AUTO_FREE char *note = memory_format(
        "Children that were there before the attach used %s of CPU time, and are not in this "
        "profile. --tree records them.",
        units_time(children_ns).text);
    recording_add_note(writer, note);
}

void service_free(struct service *service)
{
    array_free(&service->roots);
    array_free(&service->queue);
    array_free(&service->left_out);
    index_map_free(&service->known);
}
