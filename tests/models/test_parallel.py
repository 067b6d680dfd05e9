"""Batches that are predicted on all cores."""

import threading
from itertools import count

import pytest

from bolddriver_models.core.parallel import THREADS, in_parallel

pytestmark = pytest.mark.quick


def test_batches_run_side_by_side_and_come_back_in_order():
    together = threading.Barrier(THREADS, timeout=30)

    def work(batch):
        together.wait()
        return -batch

    batches = range(5 * THREADS)
    assert list(in_parallel(work, batches)) == [-batch for batch in batches]


def test_it_reads_only_a_little_ahead():
    batches = count()
    assert next(in_parallel(str, batches)) == "0"
    assert next(batches) == THREADS + 1


def test_a_single_batch_does_not_wait_for_a_large_request():
    release = threading.Event()
    large = in_parallel(lambda batch: batch and release.wait(30), range(9 * THREADS))
    next(large)
    assert list(in_parallel(lambda _: release.is_set(), ["one"])) == [False]
    release.set()


def test_a_fault_in_a_batch_reaches_the_caller():
    with pytest.raises(ZeroDivisionError):
        list(in_parallel(lambda batch: 1 / batch, [2, 1, 0, 3]))


def test_work_may_itself_run_in_parallel():
    def total(end):
        return sum(in_parallel(abs, range(end)))

    assert list(in_parallel(total, range(50))) == [sum(range(end)) for end in range(50)]
