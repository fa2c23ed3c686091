"""Background jobs that compute the results which panels are waiting for."""

import logging
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from typing import NamedTuple

from gazedash.errors import Unavailable, UserError
from gazedash.progress import Cancelled, report_progress_to
from gazedash.results import Pending
from gazedash.web.job_progress import JobProgress

# On-request jobs have slots of their own, so that they cannot starve the others.
MAX_AUTOMATIC_JOBS, MAX_ON_REQUEST_JOBS = 6, 2
# A subscription expires when its browser tab has not polled for this long. Browsers let a
# background tab poll only once a minute, and an on-request job must survive that.
IDLE_TIMEOUT_S, ON_REQUEST_IDLE_TIMEOUT_S = 5.0, 120.0
SLOT_POLL_INTERVAL_S = 0.1

logger = logging.getLogger(__name__)


class Subscriber(NamedTuple):
    """One panel in one browser tab."""

    viewer: str
    slug: str
    panel: str


@dataclass(eq=False)
class Job:
    key: str  # cache key of the result in progress
    progress: JobProgress = field(default_factory=JobProgress)
    error: Exception | None = None
    finished: threading.Event = field(default_factory=threading.Event)


@dataclass
class _Subscription:
    job: Job
    render: Callable[[], object]  # raises Pending for the next result that the panel lacks
    may_start: bool
    on_request: bool
    last_poll: float = field(default_factory=time.monotonic)

    @property
    def is_expired(self) -> bool:
        timeout = ON_REQUEST_IDLE_TIMEOUT_S if self.on_request else IDLE_TIMEOUT_S
        return time.monotonic() - self.last_poll > timeout


class JobManager:
    """Runs one job per missing result, for as long as any panel is subscribed to it.

    A panel has at most one subscription, so a change of setting ends the job that it replaces.
    """

    def __init__(self) -> None:
        self._jobs: dict[str, Job] = {}  # by key
        self._subscriptions: dict[Subscriber, _Subscription] = {}
        self._lock = threading.Lock()
        self._automatic_slots = threading.Semaphore(MAX_AUTOMATIC_JOBS)
        self._on_request_slots = threading.Semaphore(MAX_ON_REQUEST_JOBS)

    def subscribe(
        self,
        subscriber: Subscriber,
        pending: Pending,
        render: Callable[[], object],
        may_start: bool = True,
        on_request: bool = False,
    ) -> Job | None:
        """Subscribe to the job for `pending`, starting it if `may_start`.

        Returns None if there is no such job. Raises the exception of the subscriber's previous job
        if that failed on this result; the next call starts it again.
        """
        with self._lock:
            previous = self._subscriptions.pop(subscriber, None)
            if previous and previous.job.key == pending.key:
                if previous.job.error:
                    raise previous.job.error
                may_start = may_start or previous.may_start
            job = self._jobs.get(pending.key)
            if job is None and may_start:
                job = self._jobs[pending.key] = Job(pending.key)
                slots = self._on_request_slots if on_request else self._automatic_slots
                threading.Thread(target=self._run, args=(job, pending, slots), daemon=True).start()
            if job:
                self._subscriptions[subscriber] = _Subscription(job, render, may_start, on_request)
            return job

    def unsubscribe(self, subscriber: Subscriber) -> None:
        with self._lock:
            self._subscriptions.pop(subscriber, None)

    def poll(self, viewer: str, slug: str) -> dict[str, Job]:
        """Return the running job of each panel on the page `slug`, and renew the subscriptions.

        On the viewer's other pages, on-request subscriptions are renewed and the rest end.
        """
        jobs = {}
        with self._lock:
            for subscriber, subscription in list(self._subscriptions.items()):
                if subscriber.viewer != viewer:
                    continue
                subscription.last_poll = time.monotonic()
                if subscriber.slug != slug and not subscription.on_request:
                    del self._subscriptions[subscriber]
                elif subscriber.slug == slug and not subscription.job.finished.is_set():
                    jobs[subscriber.panel] = subscription.job
        return jobs

    def shorten_timeouts(self, viewer: str) -> None:
        """Let a closed tab's on-request jobs expire soon, but not before a reload subscribes."""
        with self._lock:
            for subscriber, subscription in self._subscriptions.items():
                if subscriber.viewer == viewer:
                    subscription.on_request = False

    def precompute(self, render: Callable[[], object]) -> None:
        """Compute every result that `render` lacks, as jobs that pages can subscribe to."""
        subscriber = Subscriber("", "", "precompute")
        while pending := _find_pending(render):
            job = self.subscribe(subscriber, pending, render)
            while job and not job.finished.wait(IDLE_TIMEOUT_S / 5):
                self.poll(subscriber.viewer, subscriber.slug)
            if job and job.error:
                break
        self.unsubscribe(subscriber)

    def _run(self, job: Job, pending: Pending | None, slots: threading.Semaphore) -> None:
        def report(label: str, done: int, total: int) -> None:
            self._check_subscribed(job)
            job.progress.update(label, done, total)

        started = time.monotonic()
        try:
            with _wait_for_slot(slots, report), report_progress_to(report):
                while pending:
                    logger.debug("Computing %s", pending.key)
                    with suppress(Unavailable):
                        pending.compute()
                    pending = self._move_to_next_result(job)
            logger.info("Finished job %s in %.1f s", job.key, time.monotonic() - started)
        except Cancelled:
            logger.info("Cancelled job %s: it has no subscriber", job.key)
        except Exception as error:
            logger.warning("Job %s failed: %s", job.key, error)
            job.error = error
        finally:
            with self._lock:
                self._remove_job(job)
            job.finished.set()

    def _check_subscribed(self, job: Job) -> None:
        with self._lock:
            self._subscriptions = {
                subscriber: subscription
                for subscriber, subscription in self._subscriptions.items()
                if not subscription.is_expired
            }
            if not any(entry.job is job for entry in self._subscriptions.values()):
                self._remove_job(job)
                raise Cancelled

    def _move_to_next_result(self, job: Job) -> Pending | None:
        """Move `job` to the next result that its first subscriber lacks, and release the others."""
        with self._lock:
            subscriptions = [entry for entry in self._subscriptions.values() if entry.job is job]
        leader = next((entry for entry in subscriptions if entry.may_start), None)
        pending = _find_pending(leader.render) if leader else None
        with self._lock:
            if pending is None or pending.key in self._jobs:
                return None
            self._remove_job(job)
            job.key = pending.key
            self._jobs[job.key] = job
            self._subscriptions = {
                subscriber: subscription
                for subscriber, subscription in self._subscriptions.items()
                if subscription.job is not job or subscription is leader
            }
        return pending

    def _remove_job(self, job: Job) -> None:
        if self._jobs.get(job.key) is job:
            del self._jobs[job.key]


@contextmanager
def _wait_for_slot(
    slots: threading.Semaphore, report: Callable[[str, int, int], None]
) -> Iterator[None]:
    while not slots.acquire(timeout=SLOT_POLL_INTERVAL_S):
        report("Waiting for other work to finish", 0, 0)
    try:
        report("Computing", 0, 0)
        yield
    finally:
        slots.release()


def _find_pending(render: Callable[[], object]) -> Pending | None:
    try:
        render()
    except Pending as pending:
        return pending
    except Cancelled:
        raise
    except Exception:
        return None  # the panel meets the same exception when it renders, and shows it
    return None


def describe_error(error: Exception) -> str:
    """Return the message for a panel. An unexpected exception is logged, and never shown."""
    if isinstance(error, UserError):
        return str(error)
    logger.error("Rendering a panel failed", exc_info=error)
    return "This could not be drawn, which is a fault in gazedash. The server's log has details."
