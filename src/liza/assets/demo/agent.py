"""The demo's scripted agent: an ordinary `exec:` program that plays back `scenes.toml`. No model is involved."""

import json
import os
import subprocess
import sys
import tempfile
import tomllib
from pathlib import Path

SCENES = tomllib.loads(Path(__file__).with_name("scenes.toml").read_text(encoding="utf-8"))
ROLE, TASK = os.environ["LIZA_ROLE"], os.environ["LIZA_TASK_ID"]


def run(*command, stdin=""):
    print("$", *command, flush=True)
    subprocess.run(command, input=stdin, text=True, check=True)


def fails(probe):
    """Really try the code at hand, so that a defect is reported only while it is there."""
    with tempfile.TemporaryDirectory() as folder:
        env = os.environ | {"TODO_FILE": f"{folder}/todo.json"}
        return subprocess.run(probe, shell=True, env=env, stdout=subprocess.DEVNULL).returncode != 0


def write(files):
    for name, text in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(text)


def do(scene):
    files, edits = scene.get("files", {}), scene.get("edits", {})
    touched = ",".join([*files, *edits])
    plan = "Run the tests" if ROLE == "coder" else "Compare with the spec"
    run(
        "liza",
        "write-checkpoint",
        TASK,
        "--intent",
        scene["intent"],
        "--validation-plan",
        plan,
        "--files-to-modify",
        touched,
    )
    write(files)
    for name, (old, new) in edits.items():
        Path(name).write_text(Path(name).read_text().replace(old, new))
    if touched:
        run("git", "add", "--all")
        run("git", "commit", "--quiet", "--allow-empty", "--message", scene["intent"])
    output = [entry for entry in scene.get("output", []) if fails(entry.pop("probe", "false"))]
    if output:
        run("liza", "set-task-output", TASK, "--output", "-", stdin=json.dumps(output))
    try:
        run("liza", "submit-for-review", TASK, *(f"--proves={proof}" for proof in scene.get("proves", [])))
    except subprocess.CalledProcessError:
        if "after-refusal" not in scene:
            raise
        do(scene["after-refusal"])


def review(scene):
    doubt = scene.get("review", {})
    write(doubt.get("files", {}))
    if doubt and fails(doubt["probe"]):
        points = ("--objection", doubt["objection"], "--repro", f"1={doubt['probe']}")
        run("liza", "submit-verdict", TASK, "REJECTED", *points)
    else:
        run("liza", "submit-verdict", TASK, "APPROVED", "--reason", "A scripted approval.")


def main():
    prompt = sys.stdin.read()
    if ROLE == "orchestrator":
        return run("liza", "add-tasks", "--tasks-file", "-", stdin=json.dumps(SCENES["first-tasks"]))
    scene = SCENES[TASK] if TASK in SCENES else SCENES[ROLE.replace("reviewer", "analyst")]
    if ROLE.endswith("reviewer"):
        return review(scene)
    objected = "review" in scene and scene["review"]["objection"].partition("::")[0] in prompt
    return do(scene["rework"] if objected else scene)


main()
