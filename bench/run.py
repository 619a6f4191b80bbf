"""Measure the installed `liza`, with sandbox and gates on, and print the table of docs/performance.md.

make bench                      everything, in about ten minutes
make bench ONLY="calls eight"   some of it
"""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path

import psutil
from check import check
from goal_list import goal_list
from package import package
from plain import Plain
from proof import proof
from sandboxes import landlock
from turns import turns

from liza.board.board import Board
from support import crowds
from support.project import Project, wait_until

AGENT = str(Path(__file__).with_name("agent.sh"))
PROBE = """
    def coder():
        def timed(*command):
            began = time.perf_counter()
            subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
            return time.perf_counter() - began
        plan = ("--intent", "Measure", "--validation-plan", "None")
        for _ in range(30):
            note("get", timed("liza", "get", "tasks", TASK))
        for _ in range(30):
            note("checkpoint", timed("liza", "write-checkpoint", TASK, *plan))
        note("measured"), wait_for("never")
"""


@contextmanager
def scratch():
    with tempfile.TemporaryDirectory(prefix="bench-") as folder:
        project = Project(Path(folder))
        try:
            yield project
        finally:
            project.close()


def seconds(action, times=1):
    def once(index):
        began = time.perf_counter()
        action(index)
        return time.perf_counter() - began

    return statistics.median(map(once, range(times)))


def python_start():
    return seconds(lambda _: subprocess.run([sys.executable, "-c", "pass"], env={}), 40)


def goal(project, tasks, *, pause=0, seats=3, stamps=False):
    project.cli = f"exec:{AGENT} {pause} {project.signals if stamps else ''}"
    project.init("--test-cmd", "true", "--sandbox", "required", "--max-instances", seats, tasks=tasks)


def free(count):
    return [{"id": f"t{number}"} for number in range(count)]


def chained(count):
    return [{"id": f"c{number}", "depends": [f"c{number - 1}"] * bool(number)} for number in range(count)]


def moments(project, event):
    coding = [task for task in project.json("get", "tasks") if task["type"] == "coding"]
    entries = ((task["id"], entry) for task in coding for entry in task["history"] if entry["event"] == event)
    return {name: datetime.fromisoformat(entry["time"]).timestamp() for name, entry in entries}


def calls():
    cost = {}
    for size in (10, 10_000):
        with scratch() as project:
            project.script(PROBE)
            project.init("--test-cmd", "true", "--sandbox", "required", tasks=["probe"])
            crowds.fill(project, size - 1, waiting_for="probe")
            run = project.spawn("run")
            wait_until(lambda: project.notes("measured"))
            run.terminate(), run.wait()
            new = ("add-task", "--desc", "One more", "--done", "Done", "--id")
            cost[size] = {
                "checkpoint": statistics.median(project.notes("checkpoint")),
                "get": statistics.median(project.notes("get")),
                "status": seconds(lambda _: project.liza("status"), 11),
                "add": seconds(lambda index, new=new: project.liza(*new, f"new-{index}"), 11),
            }
    p, small, large = python_start(), cost[10], cost[10_000]
    for key, name in (("checkpoint", "write-checkpoint"), ("get", "get tasks ID")):
        yield f"An agent's `{name}`, at 10 and 10,000 tasks", "2.5 P", f"{small[key] / p:.1f} P, {large[key] / p:.1f} P"
    for key, name in (("status", "status"), ("add", "add-task")):
        measured = f"{large[key] / p:.1f} P, {large[key] / small[key]:.2f} times"
        yield f"`liza {name}` at 10,000 tasks, and against 10", "10 P, 1.5 times", measured


def handover():
    with scratch() as project:
        goal(project, chained(11), stamps=True)
        project.run()
        accepted = moments(project, "submitted_for_review")
        gaps = [float((project.signals / f"reviewing-{name}").read_text()) - at for name, at in accepted.items()]
    yield (
        "From an accepted submission to the reviewer's process",
        "8 P",
        f"{statistics.median(gaps) / python_start():.1f} P",
    )


def both_ways(tasks, pause, seats):
    """For Liza and for the plain script: the seconds from the first claim to the last merge, and in all."""
    with scratch() as project:
        goal(project, tasks, pause=pause, seats=seats)
        whole = seconds(lambda _: project.run(timeout=3600))
        ours = max(moments(project, "merged").values()) - min(moments(project, "claimed").values()), whole
    with scratch() as project:
        return ours, Plain(project, [AGENT, str(pause)], seats).run(tasks)


def against(ours, plain):
    return f"{ours / plain:.2f} times ({ours:.2f} s, {plain:.2f} s)"


def eight():
    runs = [both_ways(free(5) + chained(3), 0, 3) for _ in range(21)]
    ours, plain = (statistics.median(run[side][1] for run in runs) for side in (0, 1))
    yield "Eight tasks with instant agents, against a plain script", "3 times", against(ours, plain)


def parallel():
    ours, plain = both_ways(free(32), 5, 8)
    yield "32 tasks, 8 + 8 seats, agents of 5 s, against a plain script", "1.15 times", against(ours[0], plain[0])


def batches():
    for bad, label, target in ((None, "16 approved tasks", 2), ("t11", "The same with one bad", 10)):
        with scratch() as project:
            yield f"{label}: test runs", str(target), str(crowds.runs_to_merge(project, 16, bad))


def seats():
    with scratch() as project:
        goal(project, free(64), pause=15, seats=64)
        run, peak, live = project.spawn("run"), 0, 0
        supervisor, board = psutil.Process(run.pid), Board(project.root / ".liza/board.db")
        while run.poll() is None:
            peak = max(peak, supervisor.memory_info().rss)
            live = max(live, len(board.live_turns()))
            time.sleep(0.2)
        failed = [
            entry for task in project.json("get", "tasks") for entry in task["history"] if "fail" in entry["event"]
        ]
        assert run.returncode == 0 and live >= 64, (live, run.output())
    yield "64 live seats: failures, and the supervisor's memory", "0, 150 MB", f"{len(failed)}, {peak / 1e6:.0f} MB"


def idle():
    with scratch() as project:
        project.init("--test-cmd", "true", tasks=["by-hand"])
        project.liza("claim-task", "by-hand", "coder-9")
        hosts = [psutil.Process(project.spawn("agent", role).pid) for role in crowds.ROLES]
        wait_until(lambda: len(project.json("get", "agents")) > len(hosts))
        time.sleep(5)

        def used():
            return sum(
                int(path.read_text().split()[0])
                for one in hosts
                for path in Path(f"/proc/{one.pid}/task").glob("*/schedstat")
            )

        before = used()
        time.sleep(60)
        share = (used() - before) / 60e9
        yield (
            "13 idle `liza agent` processes together: CPU, launches",
            "0.5% of a core, 0",
            f"{share:.2%}, {len(project.turns())}",
        )


def prompts():
    with scratch() as project:
        largest = max(crowds.prompt_sizes(project).values())
    yield "Contract and prompt with a 1 MB spec and 1,000 tasks", "24 KB", f"{largest / 1000:.1f} KB"


def scale():
    each = {}
    for count in (100, 1000):
        with scratch() as project:
            goal(project, free(count))
            each[count] = seconds(lambda _: project.run(timeout=3600)) / count
    yield "Time per task, 1,000 tasks against 100", "1.3 times", against(each[1000], each[100])


MEASURES = [
    calls,
    handover,
    eight,
    parallel,
    batches,
    seats,
    idle,
    prompts,
    scale,
    package,
    check,
    turns,
    goal_list,
    proof,
]
MEASURES += [landlock]

if __name__ == "__main__":
    print(f"P = {python_start() * 1000:.1f} ms, on {os.cpu_count()} cores with a load of {os.getloadavg()[0]:.1f}\n")
    print("| Measure | Target, at most | Measured |\n|---|---|---|")
    for measure in MEASURES:
        for row in measure() if measure.__name__ in sys.argv[1:] or not sys.argv[1:] else ():
            print(f"| {' | '.join(row)} |", flush=True)
