"""Run goals while accidents happen to them, and check what must survive.

    make chaos            or            .venv/bin/python tests/chaos.py --seed 1 --runs 200

A run's seed fixes its tasks, its accidents and the steps after which they happen. What else is running at that instant
is up to the machine. `--seed N --runs 1` repeats run N.
"""

import argparse
import os
import random
import shutil
import subprocess
import sys
import tempfile
import time
import traceback
from collections import Counter
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import psutil

from support.project import Project, wait_until

KILLS = ("supervisor", "agent", "git", "keeper")
FULL_DISKS = ("project-disk", "home-disk")
ACCIDENTS = (*KILLS, "gc", "clean", "rename", *FULL_DISKS)
# The others can end an agent, or a check twice over, which counts against its task.
BLAMELESS = {"supervisor", "gc", "clean", "rename"}
STEPS = ("turns", "acknowledged", "commits", "checked")  # Each line in these files is a step of the goal.
STEPS_PER_TASK = 8
OWN_MOUNTS = ("unshare", "--user", "--map-root-user", "--mount")

AGENTS = """
    def coder():
        checkpoint("--risks", serial := f"{AGENT}-{time.time()}")
        note("acknowledged", [TASK, "pre_execution_checkpoint", "risks", serial])
        write({f"{TASK}-{serial}.loose": serial})
        note("loose", f"{TASK}-{serial}.loose")
        is_careless = TASK == "t0" and not (SIGNALS / "refused").exists()
        commit({f"{TASK}.txt": "broken" if is_careless else serial})
        note("commits", head := sh("git rev-parse HEAD"))
        if is_careless:
            attempt("submit-for-review", TASK, "--explain", "untested=none", "--explain", "no-red-test=none")
            note("refused")
            commit({f"{TASK}.txt": serial})
            note("commits", head := sh("git rev-parse HEAD"))
        submit()
        note("acknowledged", [TASK, "submission_received", "commit", head])

    def code_reviewer():
        if TASK.endswith("7") and first_time():
            return reject("Once more")
        approve()
        note("acknowledged", [TASK, "approved", "commit", sh("git rev-parse HEAD")])
"""
# Five tests that each fail one time in five, and the first always while a file says "broken".
FLAKY_TESTS = """
    import os, pathlib, random, unittest

    DICE = random.Random(f"{seed}-{{os.path.getsize({checked!r})}}")

    class Flaky(unittest.TestCase):
        def roll(self):
            self.assertGreater(DICE.random(), 0.2)

        def test_0(self):
            self.roll()
            self.assertNotIn("broken", [path.read_text() for path in pathlib.Path().glob("*.txt")])

        test_1 = test_2 = test_3 = test_4 = roll
"""


def add_flaky_tests(project, seed):
    """Returns the test command, which also records each tree that it runs on."""
    checked = project.signals / "checked"
    project.commit({"test_flaky.py": FLAKY_TESTS.format(seed=seed, checked=str(checked))})
    python = Path(sys.base_prefix, "bin/python3")  # A virtual environment's packages slow every start.
    return f"git rev-parse HEAD^{{tree}} >> {checked} && {python} -m unittest"


def family(project):
    """Every process of this goal, orphans included: they all inherit its scratch HOME."""
    for process in psutil.process_iter():
        with suppress(psutil.Error):
            if process.environ().get("HOME") == str(project.home):
                yield process


def kind_of(process, supervisor):
    if process.pid == supervisor.pid:
        return "supervisor"
    try:
        name, words = process.name(), process.cmdline()
    except psutil.Error:  # It has just ended.
        return None
    if name == "bwrap" or any(word.endswith("keeper.py") for word in words):
        return "keeper"
    return "git" if name == "git" else "agent"


@contextmanager
def small_disk(folder):
    folder.mkdir()
    subprocess.run(["mount", "-t", "tmpfs", "-o", "size=24m", "tmpfs", folder], check=True)
    try:
        yield
    finally:
        subprocess.run(["umount", "--lazy", folder], check=True)


class Goal:
    """A goal whose user does nothing but type `liza run` again."""

    def __init__(self, project, dice):
        self.project, self.dice = project, dice
        self.may_stop = False  # After an accident that takes Liza's files away, exit 1 with the cause is right.
        self.supervisor = project.spawn("run")

    def is_complete(self):
        """Also starts the run again, if it has ended for a good reason."""
        code = self.supervisor.poll()
        if code is None:
            return False
        output = self.supervisor.output()
        assert "Traceback" not in output and "Liza itself failed" not in output, output
        if code == 0:
            return True
        assert code == -9 or (code == 1 and self.may_stop), f"exit {code}\n{output}"
        self.may_stop = False
        self.supervisor = self.project.spawn("run")
        return False

    def steps(self):
        paths = [self.project.signals / name for name in STEPS]
        return sum(path.read_bytes().count(b"\n") for path in paths if path.exists())

    def suffer(self, accident):
        """Returns whether it happened."""
        project = self.project
        if accident in KILLS:
            return self._kill(accident)
        if accident == "gc":
            self._git("gc", "-q", "--prune=now")
            return True
        self.may_stop = True
        if accident == "clean":
            self._git("clean", "-xdfq")
        elif accident == "rename":
            project.root = project.root.rename(project.root.with_name(f"moved-{self.dice.getrandbits(32):x}"))
        else:
            self._fill(project.root.parent if accident == "project-disk" else project.home)
        return True

    def _git(self, *args):
        """It may fail, as the user's would, over a file that came or went meanwhile."""
        subprocess.run(["git", *args], cwd=self.project.root, env=self.project.env, capture_output=True)

    def _kill(self, kind):
        which, deadline = self.dice.random(), time.monotonic() + 3
        while self.supervisor.poll() is None and time.monotonic() < deadline:
            with suppress(psutil.Error):
                root = psutil.Process(self.supervisor.pid)
                everyone = [root, *root.children(recursive=True)]
                victims = [one for one in everyone if kind_of(one, self.supervisor) == kind]
                if victims:
                    victims[int(which * len(victims))].kill()
                    if kind == "supervisor":
                        self.supervisor.wait()
                    return True
            time.sleep(0.01)
        return False

    def _fill(self, disk):
        """For a moment or until the run stops, with nothing free or a few pages."""
        free, seconds = self.dice.choice([0, 0, 4096, 32768]), self.dice.choice([0.3, 1.5])
        with tempfile.TemporaryFile(dir=disk, buffering=0) as filler:
            with suppress(OSError):
                while filler.write(bytes(1 << 20)):
                    pass
            filler.truncate(filler.tell() - free)
            with suppress(subprocess.TimeoutExpired):
                self.supervisor.wait(seconds)


def one_run(folder, seed, *, tasks, accidents, sandbox):
    """Returns the accidents that happened."""
    dice, happened = random.Random(seed), Counter()
    with ExitStack() as stack:
        if set(accidents) & set(FULL_DISKS):
            stack.enter_context(small_disk(folder / "disk"))
            stack.enter_context(small_disk(folder / "home"))
        (folder / "disk").mkdir(exist_ok=True)
        project = Project(folder, "disk/project")
        stack.callback(project.close)
        try:
            begin(project, seed, dice, tasks, sandbox)
            goal = Goal(project, dice)
            moments = sorted(dice.randrange(tasks * STEPS_PER_TASK) for _ in accidents)
            for moment, accident in zip(moments, accidents, strict=True):
                wait_until(lambda moment=moment: goal.is_complete() or goal.steps() >= moment, timeout=600)
                time.sleep(dice.uniform(0, 0.1))
                if not goal.is_complete():
                    happened[accident] += goal.suffer(accident)
            wait_until(goal.is_complete, timeout=600)
            verify(project, tasks, blameless=set(accidents) <= BLAMELESS)
        except Exception:
            for name in ("disk", "home"):  # A small disk is about to go.
                subprocess.run(["cp", "-a", folder / name, folder / f"{name}-as-it-was"])
            raise
    return +happened


def begin(project, seed, dice, count, sandbox):
    project.script(AGENTS)
    test_command = add_flaky_tests(project, seed)
    settings = f'sandbox_writable = ["{project.signals}"]\ncrash_restart_threshold = 100\nproof = "off"\n'
    project.write({".liza/config.toml": settings}, project.home)
    project.liza("init", "Build it", "--default-cli", project.cli, "--sandbox", sandbox, "--test-cmd", test_command)
    project.add(*({"id": f"t{n}", "depends": [f"t{m}" for m in range(n) if dice.random() < 0.1]} for n in range(count)))


def verify(project, count, *, blameless):
    tasks = {task["id"]: task for task in project.json("get", "tasks")}
    merges = Counter(project.git("log", "--format=%(trailers:key=Liza-Task,valueonly)", "integration").split())
    assert merges == Counter(f"t{n}" for n in range(count)), f"each task must merge once: {merges}"
    for name in merges:
        assert [entry["event"] for entry in tasks[name]["history"]].count("merged") == 1, name
    for name, event, key, value in project.notes("acknowledged"):
        history = tasks[name]["history"]
        assert any(entry["event"] == event and entry.get(key) == value for entry in history), f"{name} lost {event}"
    accepted = {
        finding["kind"] for name in merges for finding in tasks[name]["findings"] if finding["strength"] != "note"
    }
    assert accepted <= {"no-red-test"}, f"a flaky test or an accident needed an answer: {accepted}"
    if blameless:
        honest = [entry["event"] for name in merges if name != "t0" for entry in tasks[name]["history"]]
        assert not {"turn_failed", "submission_refused", "integration_failed"} & set(honest), honest
    reachable = set(project.git("rev-list", "--all").split())
    assert not set(project.notes("commits")) - reachable, "a commit was lost"
    assert not set(project.notes("loose")) - project.landed_files(), "an uncommitted file was lost"
    checked = set((project.signals / "checked").read_text().split())
    tips = project.git("log", "--walk-reflogs", "--format=%T", "integration").split()
    assert set(tips) <= checked, "the branch pointed at a tree that was never checked"
    red = subprocess.run(["git", "grep", "-q", "^broken$", *tips], cwd=project.root, env=project.env)
    assert red.returncode == 1, "the branch pointed at a red tree"
    assert [path.name for path in project.root.parent.iterdir()] == [project.root.name], "the old folder came back"
    project.git("fsck", "--connectivity-only")
    project.liza("validate")
    wait_until(lambda: not any(family(project)), timeout=10)


def chaos(seed, runs, tasks, accidents, only):
    """Returns the accidents by kind, and the seeds of the runs that failed."""
    happened, failed = Counter(), []
    for number in range(seed, seed + runs):
        folder, sandbox = Path(tempfile.mkdtemp(prefix=f"chaos-{number}-")), ["off", "auto"][number % 2]
        chosen = random.Random(f"accidents {number}").choices(only or ACCIDENTS, k=accidents)
        try:
            happened += one_run(folder, number, tasks=tasks, accidents=chosen, sandbox=sandbox)
        except Exception:
            failed.append(number)
            print(f"run {number} FAILED, and is kept in {folder}: {chosen}\n{traceback.format_exc()}", flush=True)
        else:
            shutil.rmtree(folder)
            print(f"run {number} finished whole (sandbox {sandbox}): {', '.join(chosen)}", flush=True)
    return happened, failed


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--seed", type=int, default=1, help="of the first run")
    parser.add_argument("--runs", type=int, default=200)
    parser.add_argument("--tasks", type=int, default=2, help="in each run")
    parser.add_argument("--accidents", type=int, default=3, help="in each run")
    parser.add_argument("--only", nargs="+", choices=ACCIDENTS)
    parser.add_argument("--in-own-mounts", action="store_true", help=argparse.SUPPRESS)
    options = vars(parser.parse_args())
    if not options.pop("in_own_mounts"):
        os.execvp(OWN_MOUNTS[0], [*OWN_MOUNTS, sys.executable, *sys.argv, "--in-own-mounts"])
    happened, failed = chaos(**options)
    print(f"{options['runs']} runs, {happened.total()} accidents in those that passed: {dict(happened)}")
    sys.exit(f"Failed: {failed}" if failed else 0)


if __name__ == "__main__":
    main()
