"""The files of a repro, on their way out of the reviewer's turn and into later ones."""

from msgspec.structs import replace

from liza.agents.spec import Request
from liza.checkouts import saved_files
from liza.checkouts.checkout import Checkout
from liza.model.review import Objections, open_objections

_OPTION = "--repro"


def as_attachments(ledger: Objections) -> dict[str, str]:
    """Attachments are text, so a binary file stays encoded, and its name says so."""
    attachments = {}
    for objection in open_objections(ledger):
        for file in objection.repro.files if objection.repro else ():
            suffix = ".base64" if file.is_base64 else ""
            attachments[f"repro-{objection.number}/{file.path}{suffix}"] = file.content
    return attachments


def are_needed(request: Request) -> bool:
    return any(word.partition("=")[0] == _OPTION for word in request.argv)


def attach(request: Request, checkout: Checkout, commit: str) -> Request:
    """The command will run in other checkouts, so this one's path in it becomes that of wherever it runs."""
    words = []
    for before, word in zip(["", *request.argv], request.argv, strict=False):
        is_command = before == _OPTION or word.startswith(f"{_OPTION}=")
        words.append(word.replace(str(checkout.path), ".") if is_command else word)
    return replace(request, argv=words, added=saved_files.added_since(checkout, commit))
