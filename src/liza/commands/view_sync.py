"""Keeping the board and the files under `.liza/` in step: edits go in, and fresh views come out."""

from functools import partial

from liza.board import records
from liza.model.goal import Progress
from liza.operations.workspace import Workspace
from liza.util import files
from liza.views import state_files
from liza.views.revisions import Rendered


def read_edits(workspace: Workspace) -> None:
    """Apply an edit of `state.yaml`, so that what follows sees it."""
    state_files.read_edit(workspace.board, partial(_apply_edit, workspace))


def refresh(workspace: Workspace) -> None:
    board = workspace.board
    if not board.file_exists():
        return
    apply_edit = partial(_apply_edit, workspace)
    state_files.refresh(board, workspace.pipeline, apply_edit)
    if board.sprint.status is not Progress.IN_PROGRESS:
        _publish_digest(workspace)
        state_files.refresh(board, workspace.pipeline, apply_edit)  # Publishing may have raised an alert.


def write_digest(workspace: Workspace) -> None:
    from liza.reports import digest  # Most commands never need it.

    files.replace(workspace.state / digest.FILE, digest.text(workspace))


def _apply_edit(workspace: Workspace, data: bytes, rendered: Rendered) -> None:
    from liza.operations.goal import edits  # It loads the YAML parser.

    warning = edits.apply(workspace, data, rendered)
    if warning:
        workspace.warnings.append(warning)


def _publish_digest(workspace: Workspace) -> None:
    """Keep the digest, and the checkout that it points into, true for as long as the sprint stands still."""
    from liza.operations.goal import review_folder
    from liza.reports import digest

    board = workspace.board
    seen = board.last_event()
    if records.LAST_DIGEST_EVENT.get(board) == seen and (workspace.state / digest.FILE).exists():
        return
    write_digest(workspace)
    if board.goal.status is Progress.COMPLETED:
        review_folder.remove(workspace)
    else:
        review_folder.bring_up_to_date(workspace)
    records.LAST_DIGEST_EVENT.put(board, seen)
