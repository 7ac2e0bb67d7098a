"""Starts `rewardlab serve`, for as long as this Python lives."""

import atexit
import hashlib
import itertools
import os
import re
import secrets
import subprocess
import sys
import tempfile
import time
from collections.abc import Mapping
from pathlib import Path

from rewardlab import _binary, _functions, _study
from rewardlab._trl.client import Client


def connect(source: _study.Source, flags: Mapping[str, object]) -> Client:
    if isinstance(source, str) and source.startswith(("http://", "https://")):
        given = [name for name, value in flags.items() if value]
        if given:
            raise _binary.InputError(f"give {given[0]} to the server at {source}, as --{given[0]}")
        return Client(source)
    return Client(_serve(source, {**flags, "name": flags["name"] or _new_name()}))


_trainings = itertools.count(1)


def _new_name() -> str:
    """Names an arm for one training, which no other may join. A launcher's processes agree."""
    script = Path(sys.argv[0]).stem.strip("-") or "script"
    if int(os.environ.get("WORLD_SIZE", "1")) == 1:
        return f"{script}-{time.strftime('%m%d-%H%M')}-{secrets.token_hex(2)}"
    launch = hashlib.sha256(f"{_launch()} {next(_trainings)}".encode())
    return f"{script}-{launch.hexdigest()[:8]}"


def _launch() -> str:
    """Tells this launch of several processes from any other."""
    if "SLURM_STEP_ID" in os.environ and int(os.environ.get("SLURM_NTASKS", "1")) > 1:
        return f"{os.environ['SLURM_JOB_ID']}.{os.environ['SLURM_STEP_ID']}"
    # A container gives every launcher the same process id, so the time that it began counts too.
    status = Path(f"/proc/{os.getppid()}/stat")
    began = status.read_text().rpartition(")")[2].split()[19] if status.exists() else ""
    return f"{os.getppid()} {began}"


def _serve(source: _study.Source, flags: Mapping[str, object]) -> str:
    argument, document = _study.argument_and_document(source)
    flags = {"addr": "127.0.0.1:0", "with_parent": True, **flags}
    _functions.keep_for(f"{document} {flags}", str(flags["out"] or "runs"))
    with tempfile.TemporaryFile() as given, tempfile.TemporaryFile() as notes:
        given.write(document.encode())
        given.seek(0)
        server = subprocess.Popen(
            _binary.command_line("serve", [argument], flags),
            stdin=given,
            stdout=subprocess.PIPE,
            stderr=notes,
            env=_binary.environment(),
            start_new_session=True,  # A notebook's interrupt is not meant for it.
        )
        assert server.stdout
        address = re.search(rb"http://[\d.:]+", server.stdout.readline())
        if address is None:
            status = server.wait()
            notes.seek(0)
            raise _binary.error_of(status, notes.read().decode().strip())
    atexit.register(_stop, server)
    return address[0].decode()


def _stop(server: subprocess.Popen[bytes]) -> None:
    server.terminate()
    server.communicate()
