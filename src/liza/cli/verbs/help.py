import click

from liza.commands import dispatch
from liza.commands.call import Call, Reply
from liza.commands.verb import Section, verb


@verb("help", Section.SET_UP)
@click.argument("words", nargs=-1, metavar="[all | COMMAND]")
def command(call: Call, words: tuple[str, ...]) -> Reply:
    """Show the everyday commands, all of them, or one command's options."""
    liza = click.get_current_context().find_root().command
    context = click.Context(liza, info_name="liza", obj=call, max_content_width=120)
    if words == ("all",):
        context.meta[dispatch.LIST_ALL] = True
    else:
        for word in words:
            if not isinstance(context.command, click.Group):
                break
            _, inner, _ = context.command.resolve_command(context, [word])
            assert inner
            context = click.Context(inner, context, word)
    return Reply({"help": context.get_help()}, context.get_help())
