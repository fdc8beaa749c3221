"""Entry point: picks the subcommand and turns a user's mistake into one line."""

import importlib
import sys

import typer

from beliefd.errors import BeliefdError

# Each is a module of this package whose `command` is a function or a `typer.Typer` group.
COMMANDS = ("serve", "chat", "health", "tables", "fetch", "evaluate", "convert", "train", "export")


def build_app(names: tuple[str, ...] = COMMANDS) -> typer.Typer:
    app = typer.Typer(add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False)
    app.callback(help="Track dialogue state over gRPC: MultiWOZ 2.2 frames and table rows for each turn.")(lambda: None)
    for name in names:
        command = importlib.import_module(f"beliefd.cli.{name}").command
        if isinstance(command, typer.Typer):
            app.add_typer(command, name=name)
        else:
            app.command(name)(command)
    return app


def main() -> None:
    chosen = tuple(name for name in sys.argv[1:2] if name in COMMANDS)
    try:
        build_app(chosen or COMMANDS)(prog_name="beliefd")
    except BeliefdError as error:
        print(f"beliefd: {error}", file=sys.stderr)
        sys.exit(2)
