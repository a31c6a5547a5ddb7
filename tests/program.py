"""Run Python, or the program, as a user does."""

import os
import subprocess
import sys


def python(*arguments, cwd, **environment):
    command, env = [sys.executable, *map(str, arguments)], os.environ | environment
    return subprocess.run(command, capture_output=True, text=True, cwd=cwd, env=env, timeout=240)


def run(*arguments, cwd, **environment):
    return python("-m", "neurovalue", *arguments, cwd=cwd, **environment)
