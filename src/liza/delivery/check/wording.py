"""The gates' findings, worded for the person who typed `liza check`."""

from msgspec.structs import replace

from liza.delivery.check.target import Target
from liza.model.evidence import Finding
from liza.model.wording import Wording

IN_A_CHECK = Wording(
    set_setting="liza check --set {key}={value}", add_work="add the work, or drop the commits that do nothing"
)

# The gates write for an agent with a task, which must ask a human for what this reader can simply do.
FOR_A_PERSON = {
    "block the task and ask a human for:": "allow it:",
    "a human can ": "you can ",
    "a human must set": "set",
    "and start the run again": "and run `liza check --fresh`",
    "so they are held against no task": "so they are not held against this change",
    "count against a task": "count against this change",
}


def for_a_person(finding: Finding, target: Target) -> Finding:
    detail, remedy = finding.detail, finding.remedy
    for agents, persons in FOR_A_PERSON.items():
        remedy = remedy.replace(agents, persons)
        if finding.kind == "already-failing":  # Other details may quote the project's own output.
            detail = detail.replace(agents, persons)
    if finding.kind == "secret" and target.is_uncommitted:
        detail = detail.replace(f"commit {target.commit:.8}", "not yet committed")
        if ", commit " not in detail:
            remedy = f"take it out, or have git ignore the file. If{remedy.partition('. If')[2]}"
    return replace(finding, detail=detail, remedy=remedy)
