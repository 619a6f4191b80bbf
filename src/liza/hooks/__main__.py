"""Run by `python -IS`. Installed launchers name these forms, so each must keep working:

session PART CLI ROOT [without-contract]
guard [WORKTREE]
permission WORKTREE
pairing guard|prompt|stop CLI ROOT [FEATURE...]
"""

import json
import os
import sys

DENY = 2  # Any other failure would let the tool call through.


def main(kind: str, *args: str) -> int:
    if kind == "session":
        return _session(*args)
    if kind == "guard":
        return _guard(worktree=args[0] if args else None)
    if kind == "permission":
        return _permission(*args)
    hook, cli, root, *features = args
    if os.environ.get("LIZA_AGENT_ID"):  # A turn has its own guard, and its own gates.
        return 0
    root = os.path.realpath(root)
    if hook == "guard":
        # Codex takes the answer "ask" for a fault of the hook, and runs the call.
        return _guard(root=root, can_ask=cli == "claude", features=tuple(features))
    return _prompt_or_stop(hook, root, tuple(features))


def _session(part: str, cli: str, root: str, without_contract: str = "") -> int:
    from liza.hooks import session

    if not part:  # An older launcher sends here the hooks that it does not know, which a teammate may have committed.
        return 0
    text = session.deliver(int(part), cli, root, contract=not without_contract)
    if text:
        print(json.dumps({"hookSpecificOutput": {"hookEventName": "SessionStart", "additionalContext": text}}))
    return 0


def _guard(
    *, worktree: str | None = None, root: str | None = None, can_ask: bool = False, features: tuple[str, ...] = ()
) -> int:
    try:
        from liza.hooks import guard

        event = json.loads(sys.stdin.buffer.read())
        unapproved = False
        if root and features:
            from liza.hooks import session_state

            unapproved = session_state.APPROVAL_GATE in features and not session_state.load(root, event).approved
        objection = guard.judge(event, worktree=worktree, root=root, unapproved=unapproved)
    except Exception as error:
        advice = "Write it more simply; if that fails too, tell the human."
        print(f"Liza denied this call: it could not be checked ({error!r:.200}). {advice}", file=sys.stderr)
        return DENY
    if objection is None:
        return 0
    wants_questions = event.get("permission_mode") not in ("dontAsk", "bypassPermissions")
    if can_ask and wants_questions and not objection.final:
        decision = {"permissionDecision": "ask", "permissionDecisionReason": f"Liza: {objection.reason}"}
        print(json.dumps({"hookSpecificOutput": {"hookEventName": "PreToolUse", **decision}}))
        return 0
    print(f"Liza denied this call: {objection.as_denial(in_turn=bool(worktree))}", file=sys.stderr)
    return DENY


def _permission(worktree: str) -> int:
    """If this fails, Claude Code denies the call."""
    from liza.hooks import permission

    decision = permission.decision(json.loads(sys.stdin.buffer.read()), worktree)
    print(json.dumps({"hookSpecificOutput": {"hookEventName": "PermissionRequest", "decision": decision}}))
    return 0


def _prompt_or_stop(hook: str, root: str, features: tuple[str, ...]) -> int:
    """A failure here is shown to the human. It must neither swallow their message nor keep the session from ending."""
    from liza.hooks import approval, session_state, stop_check

    if not features:
        return 0
    answer = None
    try:
        event = json.loads(sys.stdin.buffer.read())
        with session_state.updating(root, event) as state:
            if hook == "prompt":
                state.approved = approval.after(event["prompt"], approved=state.approved)
            if hook == "prompt" and session_state.STOP_CHECK in features:
                stop_check.at_prompt(root, state)
            if hook == "stop" and session_state.STOP_CHECK in features:
                answer = stop_check.at_stop(root, state, event.get("last_assistant_message") or "")
    except Exception as error:
        answer = {"systemMessage": f"Liza's {hook} hook failed ({error!r:.300}). Run `liza check` yourself."}
    if answer:
        print(json.dumps(answer))
    return 0


if __name__ == "__main__":
    sys.path.append(os.path.dirname(os.path.dirname(os.path.dirname(os.path.abspath(__file__)))))
    sys.exit(main(*sys.argv[1:]))
