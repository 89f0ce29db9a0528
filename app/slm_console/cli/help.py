"""Help that lists the commands by purpose, and names arguments as the manual does, not by their Python types."""

from typing import Any

import typer
from typer.core import TyperArgument, TyperCommand, TyperGroup

PURPOSES = {
    "Hand over a job": ("cover", "fix", "batch", "jobs"),
    "Get started": ("try", "setup", "connect", "disconnect"),
    "Review and keep the changes": ("patches", "verify", "apply", "undo"),
    "Ask the model one thing": ("find", "call"),
    "See what was done and saved": ("stats", "log", "verdict"),
    "Look after the hosts": ("status", "host", "tunnel", "pull", "fit", "mode"),
    "Measure and check": ("check", "eval", "bench"),
    "For clients": ("serve",),
}


class CommandsByPurpose(TyperGroup):
    def format_options(self, ctx: Any, formatter: Any) -> None:
        width = max(map(len, self.commands))
        for purpose, names in PURPOSES.items():
            listed = [name for name in names if name in self.commands]
            room = formatter.width - width - 4
            with formatter.section(purpose):
                formatter.write_dl(
                    [(name.ljust(width), self.commands[name].get_short_help_str(room)) for name in listed]
                )
        with formatter.section("Options"):
            formatter.write_dl([row for each in self.get_params(ctx) if (row := each.get_help_record(ctx))])


def use_plain_help(tree: typer.Typer) -> None:
    for command in tree.registered_commands:
        command.cls = _PlainHelp
    for group in tree.registered_groups:
        if group.typer_instance:
            use_plain_help(group.typer_instance)


class _PlainHelp(TyperCommand):
    def collect_usage_pieces(self, ctx: Any) -> list[str]:
        return ["[OPTIONS]", *(_name(each) if each.required else f"[{_name(each)}]" for each in self._arguments)]

    def format_options(self, ctx: Any, formatter: Any) -> None:
        options = [each.get_help_record(ctx) for each in self.get_params(ctx) if not isinstance(each, TyperArgument)]
        arguments = [(_name(each), each.help or "") for each in self._arguments]
        for title, rows in (("Arguments", arguments), ("Options", [row for row in options if row])):
            if rows:
                with formatter.section(title):
                    formatter.write_dl(rows)

    @property
    def _arguments(self) -> list[TyperArgument]:
        return [each for each in self.params if isinstance(each, TyperArgument)]


def _name(argument: TyperArgument) -> str:
    return f"{argument.metavar}{'...' * (argument.nargs != 1)}"
