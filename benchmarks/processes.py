"""Each command as a whole process: its first run, with no compiled kernel on disk, and later ones."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

COMMANDS = [
    "demo",
    "rules",
    "trace perceptron paper.csv --rate 0.1",
    "store patterns.npy -o memory",
    "recall memory patterns.npy --json",
    "capacity",
    "fit table.csv --target 9 -o model",
    "predict model table.csv",
    "info model",
    "compare table.csv --target 9",
    "forecast table.csv --target 1",
    "filter table.csv --input 1 --target 2",
]
FIRST_TRACE = (
    "import hebbkit as hk; print(hk.Layer('perceptron', weights=[1, -1]).trace([[1, -2], [0, 1.5]], [-1, -1]))"
)
EXERCISES = f"import runpy; runpy.run_path({str(Path(__file__).parents[1] / 'examples' / 'textbook_exercises.py')!r})"
# The peak comes from the process's own status, since getrusage also counts what its parent held at the fork.
PEAK = (
    "import atexit, re, sys; atexit.register(lambda: print(re.search(r'VmHWM:\\s*(\\d+)', "
    "open('/proc/self/status').read())[1], file=sys.stderr))\n"
)


def measure(code, words=(), folder=None, **settings):
    """Seconds, peak megabytes (on Linux) and output of one Python process."""
    start = time.perf_counter()
    done = subprocess.run(
        [sys.executable, "-c", PEAK + code, *words],
        cwd=folder,
        env=os.environ | settings,
        capture_output=True,
        text=True,
    )
    if done.returncode:
        raise RuntimeError(done.stderr)
    return time.perf_counter() - start, int(done.stderr.split()[-1]) / 1024, done.stdout


def command(line, folder, **settings):
    return measure("from hebbkit.cli import main; sys.exit(main())", line.split(), folder, **settings)


def jobs(rng, threads):
    yardstick = min(measure("import sklearn.linear_model")[0] for _ in range(3))
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "paper.csv").write_text("x1,x2,x3,d\n1,-2,0,-1\n0,1.5,-0.5,-1\n-1,1,0.5,1\n")
        np.save(Path(folder, "patterns.npy"), rng.random((200, 28, 28)) < 0.5)
        X = rng.normal(size=(1000, 8))
        np.savetxt(Path(folder, "table.csv"), np.c_[X, X.sum(axis=1) > 0], "%.4f", ",")
        for number, line in enumerate(COMMANDS):
            cache = Path(folder, f"cache{number}")
            first = command(line, folder, NUMBA_CACHE_DIR=str(cache))[0]
            compiled = {file: file.stat().st_mtime_ns for file in cache.rglob("*.nbc")}
            later = min(command(line, folder, NUMBA_CACHE_DIR=str(cache))[0] for _ in range(3))
            again = sum(file.stat().st_mtime_ns != compiled.get(file) for file in cache.rglob("*.nbc"))
            yield {
                "command": line.split()[0],
                "first run, s": round(first, 2),
                "later, s": round(later, 2),
                "over importing sklearn.linear_model": round(later / yardstick, 2),
                "kernels compiled, first / later": f"{len(compiled)} / {again}",
            }
        scripts = {"the README's first trace": FIRST_TRACE, "textbook_exercises.py": EXERCISES}
        for number, (name, code) in enumerate(scripts.items()):
            cache = Path(folder, f"empty{number}")
            first, later = (measure(code, NUMBA_CACHE_DIR=str(cache))[0] for _ in range(2))
            yield {
                "command": name,
                "first run, s": round(first, 2),
                "later, s": round(later, 2),
                "over importing sklearn.linear_model": round(later / yardstick, 2),
                "kernels compiled, first / later": f"{len(list(cache.rglob('*.nbc')))} in all",
            }
