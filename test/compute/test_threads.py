"""The helpers that share a job's parts."""

import os
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from proximity_monitor.compute.threads import run_parts, run_spans, thread_count
from proximity_monitor.errors import ProximityError


@pytest.fixture(autouse=True)
def three_threads(monkeypatch):
    monkeypatch.setenv("PROXIMITY_MONITOR_THREADS", "3")


def test_parts_run_at_once_and_come_back_in_order():
    meeting = threading.Barrier(3, timeout=60)
    assert run_parts(lambda part: (meeting.wait(), part)[1], 6) == list(range(6))


def test_a_small_job_stays_on_the_callers_thread():
    here = threading.get_ident()
    assert run_parts(lambda _: threading.get_ident(), 50, large=False) == [here] * 50
    assert run_spans(lambda *span: (threading.get_ident(), span), 19, 10) == [(here, (0, 19))]


@pytest.mark.parametrize("count", [0, 1, 20, 37, 1000])
def test_spans_cover_each_item_once(count):
    spans = run_spans(range, count, 10)
    assert [item for span in spans for item in span] == list(range(count))
    assert min(map(len, spans)) >= min(count, 10)


def test_jobs_nest_and_come_from_many_threads():
    def job(base):
        return run_parts(lambda row: sum(run_parts(lambda part: base + row * part, 5)), 4)

    with ThreadPoolExecutor(6) as callers:
        found = list(callers.map(job, range(60)))
    assert found == [[5 * base + 10 * row for row in range(4)] for base in range(60)]


def test_a_parts_error_reaches_the_caller():
    with pytest.raises(ZeroDivisionError):
        run_parts(lambda part: 1 / (part - 3), 8)
    assert run_parts(abs, 3) == [0, 1, 2]


def test_a_forked_child_has_helpers_of_its_own():
    script = """
import os, threading
from proximity_monitor.compute.threads import run_parts
meeting = threading.Barrier(3, timeout=60)
run_parts(lambda _: meeting.wait(), 3)
if not os.fork():
    run_parts(lambda _: meeting.wait(), 3)
else:
    assert os.wait()[1] == 0
"""
    subprocess.run([sys.executable, "-c", script], check=True, timeout=120)


def test_the_count_follows_the_affinity(monkeypatch):
    monkeypatch.delenv("PROXIMITY_MONITOR_THREADS")

    def on_one_core():
        os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
        return thread_count()

    with ThreadPoolExecutor(1) as pinned:
        assert pinned.submit(on_one_core).result() == 1


@pytest.mark.parametrize("text", ["0", "-1", "many"])
def test_a_wrong_count_is_refused(monkeypatch, text):
    monkeypatch.setenv("PROXIMITY_MONITOR_THREADS", text)
    with pytest.raises(ProximityError, match="PROXIMITY_MONITOR_THREADS"):
        thread_count()
