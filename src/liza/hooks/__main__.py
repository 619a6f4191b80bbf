"""Run by `python -IS`, as `guard [WORKTREE]` or `session PART CLI ROOT [without-contract]`."""

import json
import os
import sys

DENY = 2  # Any other failure would let the tool call through.


def main(kind: str, *args: str) -> int:
    if kind == "session":
        from liza.hooks import session

        if text := session.deliver(int(args[0]), args[1], args[2], contract=not args[3:]):
            print(json.dumps({"hookSpecificOutput": {"hookEventName": "SessionStart", "additionalContext": text}}))
        return 0
    try:
        from liza.hooks import guard

        reason = guard.reason_to_deny(json.loads(sys.stdin.buffer.read()), args[0] if args else None)
    except Exception as error:
        reason = f"it could not be checked ({error!r:.200}). Write it more simply; if that fails too, tell the human."
    if reason:
        print(f"Liza denied this call: {reason}", file=sys.stderr)
    return DENY if reason else 0


if __name__ == "__main__":
    sys.path.append(os.path.dirname(os.path.dirname(os.path.dirname(os.path.abspath(__file__)))))
    sys.exit(main(*sys.argv[1:]))
