"""A failure in a user's function, as one line that points at their code."""

import dis
import linecache
import re
import traceback
from pathlib import Path
from typing import Any

from .._errors import RuleError
from .kernel import Kernel


def explained(failure: Exception, name: str, kernel: Kernel, trial: tuple[Any, ...]) -> Exception:
    """What to raise for a kernel that runs the rule of this name. `trial` is a small job to try in Python."""
    if not kernel.snapshot.functions:
        return failure
    try:
        kernel.interpret(trial)  # Python's own error is the shorter
    except Exception as error:
        failure = error
    return _mistake(name, kernel.snapshot.functions, failure)


def _mistake(name: str, functions: list[Any], failure: Exception) -> RuleError:
    files = {function.__code__.co_filename for function in functions}
    text = re.sub(r"\x1b\[[\d;]*m", "", str(failure))
    code = functions[0].__code__
    places = [(frame.filename, frame.lineno or 0) for frame in traceback.extract_tb(failure.__traceback__)][::-1]
    places += [(file, int(line)) for file, line in re.findall(r"at (.+?) \((\d+)\)", text)]
    quoted = re.findall(r'File "(.+?)", line (\d+)', text)
    places += [(own, int(line)) for file, line in quoted for own in files if Path(own).name == Path(file).name]
    undefined = re.findall(r"name '(\w+)' is not defined", text)
    steps = ((f.__code__.co_filename, step) for f in functions for step in dis.get_instructions(f))
    places += [(file, s.positions.lineno or 0) for file, s in steps if s.positions and s.argval in undefined]
    place = next((p for p in places if p[0] in files), None)
    lines = [line.strip() for line in text.splitlines() if line.strip() and "Failed in nopython" not in line]
    what = f"{type(failure).__name__}: {lines[0][:160] if lines else ''}"
    if undefined:
        what = f"name {undefined[0]!r} is not defined"
    elif type(failure).__module__.startswith("numba"):
        what = f"Numba cannot compile it; use numbers, arrays, math and NumPy only ({lines[0][:160]})"
    elif isinstance(failure, AttributeError) and hasattr(failure.obj, "_fields"):
        what += f". It has {', '.join(failure.obj._fields)}"
    elif (
        place is None
        and isinstance(failure, TypeError | ValueError | AttributeError)
        and not what.startswith("ValueError: it must")
    ):
        what = f"it must return a number for each unit, or a pair (signal, decay), on every path ({what})"
    return blame(name, what, *(place or (code.co_filename, code.co_firstlineno)))


def blame(name: str, what: str, file: str, line: int) -> RuleError:
    source = linecache.getline(file, line).strip()
    return RuleError(f"Rule {name}: {what}.\n  {file}, line {line}{': ' if source else ''}{source}")
