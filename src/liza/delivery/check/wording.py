"""How remedies speak to the person who typed `liza check`."""

from liza.model.wording import Wording

IN_A_CHECK = Wording(
    set_setting="liza check --set {key}={value}",
    to_allow="allow it",
    add_work="add the work, or drop the commits that do nothing",
)
