import pytest

from liza.model.task import Subtask
from support.gates import PYTEST, PYTHON, Gates, detail


@pytest.mark.slow
def test_an_old_test_proves_nothing_because_its_file_now_imports_a_new_name(project):
    tests = """
        from calc import add, double

        def test_add():
            assert add(2, 3) == 5
            assert add(-1, 1) == 0

        def test_add_is_commutative():
            assert add(2, 3) == add(3, 2)
            assert add(2, 2) == double(2)

        def test_double():
            assert double(3) == 6
    """
    change = {"calc.py": ("", "\ndef double(a):\n    return 2 * a\n"), "tests/test_add.py": tests}
    proves = {"1": ("test_add",), "2": ("test_add_is_commutative",), "3": ("test_double",)}

    found = Gates(project, PYTHON, PYTEST, proof="off").submit(change, criteria=("a", "b", "c"), proves=proves)

    assert [bool(proof.problem) for proof in found.proofs] == [True, False, False]
    assert not any(proof.seen_failing for proof in found.proofs)


def test_a_planned_command_may_fail_and_must_be_able_to_run(project):
    fine = ("test -f later.txt", "cd . && ls | wc -l", "tools/check.sh", "newtool --version")
    broken = ("if true; then", "env A=1 absent-one", "false && absent-two", "absent-three | cat")
    planned = (Subtask("Install newtool.", "Done", "tools/", validation=(*fine, *broken)),)

    found = Gates(project, {}).submit({"plan.md": "Plan"}, writes_code=False, planned=planned)

    lines = detail(found, "validation-cannot-run").splitlines()
    assert tuple(line.split("`")[1] for line in lines) == broken
