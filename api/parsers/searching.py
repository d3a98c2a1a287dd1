"""The commands that search recordings."""

from earmark.parsers.common import NewCommand


def add_commands(command: NewCommand) -> None:
    pass
