"""Finding the command, and turning whatever happens into output and an exit status."""

import contextlib
import importlib
import json
import logging
import os
import signal
import sys
from collections.abc import Callable, Iterator, Sequence
from types import FrameType

import playfield
from playfield.cli.output import Result, command, table
from playfield.core.errors import BadInputError, PlayfieldError, did_you_mean
from playfield.core.terminal import expand_wildcards, print_any_character
from playfield.core.usercode import UntrustedCodeError
from playfield.runs.signals import stop_signals

# Each command's module has `parser()` and `run(arguments)`, and may have `more_help(arguments)`.
_COMMANDS = {
    "train": ("train", "train an agent on a game"),
    "resume": ("resume", "continue a run from its last checkpoint"),
    "eval": ("evaluate", "score agents on whole games"),
    "watch": ("watch", "show an agent playing, or record it"),
    "play": ("play", "play a game yourself, alone or against agents"),
    "teach": ("teach", "coach an agent with two keys"),
    "match": ("match", "play agents against each other, and rate them"),
    "sweep": ("sweep", "compare learners and settings over several seeds"),
    "report": ("report", "write a page that compares runs"),
    "export": ("export", "write an agent as ONNX, or for Kaggle"),
    "contest serve": ("serve", "serve a game to a Retro Contest agent"),
    "contest score": ("contest_score", "score a learner or an agent by the contest's procedure"),
    "import-roms": ("import_roms", "import console ROMs that you own"),
    "check": ("check", "test a game of your own, and say what to fix"),
    "list": ("listing", "list the games, algos, presets or agents"),
}
_HELP = f"""\
usage: playfield COMMAND [--help] ...

Teach a computer to play any game, on the computer you already have.

{table([("", name, summary) for name, (_, summary) in _COMMANDS.items()])}

Start with: playfield train pong"""


def main(argv: Sequence[str] | None = None) -> int:
    words = list(sys.argv[1:] if argv is None else argv)
    if argv is None and sys.platform == "win32":
        words = expand_wildcards(words)
    return carry_out(lambda: _run(words), words)


def carry_out(job: Callable[[], Result], words: list[str]) -> int:
    os.environ.setdefault("PYGAME_HIDE_SUPPORT_PROMPT", "1")
    print_any_character()
    try:
        # Whatever a game or a library prints is not a result.
        with _signals_as_exceptions(), contextlib.redirect_stdout(sys.stderr), _notices():
            result = job()
    except UntrustedCodeError as error:
        result = _failure(f"{error}\n  {command(*words, '--trust-code')}", 2)
    except PlayfieldError as error:
        result = _failure(str(error), 2 if isinstance(error, BadInputError) else 1)
    except KeyboardInterrupt as interrupt:
        number = interrupt.args[0] if interrupt.args else signal.SIGINT
        result = Result({"status": "interrupted"}, "", error="Interrupted.", status=128 + number)
    try:
        _show(result, "--json" in words)
    except OSError:  # the reader has gone, as `head` does
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    return result.status


def _failure(message: str, status: int) -> Result:
    return Result({"error": message}, "", error=message, status=status)


def _show(result: Result, as_json: bool) -> None:
    if result.error:
        print(result.error, file=sys.stderr)
    if result.data if as_json else result.text:
        print(json.dumps(result.data) if as_json else result.text, flush=True)
    if result.next_command:
        print(f"Next: {result.next_command}", file=sys.stderr)


def _run(words: list[str]) -> Result:
    if not words or words[0] in ("-h", "--help", "help"):
        return Result({"help": _HELP}, _HELP)
    if words[0] == "--version":
        return Result({"version": playfield.__version__}, f"playfield {playfield.__version__}")
    if words[0] == "contest":
        if words[1:] in ([], ["-h"], ["--help"]):
            return _run([])
        words = [" ".join(words[:2]), *words[2:]]
    if words[0] not in _COMMANDS:
        raise BadInputError(
            f"There is no command '{words[0]}'.{did_you_mean(words[0], _COMMANDS)} "
            f"The commands are {', '.join(_COMMANDS)}."
        )
    module = importlib.import_module(f"playfield.cli.{_COMMANDS[words[0]][0]}")
    parser = module.parser()
    arguments = parser.read(words[1:])
    if arguments.help:
        more = module.more_help(arguments) if hasattr(module, "more_help") else ""
        text = (parser.format_help() + more).rstrip()
        return Result({"help": text}, text)
    result: Result = module.run(arguments)
    return result


class _Notices(logging.Handler):
    """Prints to whatever standard error is now, as a live display replaces it."""

    def emit(self, record: logging.LogRecord) -> None:
        prefix = "Warning: " if record.levelno >= logging.WARNING else ""
        print(prefix + record.getMessage(), file=sys.stderr, flush=True)


@contextlib.contextmanager
def _notices() -> Iterator[None]:
    log, handler = logging.getLogger("playfield"), _Notices()
    log.addHandler(handler)
    log.setLevel(logging.INFO)
    log.propagate = False  # some games set up a root handler, which would repeat every line
    try:
        yield
    finally:
        log.removeHandler(handler)
        log.propagate = True


@contextlib.contextmanager
def _signals_as_exceptions() -> Iterator[None]:
    def unwind(number: int, frame: FrameType | None) -> None:
        raise KeyboardInterrupt(number)  # so that workers and partial files are cleaned up

    before = {number: signal.signal(number, unwind) for number in stop_signals()}
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
