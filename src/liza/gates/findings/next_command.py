"""`runner-changed`: after this change another test command is detected, and it does less than the base's."""

from collections.abc import Collection

from liza.gates.results import Result, files_of, format_list
from liza.model.evidence import Finding, Strength
from liza.model.places import places_mentioned_in, places_of_files


def find(usual: Result, following: Result, base_failures: Collection[str]) -> Finding | None:
    """Both ran on the change. They are compared by file, since two runners name the same test differently."""
    failing = files_of(following.failed) - files_of(base_failures)
    left_out = files_of(usual.passed) - files_of(following.passed)
    if failing:
        problem = f"these fail under it: {format_list(failing)}"
        places = places_of_files(failing)
    elif following.unexplained:
        problem = f"it {following.ending}.\n{following.tail}".strip()
        places = places_mentioned_in(following.tail)
    elif left_out:
        problem = f"no test of these is seen to pass under it: {format_list(left_out)}"
        places = places_of_files(left_out)
    else:
        return None
    detail = f"After this change the detected test command is `{following.command}`, and {problem}"
    return Finding(
        "runner-changed", Strength.ANSWER, detail, "make that command run every test, and pass.", places=places
    )
