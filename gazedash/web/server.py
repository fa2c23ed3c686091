"""Running the app: on waitress for the commands, or as a WSGI callable for another server."""

import logging
import os
import signal
import socket
import sys
import threading
import webbrowser
from pathlib import Path
from types import FrameType
from typing import NoReturn

import waitress
from dash import Dash
from flask import Flask

from gazedash.errors import InputError
from gazedash.simulate import ensure_demo_studies
from gazedash.web.access import Access, build_token_query, generate_token
from gazedash.web.app import create_app
from gazedash.web.registry import StudyRegistry, find_study_directories

THREAD_COUNT = 16
# Above the Import page's upload limit, so that the user sees that page's message.
MAX_WRITABLE_REQUEST_BYTES = 2**36
MAX_READ_ONLY_REQUEST_BYTES = 2**22
SIGNAL_REPEAT_INTERVAL_S = 1.0
SIGNAL_CHECK_INTERVAL_S = 0.2  # on Windows, Ctrl+C does not interrupt a join without a timeout


def run_server(
    app: Dash, access: Access, host: str, port: int, slug: str, open_browser: bool
) -> None:
    """Print the link to the page `slug`, and serve `app` until SIGINT or SIGTERM."""
    # Waitress warns whenever a request is queued, which a dragged slider makes routine.
    logging.getLogger("waitress.queue").setLevel(logging.ERROR)
    # Request threads regain the GIL from background jobs sooner than the default 5 ms.
    sys.setswitchinterval(0.001)
    listener = open_listening_socket(host, port)
    server = waitress.create_server(
        app.server,
        sockets=[listener],
        threads=THREAD_COUNT,
        connection_limit=500,
        max_request_body_size=(
            MAX_WRITABLE_REQUEST_BYTES if access.writable else MAX_READ_ONLY_REQUEST_BYTES
        ),
    )
    for signal_number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(signal_number, _handle_exit_signal)
    link_host = "127.0.0.1" if host == "0.0.0.0" else f"[{host}]" if ":" in host else host
    url = f"http://{link_host}:{listener.getsockname()[1]}/{slug}{build_token_query(access.token)}"
    print(f"gazedash is at {url}", flush=True)
    if access.public:
        rights = "see and change" if access.writable else "see"
        viewers = "Whoever has this link" if access.token else "Anyone who can reach this machine"
        print(f"{viewers} can {rights} the studies, using this machine's address.", flush=True)
    # In a daemon thread: in the main thread, waitress delays the exit for running requests.
    thread = threading.Thread(target=server.run, daemon=True)
    thread.start()
    if open_browser:
        webbrowser.open(url)
    while thread.is_alive():
        thread.join(SIGNAL_CHECK_INTERVAL_S)


def open_listening_socket(host: str, port: int) -> socket.socket:
    """Bind without waitress, whose SO_REUSEADDR lets two Windows servers share a port."""
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        return socket.create_server((host, port), family=family)
    except (OSError, ValueError, TypeError) as error:
        raise InputError(
            f"Cannot listen on {host}, port {port}: {error}. Choose another --host or --port."
        ) from None


def create_wsgi_app() -> Flask:
    """Configure the app from the environment. Its address is unknown, so it always has a token."""
    configured_token = os.environ.get("GAZEDASH_TOKEN")
    access = Access(
        public=True,
        token=configured_token or generate_token(),
        writable=os.environ.get("GAZEDASH_WRITABLE") == "1",
        hosts=tuple(os.environ.get("GAZEDASH_HOSTS", "").split()),
    )
    if not configured_token:
        print(f"Add /{build_token_query(access.token)} to the server's address.", flush=True)
    is_main_thread = threading.current_thread() is threading.main_thread()
    if is_main_thread and signal.getsignal(signal.SIGTERM) == signal.SIG_DFL:
        signal.signal(signal.SIGTERM, _handle_exit_signal)  # waitress-serve installs no handler
    root = os.environ.get("GAZEDASH_STUDIES")
    directories = find_study_directories(Path(root)) if root else []
    server: Flask = create_app(StudyRegistry(directories or ensure_demo_studies()), access).server
    return server


def _handle_exit_signal(signal_number: int, _frame: FrameType | None) -> NoReturn:
    """Exit normally, so that exit handlers remove the temporary directories.

    SystemExit is lost if it is raised inside a finalizer or a bare `except`, so the signal is
    repeated until the main thread has ended.
    """

    def repeat_signal() -> None:
        if threading.main_thread().is_alive():
            signal.raise_signal(signal_number)

    timer = threading.Timer(SIGNAL_REPEAT_INTERVAL_S, repeat_signal)
    timer.daemon = True
    timer.start()
    sys.exit()
