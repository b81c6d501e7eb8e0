"""`nearkin compile` leaves no kernel for later."""

import subprocess
import sys
from importlib import import_module
from pkgutil import walk_packages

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

    packages = map(import_module, ["nearkin", "nearkin_plugins", "nearkin_storage"])
    names = [module.name for package in packages for module in walk_packages(package.__path__, f"{package.__name__}.")]
    found = [each for name in names if not name.endswith("__main__") for each in vars(import_module(name)).values()]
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
