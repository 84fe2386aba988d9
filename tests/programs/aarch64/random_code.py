"""Usage: random_code.py SEED

Prints random functions in assembly, for random_calls.c. Each calls only later ones, and may begin
and end in any way that a probe must move. No register and no flag is ever dead: all go into the
result. The code counts its own calls by arc, where an instruction can come before the call.
"""

import random
import sys

FUNCTIONS = 40
LIVE = ("x15", "x16", "x17", "x9", "x18")
random.seed(int(sys.argv[1]))
arcs = []  # (caller, callee, whether it is taken once for each call of the caller)


def name(number):
    return f"f{number}"


def count(caller, callee):
    arcs.append((caller, callee, False))
    place = f"counts + {8 * (len(arcs) - 1)}"
    return f"ADDRESS(x10, {place}); ldr x11, [x10]; add x11, x11, 1; str x11, [x10]"


def mix():
    register = random.choice(LIVE)
    return random.choice((
        f"eor x0, x0, {register}, ror {random.randrange(64)}",
        f"add {register}, {register}, x0, lsr {random.randrange(9)}",
        f"adds x0, x0, {register}",
        f"adc x0, x0, {register}",
        f"csinv x0, x0, {register}, {random.choice(('eq', 'mi', 'hi', 'vs', 'lt'))}",
        "ldr x1, 9f; add x0, x0, x1",
        "ldrsw x1, 9f; add x0, x0, x1",
        "nop; ldr d0, 9f; fmov x1, d0; add x0, x0, x1",  # This load cannot be moved.
        "prfm pldl1keep, 9f",
        "adr x1, 9f; ldr x1, [x1]; eor x0, x0, x1",
        "adrp x1, 9f; ldr x1, [x1, :lo12:9f]; eor x0, x0, x1",
        f"{branch()} 1f; add x0, x0, 77; 1:",
    ))


def branch():
    return random.choice((f"tbz x0, {random.randrange(64)},", f"tbnz w0, {random.randrange(32)},",
                          "cbz x0,", "cbnz x0,", "b.mi", "b.cs"))


def call(caller):
    callee = random.randrange(caller + 1, FUNCTIONS)
    way = random.choice((f"bl {name(callee)}", f"ADDRESS(x12, {name(callee)}); blr x12"))
    return f"{branch()} 2f; {count(caller, callee)}; {way}; 2:"


def tail_call(caller):
    callee = random.randrange(caller + 1, FUNCTIONS)
    way = random.choice((f"b {name(callee)}", f"ADDRESS(x12, {name(callee)}); br x12",
                         f"cmp x0, x0; b.eq {name(callee)}; ret"))
    return f"{count(caller, callee)}; {way}"


def body(number):
    calls = number < FUNCTIONS - 8
    if calls and random.random() < 0.1:
        arcs.append((number, number + 1, True))
        return [f"b {name(number + 1)}"]
    lines = [mix() for _ in range(random.randrange(3))]
    if random.random() < 0.2:  # A loop back to the entry. x13 is 0 outside it.
        lines += [f"eor x13, x13, 1; cbnz x13, {name(number)}"]
    elif random.random() < 0.3:
        lines.insert(0, "bti jc")
    if calls and random.random() < 0.8:
        signs = random.random() < 0.4
        lines += ["paciasp; .cfi_negate_ra_state"] * signs + ["ENTER"]
        lines += [random.choice((mix(), call(number), call(number))) for _ in range(4)]
        lines += ["LEAVE"] + ["autiasp; .cfi_negate_ra_state"] * signs
    lines += [f"{branch()} 3f; ret; 3: {mix()}"] * random.randrange(2)
    return lines + [tail_call(number) if calls and random.random() < 0.5 else "ret"]


print('#include "assembly.h"\n.arch armv8.5-a')
for function in range(FUNCTIONS):
    print(f"BEGIN({name(function)})", *body(function), f"END({name(function)})", sep="\n")
    print(f".balign 8; 9: .quad {random.getrandbits(64)}")
print("BEGIN(run); ENTER; mov x13, 0; cmp x0, x0")
print(*(f"add {register}, x0, {index}" for index, register in enumerate(LIVE)), sep="\n")
for function in range(0, FUNCTIONS, 3):
    print(f"{count(-1, function)}; bl {name(function)}")
print(*(f"eor x0, x0, {register}" for register in LIVE), "LEAVE; ret; END(run)", sep="\n")
print(f".data; .balign 8; LABEL(counts) .skip {8 * len(arcs)}")
print(f"LABEL(arc_count) .quad {len(arcs)}\nLABEL(arcs)")
for arc in sorted(range(len(arcs)), key=lambda index: arcs[index][0]):
    print(".quad {}, {}, {:d}, {}".format(*arcs[arc], arc))
