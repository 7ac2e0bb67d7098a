"""Starts `rewardlab serve`, for as long as this Python lives."""

import atexit
import re
import subprocess
import tempfile
from collections.abc import Mapping

from rewardlab import _binary, _functions, _study
from rewardlab._trl.client import Client


def connect(source: _study.Source, flags: Mapping[str, object]) -> Client:
    if isinstance(source, str) and source.startswith(("http://", "https://")):
        given = [name for name, value in flags.items() if value]
        if given:
            raise _binary.InputError(f"give {given[0]} to the server at {source}, as --{given[0]}")
        return Client(source)
    return Client(_serve(source, flags))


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
