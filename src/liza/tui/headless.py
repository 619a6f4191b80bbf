"""The dashboard without a screen: alerts as lines."""

import sys
import time

from liza.model.goal import Need
from liza.operations.workspace import Workspace
from liza.tui.snapshot import Watcher
from liza.util.text import one_line
from liza.views import state_files


def watch(workspace: Workspace, interval: float) -> None:
    """Print every alert, and each thing that comes to wait for the human, until the goal is complete."""
    watcher, printed = Watcher(workspace), 0
    told: list[Need] = []
    while True:
        seen = watcher.look()
        lines = [state_files.alert_line(alert) for alert in seen.alerts[printed:]]
        for need in seen.needs:
            if need not in told:
                message = f"{one_line(need.message, 400)} Next: {need.remedy}"
                lines.append(state_files.alert_text(seen.now, "AWAITING HUMAN", message, True))
        for line in lines:
            print(line, file=sys.stderr, flush=True)
        printed, told = len(seen.alerts), seen.needs
        if seen.complete:
            return
        time.sleep(interval)
