"""A results folder holds one run's files, whatever else happens at that moment."""

import signal
import subprocess
import sys
import threading
import time
from pathlib import Path

from neurovalue.io._folder import LOCK, publish

TERMINATED_IN_THE_SWAP = """
import pathlib, signal, sys
from neurovalue.io._folder import publish

move = pathlib.Path.replace

def move_and_be_terminated(source, target):
    move(source, target)
    signal.raise_signal(signal.SIGTERM)

pathlib.Path.replace = move_and_be_terminated
publish(pathlib.Path(sys.argv[1]), {"a": "new", "b": "new"}, ())
"""


def contents(folder):
    files = [file for file in folder.iterdir() if file.name != LOCK]
    return {file.name: file.read_text(encoding="utf-8") for file in files}


def test_sigterm_waits_for_the_swap(tmp_path):
    publish(tmp_path, {"a": "old", "b": "old"}, ())
    ended = subprocess.run([sys.executable, "-c", TERMINATED_IN_THE_SWAP, tmp_path], check=False)
    assert ended.returncode == -signal.SIGTERM
    assert contents(tmp_path) == {"a": "new", "b": "new"}


def test_two_runs_at_once_leave_no_mixture(tmp_path, monkeypatch):
    move = Path.replace

    def move_slowly(source, target):
        time.sleep(0.01)
        return move(source, target)

    monkeypatch.setattr(Path, "replace", move_slowly)
    runs = [
        threading.Thread(target=publish, args=(tmp_path, dict.fromkeys(names, names), ()))
        for names in ("abcd", "dcba")
    ]
    for run in runs:
        run.start()
    for run in runs:
        run.join()
    assert contents(tmp_path) in (dict.fromkeys("abcd", "abcd"), dict.fromkeys("abcd", "dcba"))
