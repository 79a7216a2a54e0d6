import threading

import pytest

from gazecast.analysis.core import cache, parallel
from gazecast.analysis.core.errors import Cancelled
from gazecast.analysis.core.parallel import in_threads, side_by_side
from gazecast.analysis.core.progress import silent


@pytest.fixture(autouse=True, params=[2, 8])
def cores(request, monkeypatch):
    monkeypatch.setattr(parallel, "CORES", request.param)


def test_results_keep_their_order_and_only_the_caller_reports():
    reports = []

    def work(item, progress):
        progress(0.5, f"at {item}")
        return sum(in_threads(lambda part: part * item, range(4)))

    def report(fraction, message):
        reports.append((threading.get_ident(), fraction, message))

    assert side_by_side(work, range(9), report) == [6 * item for item in range(9)]
    callers, fractions, messages = zip(*reports, strict=True)
    assert set(callers) == {threading.get_ident()} and messages[-1] == "at 8"
    assert list(fractions) == sorted(fractions) and fractions[-1] == 1


def test_a_cancel_reaches_nested_workers_that_never_report():
    started, ended, never = threading.Event(), [], threading.Event()

    def endless(part):
        started.set()
        for count in range(10_000):
            cache.remembered(("endless", id(ended), part, count), lambda: never.wait(0.002))
        ended.append(part)

    def cancel(*_):
        if started.is_set():
            raise Cancelled

    before = set(threading.enumerate())
    with pytest.raises(Cancelled):
        side_by_side(lambda item, _: in_threads(endless, [(item, 0), (item, 1)]), range(4), cancel)
    assert not ended and set(threading.enumerate()) <= before


def test_the_first_items_failure_is_the_one_raised():
    second_failed = threading.Event()

    def fail(item, _):
        second_failed.set() if item else second_failed.wait(10)
        raise ValueError(f"item {item}")

    with pytest.raises(ValueError, match="item 0"):
        side_by_side(fail, range(2), silent)


def test_threads_compute_a_result_once_and_take_over_from_one_that_fails():
    calls, together = [], threading.Barrier(2)
    cache.forget()

    def compute():
        calls.append(1)
        threading.Event().wait(0.02)
        if len(calls) == 1:
            raise Cancelled
        return object()

    def ask(_):
        together.wait(10)
        try:
            return cache.remembered(("once",), compute)
        except Cancelled:
            return cache.remembered(("once",), compute)

    one, other = in_threads(ask, range(2))
    assert one is other and len(calls) == 2
