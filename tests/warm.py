"""Runs `earmark` commands, each in a fork of this process, which has already loaded what most of them need.

Loading takes most of a short command's time. A line of input is a job, and a line of output is its exit status.
"""

import gc
import json
import os
import signal
import sys

import earmark.cli.options  # noqa: F401
from earmark.cli import main
from tests.remembering import remember_learning


def become(args, cwd, env, stdout, stderr, timeout_s):
    for number, (path, mode) in enumerate([(os.devnull, "rb"), (stdout, "wb"), (stderr, "wb")]):
        with open(path, mode) as file:
            os.dup2(file.fileno(), number)
    os.chdir(cwd)
    os.environ.clear()
    os.environ.update(env)
    signal.alarm(timeout_s)
    sys.exit(main(args))


if __name__ == "__main__":
    remember_learning()
    gc.freeze()
    for line in sys.stdin:
        if not (child := os.fork()):
            become(**json.loads(line))
        print(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), flush=True)
