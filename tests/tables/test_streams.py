"""Compressed files of several streams are read whole or refused. None of their rows is lost."""

import bz2
import gzip
import lzma
import random

import pytest

COMPRESSIONS = pytest.mark.parametrize("module", [gzip, bz2, lzma], ids=lambda module: module.__name__)
FIRST = b"x,y\n1,2\n3,4\n"
SECOND = b"5,6\n7,8\n"


def test_padded_xz_streams(read, case):
    assert read(case("two_streams.csv.xz")).description.rows == 40


@COMPRESSIONS
@pytest.mark.parametrize("padding", [0, 4, 100_000])
def test_every_stream_is_read(read, module, padding):
    content = b"".join(module.compress(part) + bytes(padding) for part in (FIRST, b"", SECOND))
    assert read(content).values == {"x": [1, 3, 5, 7], "y": [2, 4, 6, 8]}


@COMPRESSIONS
def test_a_stream_of_many_blocks_is_read_whole(read, module):
    numbers = random.Random(0).sample(range(10**9), 30_000)
    rows = "".join(f"{number},1\n" for number in numbers).encode()
    assert read(module.compress(FIRST + rows) + module.compress(SECOND)).values["x"] == [1, 3, *numbers, 5, 7]


@COMPRESSIONS
def test_a_damaged_later_stream_is_refused(refusal, module):
    first, second = module.compress(FIRST), module.compress(SECOND)
    middle = len(second) // 2
    flipped = second[:middle] + bytes([second[middle] ^ 0xFF]) + second[middle + 1 :]
    for rest in (b"?" + second[1:], flipped, second[:middle], second[:1], SECOND):
        assert "damaged or cut short" in refusal(first + rest).detail


def test_zip_archives_end_to_end_are_refused(refusal, save):
    first, second = save.zip({"a.csv": FIRST}), save.zip({"b.csv": FIRST})
    for content in (first + second, first + second[:40], first + save.zip({})):
        assert "several zip archives" in refusal(content).detail


def test_two_members_of_one_name_are_refused(refusal, save):
    content = save.zip({"a.csv": FIRST, "b.csv": FIRST}).replace(b"b.csv", b"a.csv")
    assert "several files named 'a.csv'" in refusal(content, member="a.csv").detail
