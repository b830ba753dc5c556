"""The express thread's lead over ordinary work, as the scheduler reports it."""

import os
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from proximity_monitor.ros.priority import EXPRESS, VARIABLE, Priority, Rank


def held(thread=0):
    return os.sched_getparam(thread).sched_priority


@pytest.fixture
def threads():
    """Each runs a function on one thread: the node's, and the express thread."""
    with ThreadPoolExecutor(1) as own, ThreadPoolExecutor(1) as express:
        yield tuple(lambda *call, p=pool: p.submit(*call).result() for pool in (own, express))


def review_until(priority, done, pause=0.0):
    end = time.monotonic() + 20
    while not done() and time.monotonic() < end:
        priority.review()
        if pause:
            time.sleep(pause)
    return done()


def test_a_thread_keeps_its_priority_only_while_it_leaves_room_for_others(threads):
    own, express = threads
    priority, node = own(Priority, Rank.FIELD), own(threading.get_native_id)
    express(priority.review)
    if not priority.is_real_time:
        assert express(held) == held(node) == 0
        pytest.skip(priority.describe())
    try:
        assert (express(held), held(node)) == (EXPRESS, Rank.FIELD)
        assert priority.describe().startswith("real-time")
        with ThreadPoolExecutor(1) as builder:
            assert own(lambda: builder.submit(held).result()) == 0

        assert express(review_until, priority, lambda: priority.overloaded)
        assert express(held) == held(node) == 0 and priority.describe().startswith("ordinary")
        assert express(review_until, priority, lambda: held() == EXPRESS, 0.01)
    finally:
        express(priority.close)
    assert express(held) == held(node) == 0


def test_none_is_taken_without_a_force_output_or_against_the_user_s_wish(threads, monkeypatch):
    own, express = threads
    monkeypatch.setenv(VARIABLE, "0")
    for rank, reason in ((None, "no force output"), (Rank.FIELD, VARIABLE)):
        priority = own(Priority, rank)
        express(priority.review)
        assert express(held) == own(held) == 0 and reason in priority.describe()
        express(priority.close)
