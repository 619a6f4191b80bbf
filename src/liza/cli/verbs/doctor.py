from liza.commands import formats
from liza.commands.call import Call, Reply
from liza.commands.verb import Section, verb
from liza.install import doctor, wording
from liza.util.refusal import Refusal


@verb("doctor", Section.SET_UP)
def command(call: Call) -> Reply:
    """Check providers, logins, the sandbox, links and hooks. It calls no model."""
    try:
        root = call.root
    except Refusal:
        root = None
    checks = list(doctor.run_checks(root))
    rows = []
    for check in checks:
        state = check.state.upper() if check.state == doctor.FAIL else check.state
        rows.append((state, check.subject, wording.short(check.detail, root)))
        if check.remedy:
            rows.append((" ", " ", f"next: {wording.short(check.remedy, root)}"))
    text = formats.table([], rows)
    failed = [check for check in checks if check.state == doctor.FAIL]
    if failed and call.json:
        raise Refusal(failed[0].detail, remedy=failed[0].remedy, details={"checks": checks})
    return Reply({"checks": checks}, text, int(bool(failed)))
