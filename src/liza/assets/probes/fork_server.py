"""Holds a test runner that has loaded its tests, and runs some of them in a fork whenever Liza asks.

`languages/runners/fork_server.py` is the other end. Each message is one line of JSON.
"""

import builtins
import gc
import json
import os
import signal
import sys
import types
from time import monotonic

import sitecustomize as probe

dumps = json.dumps  # Taken now, since tests may replace it.


def serve(tests, run):
    """Never returns. `tests` are pairs of a name and a test; `run` takes some of the tests, and a `Reporter`."""
    folder = probe.REQUEST["server"]
    try:
        os.mkdir(os.path.join(folder, "taken"))
    except FileExistsError:
        os._exit(1)  # A later step of the command.
    replies = os.open(os.path.join(folder, "replies"), os.O_WRONLY)
    by_name = {}
    for name, test in tests:
        by_name[f"{name} ({len(by_name)})" if name in by_name else name] = test
    functions = [item for item in gc.get_objects() if type(item) is types.FunctionType]
    if hasattr(gc, "freeze"):
        gc.freeze()  # Or a collection in the fork would copy every page.
    send(replies, list(by_name))
    with open(os.path.join(folder, "requests"), encoding="utf-8") as requests:
        for line in requests:
            request = json.loads(line)
            if not request:
                break
            child = os.fork()
            if not child:
                run_in_fork(request, by_name, run, functions, replies)
            _, status = os.waitpid(child, 0)
            send(replies, "hung" if os.WTERMSIG(status) in (signal.SIGPROF, signal.SIGALRM) else "ended")
    os._exit(1)


def send(replies, message):
    data = (dumps(message) + "\n").encode()
    while data:
        data = data[os.write(replies, data) :]


def run_in_fork(request, by_name, run, functions, replies):
    try:
        obstacle = request["rewritten"] and replace_code(functions, request["rewritten"])
        if obstacle:
            send(replies, obstacle)
            return
        reporter = Reporter(request, replies)
        run([by_name[name] for name in reporter.names], reporter)
    finally:
        os._exit(0)


def replace_code(functions, path):
    """Give the functions that are loaded the code that their file has now. Returns the obstacle, if there is one."""
    name = os.path.basename(path)
    named_alike = [function for function in functions if function.__code__.co_filename.endswith(name)]
    filenames = {function.__code__.co_filename for function in named_alike}
    ours = [filename for filename in filenames if os.path.realpath(filename) == path]
    if not ours and any(map(is_installed_copy, filenames)):
        return "installed"
    try:
        with open(path, "rb") as file:
            codes = code_by_place(compile(file.read(), (ours or [path])[0], "exec", dont_inherit=True))
        for function in named_alike:
            old = function.__code__
            new = codes.get((old.co_name, old.co_firstlineno), [])
            if old.co_filename in ours and len(new) == 1:
                function.__code__ = new[0]
    except (SyntaxError, ValueError):
        return "invalid"
    return None


def is_installed_copy(filename):
    if not os.path.isfile(filename):
        return False
    with open(filename, "rb") as file:
        return b"_liza_.enter(" in file.read()


def code_by_place(module):
    places = {}
    waiting = [module]
    while waiting:
        code = waiting.pop()
        places.setdefault((code.co_name, code.co_firstlineno), []).append(code)
        waiting += [constant for constant in code.co_consts if isinstance(constant, types.CodeType)]
    return places


class Reporter:
    """Sends each test's result with the marks that it passed, and ends a test that takes too long."""

    def __init__(self, request, replies):
        self.names = [name for name, _ in request["tests"]]
        self.limits = dict(request["tests"])
        self.stops_at_failure = request["stop_at_failure"]
        self.should_stop = False
        self.replies = replies
        self.seen = os.open(request["seen"], os.O_RDONLY)
        self.shared = []
        if hasattr(builtins, "_liza_"):
            builtins._liza_.reset()
        sys.settrace(None)
        signal.signal(signal.SIGALRM, signal.SIG_DFL)

    def start(self, position):
        self.name = self.names[position]
        self.started = monotonic()
        limit = self.limits[self.name]
        signal.setitimer(signal.ITIMER_PROF, limit)
        signal.setitimer(signal.ITIMER_REAL, 2 * limit + 3)

    def end_of_setup(self):
        """What a fixture computes may serve later tests too."""
        self.shared += self.new_events()

    def finish(self, outcome, reason):
        seconds = monotonic() - self.started
        send(self.replies, [self.name, outcome, reason[:200], seconds, self.new_events(), self.shared])
        self.shared = []
        self.should_stop = outcome == "failed" and self.stops_at_failure

    def new_events(self):
        if hasattr(builtins, "_liza_"):
            builtins._liza_.seen.clear()
        return os.read(self.seen, 1 << 20).decode().splitlines()
