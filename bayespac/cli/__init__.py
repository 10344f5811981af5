"""The command line: parse, call, print. Heavy imports wait until a command runs."""

import logging
import os
import sys
import warnings
from typing import Annotated

import typer

from bayespac import __version__
from bayespac.cli import fit, plan, predict, verify
from bayespac.text.escaping import printable

_INTERRUPTED = 130

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for command in (fit.fit, predict.predict, verify.verify, fit.demo, plan.plan):
    app.command()(command)


@app.callback(invoke_without_command=True)
def _about(
    version: Annotated[bool, typer.Option("--version", help="Show the version.")] = False,
) -> None:
    """Bayesian classification with a PAC-Bayes certificate on its error."""
    if version:
        print(f"bayespac {__version__}")
        raise typer.Exit


def main() -> None:
    """Run a command. Bad input ends in one message on standard error and status 1."""
    for stream in (sys.stdout, sys.stderr):
        stream.reconfigure(encoding="utf-8", errors="backslashreplace")  # type: ignore[union-attr]
    notices = logging.StreamHandler()
    notices.setFormatter(logging.Formatter("Notice: %(message)s"))
    logging.getLogger("bayespac").addHandler(notices)
    warnings.formatwarning = lambda message, *_, **__: f"Warning: {printable(message)}\n"
    try:
        app()
    except SystemExit as end:
        if end.code == _INTERRUPTED:  # an orderly exit would wait for a thread that is compiling
            sys.stderr.flush()
            os._exit(_INTERRUPTED)
        raise
    except BrokenPipeError:  # the reader has all that it wants, as with `| head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except OSError as error:
        sys.exit(
            printable(
                f"Error: {error.filename}: {error.strerror}."
                if error.filename
                else f"Error: {error}"
            )
        )
    except (ValueError, TypeError, MemoryError) as error:
        sys.exit(f"Error: {printable(str(error) or 'out of memory.')}")
