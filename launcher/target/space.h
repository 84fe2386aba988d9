/* An address space: its memory, and the code that is mapped in it. Threads share one, and so do a
 * vfork child and its parent. */
#pragma once

#include "arch/stub.h"
#include "launcher/modules/module.h"
#include "launcher/target/contexts.h"
#include "launcher/target/maps.h"
#include "launcher/target/space_memory.h"

enum planting_state {
    PLANTING_PLACED,  /* Its stubs have room. */
    PLANTING_READY,   /* They are written. */
    PLANTING_PATCHED, /* So are its sites. */
};

/* A module that was offered its probes in this space. */
struct planting {
    struct module *module;
    struct placed_plan placed; /* No plan if it has none here. */
    enum planting_state state;
    uint32_t recorded_for; /* The last process record that has it as probed, plus one. */
};

/* Anything but SPACE_STAYS is carried out once all its threads are parked. */
enum space_fate {
    SPACE_STAYS,
    SPACE_TO_PLACE, /* Gets memory for probes, and then the next fate. */
    SPACE_TO_PROBE,
    SPACE_UNPROBED, /* Loses its probes, and is still sampled. */
    SPACE_EMPTIED,  /* The same for good, and their memory goes too. */
    SPACE_DETACHED,
};

struct mapping;

/* Where a module lists the restartable sequences of its code. */
struct rseq_table {
    struct address_range code, descriptors;
};

struct space {
    unsigned users;
    struct space_memory *memory;
    struct code_map *code;
    map_list maps; /* All of /proc/PID/maps, as last read. */

    struct address_range vdso; /* Empty if it has none. */
    ARRAY(struct rseq_table) rseq_tables;

    struct arena *arena; /* NULL where there are no probes. */
    size_t arena_mapped; /* So many bytes at its start are mapped here, and its last page. */
    ARRAY(struct planting) plantings; /* By bias. */
    ARRAY(struct address_range) stub_areas;
    struct replay_space *replay;
    ARRAY(struct address_range) old_memory; /* The mappings that it had before its first patch. */
    ARRAY(target_addr) copy_shifts; /* How far from their originals repaired copies of code are. */
    unsigned vain_searches;         /* For such a copy. */
    uint64_t forked_ns;             /* 0 if it is no copy of another. */
    bool has_ended;                 /* Its threads are exiting. */
    bool locks_new_memory;          /* The program has asked for that, with mlockall. */
    bool probed;                    /* Its threads have rings. */

    enum space_fate fate;
    bool is_waiting;            /* For a thread to be parked. */
    bool awaits_thread;         /* The others run until that one is ready. */
    uint64_t copy_wait_ends_ns; /* While a thread is let finish a copy of code. Otherwise 0. */

    struct saved_contexts contexts;
    bool has_stale_probes; /* Of a launcher that was killed. */
};

/* `tid` is any live thread in it. */
struct space *space_open(struct modules *modules, tid_t tid);

/* The space of a fork child. It shares the arena. */
struct space *space_copy(const struct space *parent, tid_t tid);

void space_release(struct space *space);

/* Reads `maps` again. False, leaving them as they were, if the thread is gone or may not be read.
 */
bool space_read_maps(struct space *space, tid_t tid);

/* Drops the plantings of modules that are no longer mapped. Returns whether there were any. */
bool space_forget_unmapped(struct space *space);

/* NULL if the mapping's module has not been offered its probes at this place. */
const struct planting *space_planting_of(const struct space *space, const struct mapping *mapping);

/* The plan whose stub or island is at `pc`, or NULL. */
const struct placed_plan *space_stub_at(const struct space *space, target_addr pc);

/* The plan of the module that is mapped at `address`, or NULL. */
const struct placed_plan *space_plan_at(const struct space *space, target_addr address);

/* The stub address of the instruction at `address`, if only a stub can run it now, or 0. */
target_addr space_displaced_to(const struct space *space, target_addr address);

/* The stub address for a thread that has trapped with this `pc`, or 0 if that was no probe. */
target_addr space_breakpoint_to(const struct space *space, target_addr pc);

/* A memory_reader. */
bool space_read(void *space, target_addr address, void *out, size_t size);

/* Reads up to the first unmapped page. Returns the number of bytes. */
size_t space_read_some(const struct space *space, target_addr address, void *out, size_t size);

/* Writes to read-only memory too. */
bool space_write(const struct space *space, target_addr address, const void *bytes, size_t size);
