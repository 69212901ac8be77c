"""The `arcwise` command. Each subcommand is the attribute `command` of the module of its name."""

import importlib
from typing import Any

import click

import arcwise

_COMMANDS = ("train", "predict", "eval", "compare", "show", "split", "info")


def _one_line(error: Exception) -> str:
    if isinstance(error, OSError) and error.filename is not None:
        return f"{error.filename}: {error.strerror}"
    return " ".join(str(error).splitlines()) or type(error).__name__


class _Commands(click.Group):
    """Loads only the subcommand that runs, and reports bad input without a traceback."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _COMMANDS:
            return None
        command: click.Command = importlib.import_module(f"{__name__}.{cmd_name}").command
        return command

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            raise  # Click ends quietly, as `| head` expects.
        except (ValueError, OSError, ModuleNotFoundError, MemoryError) as error:
            raise click.ClickException(_one_line(error)) from error


@click.group(
    cls=_Commands,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(arcwise.__version__, prog_name="arcwise")
def main() -> None:
    """Train, run and evaluate taggers and parsers.

    \b
    Example:
      arcwise eval gold.conllu system.conllu --html report.html
    """
