"""The commands that a remedy names, which differ from mode to mode."""

from liza.util.record import Record


class Wording(Record, frozen=True):
    """As a goal has them, unless given."""

    liza: str = "liza"  # How a command for the human begins.
    set_setting: str = "{liza} config set {key} {value}"
    block: str = "liza mark-blocked"
    rejection: str = "REJECTED"
    to_allow: str = "block the task and ask a human for"
    uncommitted: str = ""  # The commit that Liza made of a person's uncommitted files, if there is one.
    add_work: str = "commit your work"

    def setting(self, key: str, value: str) -> str:
        return self.set_setting.format(liza=self.liza, key=key, value=value)


GOAL = Wording()
