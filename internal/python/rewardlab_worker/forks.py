"""Gives each run of a reward function a new process, without starting Python again.

The worker forks before it has loaded any of the user's code. It then only waits, and if its child
fails, it fails in the same way.
"""

from __future__ import annotations

import contextlib
import gc
import os
import signal
import sys
from typing import NoReturn

# A child exits with this status when its run is over, and it has left nothing running.
CLEAN_END = 113
# Other systems have no fork, or have libraries that break in a fork.
CAN_FORK = sys.platform == "linux"


def is_child() -> bool:
    """Forks. The parent returns only after a clean end of the child."""
    gc.freeze()  # The child's collector would otherwise copy all of the parent's memory.
    child = os.fork()
    if child == 0:
        return True
    usual = signal.signal(signal.SIGABRT, lambda *_: os.kill(child, signal.SIGABRT))  # a time-out
    status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    signal.signal(signal.SIGABRT, usual)
    if status == CLEAN_END:
        return False
    if status < 0:
        with contextlib.suppress(OSError):  # SIGKILL has no handler.
            signal.signal(-status, signal.SIG_DFL)
        os.kill(os.getpid(), -status)
    os._exit(status)


def end_run() -> NoReturn:
    """If the function has started any process, the whole worker ends, and all those with it."""
    sys.exit(CLEAN_END if CAN_FORK and not has_had_children() else 0)


def has_had_children() -> bool:
    import resource  # Windows lacks it.

    try:
        os.waitid(os.P_ALL, 0, os.WEXITED | os.WNOHANG | os.WNOWAIT)
    except ChildProcessError:
        return resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss > 0
    return True
