"""Spends its time in C, under two Python functions."""
import zlib


def squeeze(data):
    return len(zlib.compress(data, 9))


def archive():
    data = b"".join(str(number * number).encode() for number in range(20000))
    return sum(squeeze(data) for _ in range(30))


print(archive())
