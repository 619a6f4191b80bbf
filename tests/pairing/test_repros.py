import sys

import pytest

from support.pairing import FIX, PROJECT, RED_TEST, TESTS, Pairing

SPECIAL_CASE = {"calc.py": "def double(n):\n    return {2: 4, 5: 10}.get(n, 0)\n"}
PROBE = "import calc\nassert calc.double(7) == 14, 'seven'\n"


@pytest.mark.slow
def test_an_objection_stands_until_its_repro_passes(project, capsys, monkeypatch):
    project.commit(PROJECT)
    monkeypatch.chdir(project.root)
    pair = Pairing(project, capsys).create("--test-cmd", TESTS, "--set", "proof=off")
    verdict = ("CHANGES_REQUESTED", "--as", "reviewer-1", "--objection", "It knows only two numbers")
    pair.submit("plan")
    assert "none is under review" in pair.refused("verdict", *verdict, "--repro", "1=false")
    pair.verdict("reviewer-1", "APPROVED")
    pair.submit("code", SPECIAL_CASE | RED_TEST)
    probe = project.folder / "probe.py"
    probe.write_text(PROBE)
    repro = ("--repro", f"1={sys.executable} -B probe.py")

    assert "probe.py was not found" in pair.refused("verdict", *verdict, *repro)
    assert pair("verdict", *verdict, *repro, "--repro-file", probe)["phase"] == "CODE_CHANGES_REQUESTED"
    assert "calc.double(7)" in pair.path.read_text().rpartition("\n---\n")[2]
    assert "objection-stands" in pair.refused("submit", "code", "--as", "doer")

    assert pair.submit("code", FIX) == "CODE_SUBMITTED"
    assert pair("status")["objections"][0]["repro"]["latest"]["ending"] == "passed"
    assert pair.verdict("reviewer-1", "APPROVED") == "READY_TO_COMMIT"


@pytest.mark.slow
def test_in_a_run_the_files_that_the_reviewer_added_are_kept(project):
    project.script("""
        STAGE = liza("pair", "status", "any")["next"]["command"].split()[4]

        def doer():
            saved = Path(os.environ["LIZA_FILES"], "repro-1/probe.sh")
            write({"a.txt": "right" if saved.exists() else "wrong"} if STAGE == "code" else {})
            liza("pair", "submit", "any", STAGE, "--text", "Done")

        def reviewer():
            if not (Path("a.txt").exists() and first_time()):
                return liza("pair", "verdict", "any", "APPROVED")
            write({"probe.sh": "grep -q right a.txt"})
            liza("pair", "verdict", "any", "CHANGES_REQUESTED", "--text", "Wrong", "--repro", "1=sh probe.sh")
    """)
    staff = (f"--doer={project.cli}", f"--reviewer={project.cli}", f"--set=sandbox_writable={project.signals}")

    project.liza("pair", "run", "Make it right", "--file", ".liza/adversarial/fix.md", "--yolo", *staff)

    assert project.landed("a.txt", "pair/fix") == "right"
    assert "Its repro `sh probe.sh` passed" in project.turns("reviewer")[-1]["prompt"]
