"""The command that learns from unlabelled audio."""

from earmark.parsers.common import NewCommand


def add_commands(command: NewCommand) -> None:
    pass
