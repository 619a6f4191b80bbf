import click

from liza.commands.call import Call, Reply
from liza.commands.verb import Section, verb
from liza.install import project, provider_settings, wording


@verb("use-system-prompt", Section.SET_UP)
@click.option("--revert", is_flag=True, help="Go back to links and hooks.")
def command(call: Call, revert: bool) -> Reply:
    """Put the pairing contract in Claude Code's and Codex's system prompt.

    Pipeline turns always get theirs that way.
    """
    if not provider_settings.HOOK_FILES.keys() & project.choices(call.root).providers:
        return Reply(
            {},
            "Nothing was changed. Pipeline turns always have the contract in their system prompt,"
            " and neither CLI is set up for pairing here.\n  next: liza init --claude --codex",
        )
    report = project.activate(call.root, system_prompt=not revert)
    closing = "" if revert else "The system prompt has a copy: repeat this after you edit or upgrade the contract."
    return wording.reply(report, call.root, closing)
