#!/usr/bin/env python3
"""compare.py SEED COUNT: calls COUNT functions with random prototypes, in programs built by gcc and
clang at -O0 and -O2, and compares what they were passed and returned with what -a recorded.

A value may be unknown, but never wrong, and 99% of those of exported functions must be known. One
more build has no debug information, and gives -a the prototypes as text. Two have link-time
optimization, which leaves no function exported. It runs in the present folder.
"""
import collections
import glob
import json
import platform
import random
import shutil
import struct
import subprocess
import sys

BATCH = 100
CALLS = 2
BUILDS = [('gcc', '-O0 -g'), ('gcc', '-O2 -g'), ('clang', '-O0 -g'), ('clang', '-O2 -g'),
          ('gcc', '-O2'), ('gcc', '-O2 -g -flto'), ('clang', '-O2 -g -flto -fuse-ld=lld')]
ENUMERATORS = {'RED': 0, 'GREEN': 5, 'BLUE': -3}
ENUM = '{ RED, GREEN = 5, BLUE = -3 }'


class Scalar:
    """`make` gives a value as C source and as the JSON that is expected of it."""

    def __init__(self, name, make, use='sink_integer((long)%s);', spelled=None):
        self.name, self.make, self.usage, self.spelled = name, make, use, spelled or name

    def declare(self, variable, in_prototype=False):
        name = self.spelled if in_prototype else self.name
        return name % variable if '%s' in name else f'{name} {variable}'

    def use(self, variable):
        return self.usage.replace('%s', variable)


def integer(name, bits, signed, use='sink_integer((long)%s);'):
    def make(rng):
        low, high = (-2**(bits - 1), 2**(bits - 1) - 1) if signed else (0, 2**bits - 1)
        value = rng.choice([low, high, rng.randint(low, high), rng.randint(low, high),
                            rng.randint(max(low, -9), min(high, 9))])
        words = f'{value % 2**64}ULL'
        if bits > 64:
            words = f'((unsigned __int128){value % 2**128 >> 64}ULL << 64 | {words})'
        return f'({name}){words}', value
    return Scalar(name, make, use)


class Single(float):
    """A number that is compared as a float of four bytes."""


def real(name, kind=float):
    def make(rng):
        value = rng.randint(-2**20, 2**20) / 64 if name != 'double' else rng.uniform(-1e9, 1e9)
        return value.hex(), kind(value)
    return Scalar(name, make, 'sink_real((double)%s);')


def make_string(rng):
    text = ''.join(rng.choices('abc xyz/.', k=rng.choice([0, 3, 9, 40, 200, 230])))
    if rng.random() < 0.1:
        return '0', '0x0'
    return f'"{text}"', text if len(text) <= 200 else text[:200] + '...'


def make_pointer(rng):
    value = rng.choice([0, rng.getrandbits(47)])
    return f'(void *){value}ULL', hex(value)


def one_of(choices):
    return lambda rng: rng.choice(choices)


COMMON = [integer(f'{sign} {name}', bits, sign == 'signed') for sign in ('signed', 'unsigned')
          for name, bits in (('char', 8), ('short', 16), ('int', 32), ('long', 64))]
COMMON += 2 * [real('float', Single), real('double')]
COMMON += [Scalar('_Bool', one_of([('0', False), ('1', True)])),
           Scalar('const char *', make_string), Scalar('void *', make_pointer),
           Scalar('enum colour', one_of([(name, name) for name in ENUMERATORS]),
                  spelled=f'enum {ENUM}'),
           Scalar('void (*%s)(void)', one_of([('first', 'first'), ('second', 'second')]))]
RARE = [real('long double'),
        integer('__int128', 128, True, 'sink_integer((long)%s); sink_integer((long)(%s >> 64));')]


class Array:
    def __init__(self, element, count):
        self.element, self.count = element, count

    def declare(self, variable, in_prototype=False):
        return self.element.declare(f'{variable}[{self.count}]', in_prototype)

    def make(self, rng):
        made = [self.element.make(rng) for _ in range(self.count)]
        return '{%s}' % ', '.join(source for source, _ in made), [value for _, value in made]

    def use(self, variable):
        return ' '.join(self.element.use(f'{variable}[{i}]') for i in range(self.count))


class BitField(Scalar):
    def __init__(self, bits, signed):
        name = 'signed int' if signed else 'unsigned int'
        super().__init__(f'{name} %s : {bits}', integer(name, bits, signed).make)


class Struct:
    """A prototype can spell it out unless it is packed or has bit fields."""

    def __init__(self, rng, definitions, depth):
        self.members = [self.member(rng, definitions, depth)
                        for _ in range(rng.choice([1, 2, 2, 2, 3, 3, 4, 6]))]
        packed = rng.random() < 0.05
        self.can_spell = not packed and all(
            getattr(m, 'can_spell', not isinstance(m, BitField)) for m in self.members)
        self.name = f'struct s{len(definitions)}'
        definitions.append(f'{self.name} {self.body()}{" __attribute__((packed))" * packed};')

    @staticmethod
    def member(rng, definitions, depth):
        choice = rng.random()
        if choice < 0.05:
            return BitField(rng.randint(2, 31), rng.random() < 0.5)
        if choice < 0.15:
            return Array(rng.choice(COMMON[:12]), rng.randint(1, 4))
        return any_type(rng, definitions, depth + 1)

    def body(self, in_prototype=False):
        return '{ %s }' % ' '.join(member.declare(f'm{i}', in_prototype) + ';'
                                   for i, member in enumerate(self.members))

    def declare(self, variable, in_prototype=False):
        return f'{"struct " + self.body(True) if in_prototype else self.name} {variable}'

    def make(self, rng):
        made = [member.make(rng) for member in self.members]
        return ('{%s}' % ', '.join(source for source, _ in made),
                {f'm{i}': value for i, (_, value) in enumerate(made)})

    def use(self, variable):
        return ' '.join(member.use(f'{variable}.m{i}') for i, member in enumerate(self.members))


def any_type(rng, definitions, depth=0):
    choice = rng.random()
    if choice < (0.25, 0.1, 0)[depth]:
        return Struct(rng, definitions, depth)
    return rng.choice(RARE if choice > 0.98 else COMMON)


def make_value(rng, kind):
    source, value = kind.make(rng)
    return f'({kind.name}){source}' if isinstance(kind, Struct) else source, value


class Function:
    """A static one tempts the optimizer: it ignores parameters, assigns to them, gets constants, and
    has its result thrown away. An exported one does so too, but seldom."""

    def __init__(self, rng, number, definitions):
        self.number, self.name = number, f'fn_{number}'
        self.linkage = rng.choice(['static', 'exported', 'exported', 'exported apart'])
        chance = 0.25 if self.linkage == 'static' else 0.25 * (self.linkage != 'exported') or 0.005
        self.parameters = [any_type(rng, definitions) for _ in range(rng.choice([0, 1, 2, 3, 4, 6, 9, 14]))]
        self.result = any_type(rng, definitions) if rng.random() < 0.8 else None
        if self.result and '(*' in self.result.name:
            self.result = None
        self.calls = [[make_value(rng, kind) for kind in self.parameters] for _ in range(CALLS)]
        self.results = [make_value(rng, self.result) for _ in range(CALLS)] if self.result else []
        self.keeps_result = self.result and rng.random() > chance
        self.statements = []
        for i, kind in enumerate(self.parameters):
            if rng.random() < chance:
                for call in self.calls:
                    call[i] = self.calls[0][i]
            if rng.random() < chance / 2 and kind in COMMON[:8]:
                self.statements.insert(0, rng.choice([f'p{i} = 5;', f'p{i} ^= 1;']))
            if rng.random() > chance:
                self.statements.append(kind.use(f'p{i}'))

    def prototype(self, as_text=False):
        parameters = ', '.join(kind.declare(f'p{i}', as_text) for i, kind in enumerate(self.parameters))
        head = f'{self.name}({parameters or "void"})'
        return self.result.declare(head, as_text) if self.result else f'void {head}'

    def can_spell(self):
        return all(getattr(kind, 'can_spell', True) for kind in self.parameters + [self.result])

    def definition(self):
        returns = [f'if (turn == {i}) return {source};' for i, (source, _) in enumerate(self.results)]
        ending = f'return {self.results[0][0]};' if self.results else ''
        return '%s __attribute__((noinline)) %s\n{\n%s\nsink_integer(%d);\n%s\n%s\n}' % (
            'static' * (self.linkage == 'static'), self.prototype(), '\n'.join(self.statements),
            self.number, '\n'.join(returns[1:]), ending)

    def callers(self):
        for turn, call in enumerate(self.calls):
            text = '%s(%s)' % (self.name, ', '.join(source for source, _ in call))
            if self.keeps_result:
                text = f'{self.result.declare("r")} = {text}; {self.result.use("r")}'
            yield f'{{ turn = {turn}; {text}; }}'


def write_program(functions, definitions):
    shared = [f'enum colour {ENUM};', *definitions, 'extern volatile int turn;',
              'void sink_integer(long), sink_real(double), first(void), second(void);']
    apart = [f for f in functions if f.linkage == 'exported apart']
    with open('apart.c', 'w') as out:
        print(*shared, 'volatile int turn; volatile long integers; volatile double reals;',
              'void sink_integer(long value) { integers = value; }',
              'void sink_real(double value) { reals = value; }',
              'void first(void) { turn = 8; } void second(void) { turn = 9; }',
              *(f.definition() for f in apart), sep='\n', file=out)
    with open('main.c', 'w') as out:
        print(*shared, *(f.prototype() + ';' if f in apart else f.definition() for f in functions),
              *('__attribute__((noinline)) void call_%s(void) { %s }' % (f.name, '\n'.join(f.callers()))
                for f in functions),
              'int main(void) { %s return 0; }' % ' '.join(f'call_{f.name}();' for f in functions),
              sep='\n', file=out)


def run(*command):
    return subprocess.run(['timeout', '-k', '5', '300', *command], check=True,
                          stdout=subprocess.PIPE, text=True).stdout


def record(compiler, flags, functions):
    run(compiler, *flags.split(), '-w', '-Wno-psabi', '-o', 'program', 'main.c', 'apart.c')
    specs = ['fn_*'] if '-g' in flags else [f.prototype(True) for f in functions]
    shutil.rmtree('out', ignore_errors=True)
    run('cyglaunch', '-q', '-F', '0', '-x', 'sink_*', '-o', 'out', *(f'--args={s}' for s in specs),
        './program')
    calls = collections.defaultdict(list)
    for line in run('cygreport', '--format', 'calls', *glob.glob('out/cygdata.*')).splitlines():
        call = json.loads(line)
        calls[call['name'].split('.')[0]].append(call)
    return calls


def is_left_out(key, got):
    """On arm64, clang does not describe every parameter that is never used."""
    return (platform.machine() == 'aarch64' and isinstance(key, str) and key.startswith('p') and
            key not in got)


def leaves(expected, got):
    """Pairs each scalar that is expected with what was recorded for it."""
    if isinstance(expected, (dict, list)):
        for key in expected if isinstance(expected, dict) else range(len(expected)):
            yield from leaves(expected[key], None if got is None or is_left_out(key, got) else got[key])
    else:
        yield expected, got


def is_right(expected, got):
    if isinstance(expected, Single) and not isinstance(got, str):
        return struct.pack('f', expected) == struct.pack('f', got)
    return expected == got and isinstance(expected, bool) == isinstance(got, bool)


def compare(function, calls, totals):
    """Returns the mistakes. The optimizer may split a static function, or merge it with its twin."""
    if len(calls) != CALLS:
        return [f'{len(calls)} calls'] if function.linkage != 'static' and function.parameters else []
    mistakes = []
    for turn, call in enumerate(calls):
        expected = {'args': {f'p{i}': value for i, (_, value) in enumerate(function.calls[turn])}}
        if function.result:
            expected['result'] = function.results[turn][1]
        for wanted, got in leaves(expected, call):
            totals[function.linkage == 'static', got is not None] += 1
            if got is not None and not is_right(wanted, got):
                mistakes.append(f'{got!r} for {wanted!r}')
    return mistakes


def main(seed, count):
    totals = {build: collections.Counter() for build in BUILDS}
    wrong = 0
    for first in range(seed, seed + count, BATCH):
        definitions = []
        functions = [Function(random.Random(number), number, definitions)
                     for number in range(first, min(first + BATCH, seed + count))]
        write_program(functions, definitions)
        for build in BUILDS:
            chosen = [f for f in functions if '-g' in build[1] or (f.linkage != 'static' and f.can_spell())]
            calls = record(*build, chosen)
            for function in chosen:
                mistakes = compare(function, calls[function.name], totals[build])
                wrong += len(mistakes)
                if mistakes:
                    print(*build, function.linkage, function.prototype(), mistakes)
    for build, counts in totals.items():
        print(f'{" ".join(build)}: known are',
              ', and '.join(f'{counts[static, True]} of {counts[static, True] + counts[static, False]} '
                            f'values of {"static" if static else "exported"} functions'
                            for static in (False, True)))
    known, unknown = (sum(counts[False, state] for build, counts in totals.items()
                          if '-flto' not in build[1]) for state in (True, False))
    print(f'{wrong} wrong; {100 * known / (known + unknown):.2f}% of exported values known')
    # On arm64, results in memory are unknown, and so is all after a parameter that clang leaves out.
    least_percent = 85 if platform.machine() == 'aarch64' else 99
    return wrong > 0 or 100 * known < least_percent * (known + unknown)


if __name__ == '__main__':
    sys.exit(main(int(sys.argv[1]), int(sys.argv[2])))
