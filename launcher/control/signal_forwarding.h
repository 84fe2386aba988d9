/* The launcher stands between a program and its parent, so it gets signals that are meant for
 * either. This finds out whom each is for, and passes it on. */
#pragma once

#include "base/array.h"
#include "launcher/control/witness.h"
#include "launcher/target/thread.h"

/* A signal that is yet to be passed on to the program. */
struct forwarded_signal {
    siginfo_t info;
    uint64_t received_ns;
};

struct forwarding {
    pid_t program; /* 0 if the launcher attached. */
    bool program_ended;
    bool program_switches; /* Under --paused, its own SIGUSR1 to the launcher switches recording. */
    struct witness witness;
    ARRAY(struct forwarded_signal) queue; /* Oldest first. */
    bool asked_to_stop;
};

/* Adds the signals that the launcher must block and hand to forwarding_received. */
void forwarding_add_signals(sigset_t *set);

/* `target` has been launched, or is about to be attached to. */
void forwarding_start(struct forwarding *forwarding, pid_t target, bool launched);
void forwarding_end(struct forwarding *forwarding);

/* Returns whether the signal is meant for the launcher itself. A sender in the run is recognized
 * only until it has been waited for. After a SIGCHLD, the caller must look for stops, whoever sent
 * it: those that tell of stops merge with it, also during this call. */
bool forwarding_received(struct forwarding *forwarding, const siginfo_t *taken, uint64_t now_ns);

/* Passes on those that are ready. Returns when to call it again. */
uint64_t forwarding_tick(struct forwarding *forwarding, uint64_t now_ns);

/* At a signal stop: makes a signal that was passed on look as it did when it was sent. */
void forwarding_restore_info(const struct thread *thread);

/* For a program that is no longer traced: passes signals on until it ends. Returns its status. */
int forwarding_until_exit(struct forwarding *forwarding, const sigset_t *signals);

/* The whole program has stopped. If a shell waits to hear of that, stops the launcher too. */
void forwarding_program_stopped(struct forwarding *forwarding, int signal);
