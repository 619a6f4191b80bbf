"""What the gates are asked, as plain data."""

from typing import Literal

from liza.checkouts.role_hooks import RoleHooks
from liza.model.config import Config
from liza.util.record import Record


class CheckSpec(Record, frozen=True, kw_only=True):
    occasion: Literal["base", "submit", "merge", "hooks"]
    base: str  # What the commit is compared with: where it branched, or the tip that it would replace.
    commit: str
    config: Config
    writes_code: bool = True
    announced: tuple[str, ...] = ()  # The checkpoint's files.
    validation: tuple[str, ...] = ()
    hooks: RoleHooks = RoleHooks()
    references: tuple[str, ...] = ()  # Each `path` or `path#Heading` must resolve in the commit.
    thorough: bool = False  # Run the whole suite as the merge will, because a merge has sent this work back.
    accepted_losses: tuple[str, ...] = ()  # The files that may have fewer tests after the merge.
