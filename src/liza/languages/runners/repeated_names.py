"""Some runners let tests share a name. Each repeat gets a number, so that the loss of one shows."""

from collections import Counter
from collections.abc import Iterable

from liza.languages.runners.base import Case


def numbered(cases: Iterable[Case]) -> list[Case]:
    """The second case of a name gets ` (2)`, and so on. The name of a whole file stays as it is."""
    seen: Counter[str] = Counter()
    result = []
    for case in cases:
        seen[case.name] += 1
        is_repeat = seen[case.name] > 1 and "::" in case.name
        name = f"{case.name} ({seen[case.name]})" if is_repeat else case.name
        result.append(case._replace(name=name))
    return result
