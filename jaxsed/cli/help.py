"""The layout of ``--help``, which is the same for every command."""

from typing import Any

from typer.core import TyperArgument, TyperCommand, TyperGroup

_COMMON = ("folder", "overwrite", "json", "device", "help")


def _write(formatter: Any, sections: dict[str, list[Any]]) -> None:
    for title, rows in sections.items():
        if rows:
            with formatter.section(title):
                formatter.write_dl(rows)


def _usage(argument: TyperArgument) -> str:
    name = (argument.metavar or "").removesuffix("...") + "..." * (argument.nargs == -1)
    return name if argument.required else f"[{name}]"


class Command(TyperCommand):
    """Inputs as the manual writes them, then its own options, then those that commands share."""

    def collect_usage_pieces(self, ctx: Any) -> list[str]:
        return [*(_usage(p) for p in self.params if isinstance(p, TyperArgument)), "[OPTIONS]"]

    def format_options(self, ctx: Any, formatter: Any) -> None:
        inputs, own, common = [], [], []
        for each in self.get_params(ctx):
            if isinstance(each, TyperArgument):
                inputs.append((_usage(each), each.help))
            else:
                (common if each.name in _COMMON else own).append(each.get_help_record(ctx))
        _write(formatter, {"Inputs": inputs, "Options": own, "Common options": common})


class Top(TyperGroup):
    """Each field with its verbs, apart from the commands that serve all fields."""

    def format_commands(self, ctx: Any, formatter: Any) -> None:
        fields, others = [], []
        for name, each in self.commands.items():
            summary = each.get_short_help_str(limit=100)
            if isinstance(each, TyperGroup):
                fields.append((name, f"{summary.removesuffix('.')}: {', '.join(each.commands)}."))
            else:
                others.append((name, summary))
        _write(formatter, {"Analyses": fields, "Other commands": others})
