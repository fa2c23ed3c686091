"""Real server processes on loopback: tokens, read-only defaults, signals and the port."""

import os
import re
import signal
import socket
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path
from urllib.error import HTTPError
from urllib.request import HTTPCookieProcessor, ProxyHandler, Request, build_opener

import pytest

from gazedash.errors import InputError
from gazedash.web.server import open_listening_socket

ROOT = Path(__file__).parents[2]
EXIT_TIMEOUT_S = 30
# Keeps a temporary directory open and a thread pool busy for an hour, then runs a module.
BUSY_PRELUDE = """
import runpy, sys, tempfile, threading, time
from gazedash.progress import map_in_threads
directory = tempfile.TemporaryDirectory()
threading.Thread(target=map_in_threads, args=(time.sleep, [3600] * 4, ""), daemon=True).start()
runpy.run_module(sys.argv.pop(1), run_name="__main__", alter_sys=True)
"""


@contextmanager
def start_process(module, *arguments, **environment):
    with subprocess.Popen(
        [sys.executable, "-c", BUSY_PRELUDE, module, *map(str, arguments)],
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        cwd=ROOT,
        env=os.environ | {name: str(value) for name, value in environment.items()},
    ) as process:
        try:
            yield process
        finally:
            process.kill()


def read_match(process, pattern):
    return next(match for line in process.stdout if (match := re.search(pattern, line))).group()


def make_opener():
    return build_opener(ProxyHandler({}), HTTPCookieProcessor())


def get_status(opener, url, data=None, **headers):
    try:
        with opener.open(Request(url, data, headers)) as response:
            return response.status
    except HTTPError as error:
        return error.code


def test_waitress_serve_requires_token_and_cleans_up_on_sigterm(study_directory, tmp_path):
    arguments = ("waitress", "--listen=127.0.0.1:0", "app:server")
    with start_process(*arguments, GAZEDASH_STUDIES=study_directory, TMPDIR=tmp_path) as process:
        token_query = read_match(process, r"/\?token=\S+")
        url = read_match(process, r"http://\S+")
        opener = make_opener()
        assert get_status(opener, url) == 401
        assert get_status(opener, url, **{"X-Forwarded-For": "192.0.2.9"}) == 401
        assert get_status(opener, f"{url}/health") == 200
        assert get_status(opener, url + token_query) == 200
        assert get_status(opener, f"{url}/aois/save", b"{}") == 405
        assert list(tmp_path.iterdir())
        process.terminate()
        assert process.wait(EXIT_TIMEOUT_S) == 0
    assert list(tmp_path.iterdir()) == []


def test_token_server_is_read_only_and_exits_on_sigint_while_busy(study_directory, tmp_path):
    options = ("--port=0", "--no-browser", "--no-precompute", "--token", 'a+b &c#d;é%41"')
    with start_process("gazedash", "serve", study_directory, *options, TMPDIR=tmp_path) as process:
        link = read_match(process, r"http://\S+")
        url, opener = link.partition("?")[0], make_opener()
        assert get_status(opener, url) == 401
        assert get_status(opener, link) == 200
        assert get_status(opener, f"{url}aois/save", b"{}") == 405
        process.send_signal(signal.SIGINT)
        assert process.wait(EXIT_TIMEOUT_S) == 0
        assert "Traceback" not in process.stdout.read()
    assert list(tmp_path.iterdir()) == []


def test_exit_signal_is_repeated_when_system_exit_is_swallowed():
    program = """
import contextlib, signal, time
from gazedash.web.server import _handle_exit_signal
signal.signal(signal.SIGTERM, _handle_exit_signal)
with contextlib.suppress(SystemExit):
    signal.raise_signal(signal.SIGTERM)
while True:
    time.sleep(0.05)
"""
    assert subprocess.call([sys.executable, "-c", program], timeout=2 * EXIT_TIMEOUT_S) == 0


def test_serve_rejects_invalid_study(tmp_path):
    with start_process("gazedash", "serve", tmp_path, "--no-browser", "--port=0") as process:
        output = process.communicate(timeout=2 * EXIT_TIMEOUT_S)[0]
    assert (process.returncode, "Traceback" in output) == (1, False)
    assert "fixations.csv" in output


def test_port_in_use_raises_input_error():
    with open_listening_socket("127.0.0.1", 0) as listener:
        port = listener.getsockname()[1]
        with pytest.raises(InputError, match=f"port {port}"):
            open_listening_socket("127.0.0.1", port)


def test_windows_socket_does_not_reuse_address(monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(os, "name", "nt")
        listener = open_listening_socket("127.0.0.1", 0)
    with listener:
        assert listener.getsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR) == 0
