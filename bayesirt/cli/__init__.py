"""The command line."""

import io
import re
import sys
import warnings
from collections.abc import Sequence

from bayesirt.cli.arguments import FLAGS, parser
from bayesirt.errors import InputError

BAD_INPUT, INTERRUPTED = 2, 130

_KEYWORD = re.compile(r"""\b([a-zA-Z_]+)=(?:\[([^\]]*)\]|"(free)"|(True|False|\d+))?""")


def _in_flags(message: object) -> str:
    """Rewrite advice such as ``missing=[9]`` as ``--missing 9``, on one line."""

    def as_flag(match: re.Match[str]) -> str:
        flag, value = "--" + match[1].replace("_", "-"), match[2] or match[3] or match[4] or ""
        if value in ("True", "False"):
            flag, value = flag if value == "True" else f"--no-{flag[2:]}", ""
        return f"{flag} {value}".strip() if flag in FLAGS else match[0]

    return _KEYWORD.sub(as_flag, " ".join(str(message).split())).replace("read_long", "--long")


def main(argv: Sequence[str] | None = None) -> int:
    """Run a command, and return the exit status."""
    arguments = parser().parse_args(argv)
    if isinstance(sys.stdout, io.TextIOWrapper):  # a label that the terminal lacks must not crash
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("default", UserWarning)
            warnings.showwarning = lambda message, *_, **__: print(
                f"Warning: {_in_flags(message)}", file=sys.stderr
            )
            from bayesirt.cli import commands  # slow to import, so not before --help

            return int(getattr(commands, arguments.command)(arguments))
    except (InputError, OSError) as error:
        print(f"Error: {_in_flags(error)}", file=sys.stderr)
        return BAD_INPUT
    except KeyboardInterrupt:
        print("Interrupted.", file=sys.stderr)
        return INTERRUPTED
