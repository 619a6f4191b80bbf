"""Finding the commands that work on the base, once for each base."""

import hashlib
from collections.abc import Callable

import msgspec
from msgspec.structs import replace

from liza.checkouts.manager import CheckoutManager
from liza.delivery.check.wording import IN_A_CHECK
from liza.gates.examine import examine
from liza.gates.spec import CheckSpec
from liza.model import evidence
from liza.model.config import Config
from liza.model.evidence import Evidence
from liza.util import files
from liza.util.record import Record, load_cached

FOLDER = "check"  # Under `.liza/`.


class _Remembered(Record, frozen=True):
    base: str = ""
    rejected_guesses: tuple[str, ...] = ()


def try_base(
    checkouts: CheckoutManager, base: str, config: Config, say: Callable[[str], None], *, fresh: bool
) -> Evidence:
    """Only a base that works is remembered. The guesses that it rejected are not tried on the next base either."""
    settings = msgspec.json.encode([config.post_worktree_cmd, config.test_cmd, config.require_passing_base])
    path = checkouts.state / FOLDER / f"base-{hashlib.sha256(settings).hexdigest()[:12]}.json"
    known = load_cached(path, _Remembered)
    if fresh or known is None:
        known = _Remembered()
    rejected = tuple(dict.fromkeys([*config.rejected_guesses, *known.rejected_guesses]))
    if known.base == base:
        return Evidence(rejected_guesses=rejected)

    config = replace(config, rejected_guesses=rejected)
    say(f"Setting up and testing {base:.8}, to compare with: {checkouts.commands(config, base).test or 'no tests'}")
    found = examine(checkouts, CheckSpec.for_base(base, config, IN_A_CHECK))
    if not evidence.refuses(found.findings):
        files.replace(path, msgspec.json.encode(_Remembered(base, found.rejected_guesses)).decode())
    return found
