import pytest

from liza.model import commit_message, config
from liza.model.commit_message import Change, Convention
from liza.util.refusal import Refusal

PLAIN = ["Add a parser", "Fix: a typo", "Release 1.0"]
TYPED = ["feat(cli): add a parser", "fix!: drop a flag", "Release 1.0"]
BY_AREA = ["cli: add a parser", "net/http: drop a flag", "Release 1.0"]
CODE = ["src/parser/read.py", "src/parser/write.py", "tests/test_read.py"]


@pytest.mark.parametrize(
    ("history", "title", "paths", "subject"),
    [
        (PLAIN, "# Add a greeting.\n\nIn detail", CODE, "Add a greeting"),
        (TYPED[:2], "Add a greeting", CODE, "Add a greeting"),
        (TYPED, "Add a greeting", CODE, "feat: add a greeting"),
        (TYPED, "Stop the crash on empty input", CODE, "fix: stop the crash on empty input"),
        (TYPED, "JSON output", ["README.md"], "docs: JSON output"),
        (TYPED, "Cover the reader", CODE[2:], "test: cover the reader"),
        (TYPED, "perf(io): read once", CODE, "perf(io): read once"),
        (TYPED, commit_message.title_of_fix("totals are off.\nBy one"), CODE, "fix: totals are off"),
        (PLAIN, commit_message.title_of_fix("Totals are off"), CODE, "Fix: Totals are off"),
        (PLAIN, commit_message.title_of_fix("Fix the totals"), CODE, "Fix the totals"),
        (BY_AREA, "Add a greeting", CODE, "parser: add a greeting"),
        (BY_AREA, "Add a greeting", ["src/greet.py"], "greet: add a greeting"),
        (BY_AREA, "Add a greeting", ["a/x.go", "b/y.go"], "all: add a greeting"),
        (PLAIN, f"Totals are off by one. {'It happens often. ' * 5}", CODE, "Totals are off by one"),
        (PLAIN, "Twelve words " * 9, CODE, f"{'Twelve words ' * 5}Twelve…"),
    ],
)
def test_a_subject_follows_the_repositorys_convention(history, title, paths, subject):
    assert commit_message.subject(Change(title, paths=paths), commit_message.convention_of(history)) == subject


def test_a_template_is_filled_once_and_an_unknown_field_is_refused():
    change = Change("Print {task}", "Why", task="code-1", issue="#7")

    message = commit_message.message(change, Convention(), r"[{type}] {title}\n\n{body} {issue}")

    assert message == "[feat] Print {task}\n\nWhy #7\n"
    with pytest.raises(Refusal, match=r"no field \{ticket\}"):
        config.updated(config.Config(), "commit_template", "{ticket}: {title}")
