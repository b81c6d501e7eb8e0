"""Runs the named benchmarks, or all of them, each in a process of its own."""

import os
import pkgutil
import platform
import subprocess
import sys
from pathlib import Path

HELPERS = {"__main__", "data", "harness"}


def main() -> int:
    known = [module.name for module in pkgutil.iter_modules([str(Path(__file__).parent)]) if module.name not in HELPERS]
    names = sys.argv[1:] or known
    if unknown := set(names) - set(known):
        sys.exit(f"No benchmark is called {min(unknown)!r}. Choose from {', '.join(known)}.")
    print(f"Python {platform.python_version()} on {platform.machine()}, {os.cpu_count()} cores", flush=True)
    runs = [subprocess.run([sys.executable, "-c", f"from benchmarks.{name} import main; main()"]) for name in names]
    return max(abs(run.returncode) for run in runs)


sys.exit(main())
