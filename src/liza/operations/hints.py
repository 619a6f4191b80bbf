"""Making each suggested `liza` command work as typed in a repository with several goals."""

import re

from liza.git.goal_paths import GoalPaths

_WITHOUT_A_GOAL = "check|pair|ls|do|demo|doctor|help|setup|worker|providers|toolchain|calibrate|eval|version|init"
# `liza run "GOAL"` starts another goal, and a settings file belongs to none.
_COMMAND = re.compile(
    rf"(?<![\w./-])liza (?!(?:{_WITHOUT_A_GOAL})(?![\w-])|run [\"']|config set --(?:project|global))(?=[a-z])"
)
_NEXT_STEP = re.compile(r"(?:^  next: |\bNext: ).*", re.MULTILINE)
_SUGGESTED = re.compile(r"`liza [^`\n]*`|(?:^ +|: +|\()liza .*", re.MULTILINE)


def in_remedy(text: str, goal: GoalPaths) -> str:
    """The unnamed goal needs no `-g`."""
    return _COMMAND.sub(f"liza -g {goal.name} ", text) if goal.name else text


def in_next_steps(text: str, goal: GoalPaths) -> str:
    """For text that also shows what people and agents wrote, which must stay as it is."""
    return _NEXT_STEP.sub(lambda found: in_remedy(found[0], goal), text)


def in_message(text: str, goal: GoalPaths) -> str:
    """Also the commands that stand in backticks or brackets, after a colon, or on a line of their own."""
    return _SUGGESTED.sub(lambda found: in_remedy(found[0], goal), in_next_steps(text, goal))
