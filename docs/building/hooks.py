"""What MkDocs changes in a page before it renders it."""

import html
import inspect
import re

import click

from twodelta._cli import twodelta

HELP = re.compile(r"<!-- help: (.*) -->")
LINK_OUT_OF_THE_SITE = re.compile(r"\[([^\]]*)\]\(\.\./([^)]*)\)")


def on_page_markdown(markdown: str, **_: object) -> str:
    markdown = HELP.sub(lambda found: help_of(found[1].split()), markdown)
    # The site has no copy of the repository's other files, so it gives their paths.
    return LINK_OUT_OF_THE_SITE.sub(r"\1 (`\2`)", markdown)


def help_of(words: list[str]) -> str:
    """A command's usage, description and table of flags."""
    context = click.Context(twodelta, info_name=words[0])
    for word in words[1:]:
        context = click.Context(context.command.commands[word], parent=context, info_name=word)
    command = context.command

    usage = " ".join([context.command_path, *command.collect_usage_pieces(context)])
    lines = [f"```text\n{usage}\n```", "", html.escape(inspect.cleandoc(command.help)), ""]
    flags = [each for each in command.params if isinstance(each, click.Option)]
    if flags:
        lines += ["| Flag | Meaning |", "|---|---|"]
    for flag in flags:
        spelling, meaning = flag.get_help_record(context)
        lines.append(f"| <code>{as_cell(spelling)}</code> | {as_cell(meaning)} |")
    return "\n".join(lines)


def as_cell(text: str) -> str:
    return html.escape(text).replace("|", "&#124;").replace("[", "&#91;")
