"""The manual's reference pages are true, and its links lead somewhere."""

import re

from liza.commands.call import INTERRUPTED, NEEDS_HUMAN
from liza.model.config import KEYS
from liza.model.evidence import Cause
from support import ROOT, reference, surface

PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])


def page(name):
    return (ROOT / "docs" / name).read_text()


def first_cells(text):
    """The code in the first column of each table."""
    cells = re.findall(r"^\| (.+?) \|", text, re.MULTILINE)
    return {word for cell in cells for word in re.findall(r"`([^`]+)`", cell)}


def test_the_command_reference_is_current():
    assert reference.PAGE.read_text() == reference.text(), "run `make reference`"


def test_every_option_says_what_it_is_for():
    unexplained = [
        f"{name} {option.opts[0]}"
        for name, command in reference.commands()
        for option in reference.options(command)
        if not re.match(r"[^\[]", option.help or "")
    ]

    assert unexplained == []


def test_the_page_on_json_has_each_error_code_and_exit_code_and_no_other():
    exits, _, errors = page("json.md").partition("## Exit codes")[2].partition("## Error codes")

    assert first_cells(errors.partition("\n## ")[0]) == surface.error_codes()
    assert first_cells(exits) == set(map(str, (0, 1, 2, NEEDS_HUMAN, INTERRUPTED)))


def test_every_setting_is_documented():
    assert set(KEYS) - first_cells(page("configuration.md")) == set()


def test_every_kind_of_finding_and_every_cause_is_documented():
    sources = "".join(path.read_text() for path in (ROOT / "src/liza").rglob("*.py"))
    kinds = set(re.findall(r'Finding\(\s*"([a-z-]+)"', sources))
    documented = page("gates.md") + page("adversarial-pairing.md") + page("check.md")

    assert len(kinds) > 10
    assert [name for name in (*kinds, *Cause) if f"`{name}`" not in documented] == []


def test_every_category_of_alert_is_documented():
    sources = "".join(path.read_text() for path in (ROOT / "src/liza").rglob("*.py"))
    categories = set(re.findall(r'\.alert\(\s*\S+,\s*"([A-Z ]+)"', sources))

    assert len(categories) > 10
    assert categories - first_cells(page("breaker.md")) == set()


def test_every_link_between_pages_leads_to_a_file_and_a_heading():
    def anchors(path):
        headings = re.findall(r"^#+ (.+)", path.read_text(), re.MULTILINE)
        return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}

    broken = []
    for source in PAGES:
        for file, anchor in re.findall(r"\]\((?!\w+:)([^)#\s]*)(?:#([^)\s]+))?\)", source.read_text()):
            target = source.parent / file if file else source
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append(f"{source.name}: {file}#{anchor}")

    assert broken == []


def test_the_files_that_a_newcomer_is_sent_to_exist():
    text = page("architecture.md") + (ROOT / "CONTRIBUTING.md").read_text()
    named = set(re.findall(r"`((?:[a-z_]+/)+[a-z_]+\.py)`", text))

    assert len(named) > 10
    assert [name for name in named if not (ROOT / "src/liza" / name).exists() and not (ROOT / name).exists()] == []
