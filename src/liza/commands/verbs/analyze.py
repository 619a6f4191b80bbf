from liza.board import health
from liza.commands import clock_alerts
from liza.commands.call import Call, Reply
from liza.commands.verb import Section, verb
from liza.operations.health import breaker
from liza.util.text import one_line


@verb("analyze", Section.WATCH)
def command(call: Call) -> Reply:
    """Look for a pattern of trouble, and trip the circuit breaker on one."""
    workspace, board = call.workspace, call.workspace.board
    breaker.analyze(workspace)
    clock_alerts.raise_due(workspace)
    trip = health.open_trip(board)
    found = trip.details if trip else {}
    report = workspace.paths.state_file(health.REPORT)
    result = {
        "triggered": bool(trip),
        **{key: found.get(key) for key in ("pattern", "severity", "response", "remedy")},
        "explanation": found.get("message"),
        "evidence": found.get("evidence", []),
        "report_path": report if trip else None,
    }
    if not trip:
        count = len(health.anomalies(board, after=health.acknowledged(board)))
        return Reply(result, f"Circuit breaker: OK. No pattern among the open anomalies ({count}).")
    lines = [
        f"Circuit breaker: TRIGGERED by {found['pattern']} ({found['severity']}).",
        found["message"],
        *(f"  {item['task'] or item['reporter']}: {one_line(item['summary'], 200)}" for item in found["evidence"]),
        f"{found['remedy']} The report is {report}.",
        f"  next: {call.liza} resume",
    ]
    return Reply(result, "\n".join(lines))
