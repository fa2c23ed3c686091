import threading

import pytest

from gazedash.errors import UserError
from gazedash.progress import track
from gazedash.results import Pending
from gazedash.web import job_progress, jobs
from gazedash.web.job_progress import JobProgress
from gazedash.web.jobs import JobManager, Subscriber

TIMEOUT_S = 20
FIRST, SECOND = Subscriber("viewer 1", "page", "card"), Subscriber("viewer 2", "page", "card")


class BlockingTask:
    """A computation that reports progress until it is released."""

    def __init__(self, key="key"):
        self.release, self.started = threading.Event(), threading.Event()
        self.run_count, self.is_done = 0, False
        self.pending = Pending(key, self.compute)

    def compute(self):
        self.run_count += 1
        self.started.set()
        for _ in track(range(100 * TIMEOUT_S), "Working"):
            if self.release.wait(0.01):
                break
        self.is_done = True

    def render(self):
        if not self.is_done:
            raise self.pending

    def subscribe(self, manager, subscriber, **options):
        return manager.subscribe(subscriber, self.pending, self.render, **options)

    def run_to_end(self, job):
        self.release.set()
        assert job.finished.wait(TIMEOUT_S)


def test_viewers_share_one_job():
    manager, task = JobManager(), BlockingTask()
    job = task.subscribe(manager, FIRST)
    assert task.subscribe(manager, SECOND) is job
    assert manager.poll(SECOND.viewer, "page") == {"card": job}
    task.run_to_end(job)
    assert (task.run_count, task.is_done, manager.poll(SECOND.viewer, "page")) == (1, True, {})


@pytest.mark.parametrize("has_other_viewer", [False, True])
def test_job_stops_with_its_last_subscriber(has_other_viewer):
    manager, task = JobManager(), BlockingTask()
    job = task.subscribe(manager, FIRST, on_request=True)
    if has_other_viewer:
        task.subscribe(manager, SECOND)
    manager.unsubscribe(FIRST)
    if has_other_viewer:
        task.release.set()
    assert job.finished.wait(TIMEOUT_S)
    assert task.is_done == has_other_viewer


def test_new_setting_cancels_replaced_job():
    manager, tasks = JobManager(), [BlockingTask(str(index)) for index in range(10)]
    started_jobs = [task.subscribe(manager, FIRST, on_request=True) for task in tasks]
    assert all(job.finished.wait(TIMEOUT_S) for job in started_jobs[:-1])
    tasks[-1].run_to_end(started_jobs[-1])
    assert [task.is_done for task in tasks] == [False] * 9 + [True]


def test_on_request_jobs_do_not_starve_automatic_jobs():
    manager, task = JobManager(), BlockingTask()
    long_tasks = {Subscriber(str(n), "page", "card"): BlockingTask(str(n)) for n in range(10)}
    for subscriber, long_task in long_tasks.items():
        long_task.subscribe(manager, subscriber, on_request=True)
    task.run_to_end(task.subscribe(manager, FIRST))
    assert task.is_done
    assert not any(long_task.is_done for long_task in long_tasks.values())
    for subscriber in long_tasks:
        manager.unsubscribe(subscriber)


@pytest.mark.parametrize("on_request", [False, True])
def test_only_on_request_job_survives_page_change(on_request):
    manager, task = JobManager(), BlockingTask()
    job = task.subscribe(manager, FIRST, on_request=on_request)
    manager.poll(FIRST.viewer, "other page")
    assert manager.poll(FIRST.viewer, "page") == ({"card": job} if on_request else {})
    task.run_to_end(job)


@pytest.mark.parametrize("on_request", [False, True])
def test_idle_timeout_cancels_job_of_closed_tab(monkeypatch, on_request):
    monkeypatch.setattr(jobs, "IDLE_TIMEOUT_S", 0.05)
    manager, task = JobManager(), BlockingTask()
    job = task.subscribe(manager, FIRST, on_request=on_request)
    manager.shorten_timeouts(FIRST.viewer)
    assert job.finished.wait(TIMEOUT_S)
    assert not task.is_done


def test_one_job_computes_consecutive_results():
    manager, first, second = JobManager(), BlockingTask("first"), BlockingTask("second")
    job = manager.subscribe(FIRST, first.pending, lambda: (first.render(), second.render()))
    first.subscribe(manager, SECOND)
    first.release.set()
    assert second.started.wait(TIMEOUT_S)
    assert manager.poll(FIRST.viewer, "page") == {"card": job}
    assert manager.poll(SECOND.viewer, "page") == {}
    second.run_to_end(job)


def test_failure_is_raised_once_and_then_retried():
    def raise_error():
        raise UserError("The disk is full.")

    manager, pending = JobManager(), Pending("key", raise_error)
    assert manager.subscribe(FIRST, pending, lambda: None).finished.wait(TIMEOUT_S)
    with pytest.raises(UserError, match="disk is full"):
        manager.subscribe(FIRST, pending, lambda: None)
    assert manager.subscribe(FIRST, pending, lambda: None).finished.wait(TIMEOUT_S)


def test_progress_is_monotonic_over_nested_and_consecutive_loops(monkeypatch):
    monkeypatch.setattr(job_progress, "MIN_LOOP_DURATION_S", 0)
    progress, fractions = JobProgress(), []
    for _ in range(3):
        for outer in range(2):
            progress.update("Measures", outer, 2)
            for inner in range(1, 5):
                progress.update("Permutations", inner, 4)
                fractions.append(progress.fraction)
        progress.update("Measures", 2, 2)
    assert fractions == sorted(set(fractions))
    assert fractions[-1] == pytest.approx(1 - (1 - job_progress.LOOP_SHARE) ** 3)
