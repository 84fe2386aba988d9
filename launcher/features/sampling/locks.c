#include "launcher/features/sampling/locks.h"

#include "launcher/features/sampling/mutex.h"
#include "launcher/target/procfs.h"

struct lock_sum {
    /* It is hashed, so it has no padding. */
    struct lock_key {
        target_addr mutex;
        const char *symbol;
        uint64_t offset;
        uint32_t waiter, holder; /* Thread records. The holder may be NO_INDEX. */
        struct stack_node *node; /* The holder's stack, or NULL. */
    } key;
    uint64_t ns;
    uint64_t owed_ns; /* Only where there is no node: time that may yet get one. */
    UT_hash_handle hh;
};

struct lock_user {
    const struct thread *thread;
    const struct probed_thread *probed;
    uint64_t id;             /* See user_id. */
    struct lock_key awaited; /* Its mutex is 0 unless the thread's place is a wait for one. */
    ARRAY(struct lock_sum *) debts; /* The sums with an `owed_ns` that name it as the holder. */
    UT_hash_handle hh, by_id;
};

struct locks {
    struct stacks *stacks;
    struct recording_writer *writer;
    struct mutex_finder finder;
    struct lock_user *users, *users_by_id;
    struct lock_sum *sums;
};

struct locks *locks_create(struct stacks *stacks, struct recording_writer *writer)
{
    struct locks *locks = NEW(struct locks);
    locks->stacks = stacks;
    locks->writer = writer;
    return locks;
}

/* Stands for the thread that is `inner_tid` to those in the process of `thread`. */
static uint64_t user_id(const struct thread *thread, tid_t inner_tid)
{
    return (uint64_t)thread->process->record << 32 | (uint32_t)inner_tid;
}

static struct lock_user *find_user(const struct locks *locks, const struct thread *thread)
{
    struct lock_user *user = NULL;
    if (locks)
        HASH_FIND_PTR(locks->users, &thread, user);
    return user;
}

static struct lock_user *find_holder(const struct locks *locks, const struct lock_user *asker,
                                     target_addr mutex)
{
    tid_t tid = mutex_holder(asker->thread->process->space, mutex);
    uint64_t id = user_id(asker->thread, tid);
    struct lock_user *holder = NULL;
    if (tid)
        HASH_FIND(by_id, locks->users_by_id, &id, sizeof id, holder);
    return holder;
}

static struct lock_sum *sum_of(struct locks *locks, const struct lock_key *key)
{
    struct lock_sum *sum;
    HASH_FIND(hh, locks->sums, key, sizeof *key, sum);
    if (!sum) {
        sum = NEW(struct lock_sum);
        sum->key = *key;
        HASH_ADD(hh, locks->sums, key, sizeof *key, sum);
    }
    return sum;
}

static void pay(struct locks *locks, struct lock_sum *debt, struct stack_node *node)
{
    struct lock_key key = debt->key;
    key.node = node;
    sum_of(locks, &key)->ns += debt->owed_ns;
    debt->owed_ns = 0;
}

static void pay_all(struct locks *locks, struct lock_user *user, struct stack_node *node)
{
    array_each(debt, &user->debts)
        pay(locks, *debt, node);
    user->debts.count = 0;
}

void locks_add_thread(struct locks *locks, const struct probed_thread *thread)
{
    if (!locks)
        return;
    AUTO_FREE char *status = procfs_read(thread->target->tid, "status", NULL);
    struct lock_user *user = NEW(struct lock_user);
    user->thread = thread->target;
    user->probed = thread;
    user->id = user_id(user->thread, procfs_inner_id(status, 0));
    HASH_ADD_PTR(locks->users, thread, user);
    HASH_ADD(by_id, locks->users_by_id, id, sizeof user->id, user);
}

void locks_remove_thread(struct locks *locks, const struct thread *thread)
{
    struct lock_user *user = find_user(locks, thread);
    if (!user)
        return;
    pay_all(locks, user, NULL);
    HASH_DEL(locks->users, user);
    HASH_DELETE(by_id, locks->users_by_id, user);
    array_free(&user->debts);
    free(user);
}

void locks_set_place(struct locks *locks, const struct thread *thread,
                     const struct sample_place *place, const unwind_frames *frames,
                     const uint64_t *arguments)
{
    struct lock_user *user = find_user(locks, thread);
    if (!user)
        return;
    const struct code_map *code = user->probed->space->code;
    user->awaited = (struct lock_key){.waiter = thread->record};
    if (!place->waits_in || strcmp(place->waits_in, "futex") != 0 ||
        !mutex_is_awaited(&locks->finder, code, frames, arguments))
        return;
    user->awaited.mutex = arguments[0];
    user->awaited.symbol = mutex_symbol(&locks->finder, code, arguments[0], &user->awaited.offset);
}

void locks_charge(struct locks *locks, const struct thread *thread,
                  const struct sample_place *place, uint64_t ns)
{
    const struct lock_user *user = place->waits_in ? find_user(locks, thread) : NULL;
    if (!user || !user->awaited.mutex || !ns)
        return;
    struct lock_key key = user->awaited;
    struct lock_user *holder = find_holder(locks, user, key.mutex);
    /* It may have woken and taken the mutex since it was found waiting. */
    if (holder == user)
        holder = NULL;
    key.holder = holder ? holder->thread->record : NO_INDEX;
    struct lock_sum *sum = sum_of(locks, &key);
    if (holder && !sum->owed_ns)
        array_push(&holder->debts, sum);
    *(holder ? &sum->owed_ns : &sum->ns) += ns;
}

void locks_check_holder(struct locks *locks, const struct thread *thread)
{
    struct lock_user *user = find_user(locks, thread);
    if (!user)
        return;
    size_t kept = 0;
    target_addr checked = 0;
    bool holds = false;
    array_each(debt, &user->debts) {
        if ((*debt)->key.mutex != checked) {
            checked = (*debt)->key.mutex;
            holds = find_holder(locks, user, checked) == user;
        }
        if (holds)
            user->debts.items[kept++] = *debt;
        else
            pay(locks, *debt, NULL);
    }
    user->debts.count = kept;
}

void locks_settle(struct locks *locks, const struct thread *thread,
                  const struct sample_place *place)
{
    struct lock_user *user = find_user(locks, thread);
    if (user)
        pay_all(locks, user, place->node);
}

void locks_settle_blocked(struct locks *locks, struct thread *thread,
                          const struct sample_place *place, uint64_t arrivals)
{
    struct lock_user *user = find_user(locks, thread);
    if (!user || !user->debts.count)
        return;
    locks_check_holder(locks, thread);
    if (arrivals && activity_cpu_use(&thread->activity).arrivals == arrivals)
        pay_all(locks, user, place->node);
}

void locks_write(struct locks *locks, bool all)
{
    if (!locks)
        return;
    struct lock_sum *sum, *next;
    HASH_ITER(hh, locks->sums, sum, next) {
        const struct lock_key *key = &sum->key;
        if (!all && key->node && key->node->is_name_pending)
            continue;
        if (sum->ns)
            recording_add_lock_wait(locks->writer,
                                    &(struct lock_wait_record){
                                        .thread = key->waiter,
                                        .address = key->mutex,
                                        .symbol = key->symbol,
                                        .offset = key->offset,
                                        .holder = key->holder,
                                        .frame = stacks_frame_record(locks->stacks, key->node),
                                        .ns = sum->ns,
                                    });
        sum->ns = 0;
        if (sum->owed_ns)
            continue;
        HASH_DEL(locks->sums, sum); // NOLINT(clang-analyzer-unix.Malloc): HASH_ITER allows this.
        free(sum);
    }
}

void locks_finish(struct locks *locks)
{
    if (!locks)
        return;
    locks_write(locks, true);
    mutex_finder_free(&locks->finder);
    free(locks);
}
