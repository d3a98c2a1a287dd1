"""The command that measures keywords."""

from earmark.parsers.common import NewCommand


def add_commands(command: NewCommand) -> None:
    pass
