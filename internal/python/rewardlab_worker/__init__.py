"""The program of a worker, which needs only the standard library.

It is in the binary, and not on disk. So this file is given to `python -c`, and makes the other
modules from their text, which is the first request.
"""

import sys

# The working directory must go first, where a user's file could pass for a standard module.
sys.path = [entry for entry in sys.path if entry]


def boot() -> None:
    import json
    import types

    if sys.version_info < (3, 10):  # noqa: UP036
        sys.exit("rewardlab needs Python 3.10 or later, not " + sys.version)

    sys.modules["rewardlab_worker"] = types.ModuleType("rewardlab_worker")
    for name, source in json.loads(sys.stdin.buffer.readline()):
        module = types.ModuleType("rewardlab_worker." + name)
        sys.modules[module.__name__] = module
        exec(compile(source, "<rewardlab worker>", "exec"), vars(module))  # noqa: S102
    module.main()


if __name__ == "__main__":
    boot()
