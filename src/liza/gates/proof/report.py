"""`unproven-code`, `unrun-lines`, `surviving-mutants` and `proof-unmeasured`, from a measurement."""

from collections.abc import Collection, Iterator, Sequence

from liza.gates.proof.measurement import MeasuredLine, Measurement
from liza.gates.results import format_list
from liza.model.evidence import Finding, Strength
from liza.model.places import Place, places_of_files
from liza.util.text import one_line, shortened_list

_MOST_FUNCTIONS = 50
_MOST_LINES = 20
_LONGEST_LINE = 120


def findings(found: Measurement, unsupported: Collection[str], strength: Strength) -> Iterator[Finding]:
    if found.unproven:
        yield Finding(
            "unproven-code",
            strength,
            _listed("No test would notice if these functions were wrong:", found.unproven, _MOST_FUNCTIONS),
            "for each, add a test that compares its result, or its effect, with a value that you worked out yourself.",
            places=_lines(found.unproven),
        )
    if found.unrun:
        detail = _listed("No test runs these changed lines:", found.unrun)
        yield Finding("unrun-lines", Strength.NOTE, detail, places=_lines(found.unrun))
    if found.survivors:
        heading = "The tests still pass with each of these lines in place of the real one:"
        yield Finding(
            "surviving-mutants", Strength.NOTE, _listed(heading, found.survivors), places=_lines(found.survivors)
        )
    gaps = list(_gaps(found, unsupported))
    if gaps:
        remedy = "to measure more, raise the setting proof_budget." if found.needs_time else ""
        unmeasured = places_of_files(unsupported) + _lines(found.unmeasured)
        yield Finding("proof-unmeasured", Strength.NOTE, "\n".join(gaps), remedy, places=unmeasured)


def summary(found: Measurement) -> str:
    return (
        f"With faults put into the changed code: the tests noticed them in {found.proven} of {found.functions}"
        f" functions, and {found.killed} of {found.tried_mutants} mutants."
    )


def _gaps(found: Measurement, unsupported: Collection[str]) -> Iterator[str]:
    if unsupported:
        yield f"Not measured whether the tests would notice wrong code in: {format_list(unsupported)}."
    if found.unmeasured:
        yield _listed("Not measured whether the tests would notice if these functions were wrong:", found.unmeasured)
    if found.functions and not found.lines_measured:
        yield "Not measured which of the changed lines the tests run."
    if found.untried_mutants:
        yield f"Mutants of the changed lines that were not tried, and so are unmeasured: {found.untried_mutants}."
    if found.lost_tests:
        yield f"These tests fail on instrumented code, and were not counted: {format_list(found.lost_tests)}."


def _lines(measured: Sequence[MeasuredLine]) -> tuple[Place, ...]:
    return tuple(Place(path, line) for path, line in sorted((place.path, place.line) for place in measured))


def _listed(heading: str, places: Sequence[MeasuredLine], most: int = _MOST_LINES) -> str:
    in_order = sorted(places, key=lambda place: (place.path, place.line))
    lines = shortened_list([_described(place) for place in in_order], most)
    return "\n  ".join([heading, *lines])


def _described(place: MeasuredLine) -> str:
    where, text = f"{place.path}:{place.line}", one_line(place.text, _LONGEST_LINE)
    if place.function:
        return f"{where} {place.function}: {place.why}: `{text}`"
    return f"{where} `{text}` {place.why}".rstrip()
