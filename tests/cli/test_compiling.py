"""`nearkin compile` leaves no kernel for later."""

import re
import subprocess
import sys
from importlib import import_module
from pathlib import Path

from nearkin.cli.app import main
from nearkin_plugins.common.deferred import Deferred


def test_every_kernel_is_compiled():
    # In this process, other tests would have compiled some.
    run = subprocess.run([sys.executable, "-P", __file__], capture_output=True, text=True)
    assert run.returncode == 0, run.stderr
    assert "Compiling levenshtein." in run.stderr
    count, *uncompiled = run.stdout.splitlines()
    assert int(count) > 50
    assert uncompiled == []


def compiled_functions():
    from numba.extending import is_jitted

    found = []
    for package in ("nearkin", "nearkin_plugins", "nearkin_storage"):
        folder = Path(import_module(package).__path__[0])
        for file in folder.rglob("*.py"):
            if re.search(rb"\b(jit|inlined|Deferred)\b", file.read_bytes()):
                name = ".".join([package, *file.relative_to(folder).with_suffix("").parts])
                found += vars(import_module(name.removesuffix(".__init__"))).values()
    return set(filter(is_jitted, (each.compiled if isinstance(each, Deferred) else each for each in found)))


if __name__ == "__main__":
    try:
        main(["compile"])
    except SystemExit as stop:
        assert not stop.code
    functions = compiled_functions()
    # The code of one that another calls is in its caller's.
    called = {id(each.py_func.__globals__.get(name)) for each in functions for name in each.py_func.__code__.co_names}
    kernels = [each for each in functions if id(each) not in called and not each.targetoptions.get("forceinline")]
    print(len(kernels), *(f"{each.__module__}.{each.__name__}" for each in kernels if not each.signatures), sep="\n")
