"""One process of a job. REWARDLAB_JOB is the address of the job's server."""

import contextlib
import os
import sys
import threading
import traceback

from rewardlab._binary import RunError
from rewardlab._model.errors import Failure, Refusal
from rewardlab._trl.client import Client

PROTOCOL = 2


def main() -> None:
    client = Client(os.environ["REWARDLAB_JOB"])
    threading.Thread(target=_end_with_server, args=[client], daemon=True).start()
    try:
        _work(client)
    except Failure as failure:
        client.post("failed", kind=failure.kind, error=str(failure))
    except Exception:  # noqa: BLE001
        client.post("failed", kind="failure", error=traceback.format_exc())


def _end_with_server(client: Client) -> None:
    """The server answers this only by going away, however it is stopped."""
    with contextlib.suppress(RunError, ValueError):
        client.post("lifeline")
    os._exit(1)


def _work(client: Client) -> None:
    job = client.post("job", protocol=PROTOCOL)
    if job["device"] != "cpu" and not job["launch"]:
        _hide_other_gpus(int(job["device"].partition(":")[2] or 0))
    os.environ["TRL_EXPERIMENTAL_SILENCE"] = "1"
    try:
        from rewardlab._trl import jobs, setup
    except ModuleNotFoundError as error:
        raise Refusal(
            f"policy.moves: text needs TRL, PyTorch and PEFT, and {sys.executable} lacks "
            f'{error.name}. In a clone of rewardlab, run `pip install ".[models]"`'
        ) from error
    jobs.do(setup.Job(**job), client)


def _hide_other_gpus(index: int) -> None:
    """TRL refuses one process that sees several. This must come before PyTorch looks."""
    visible = os.environ.get("CUDA_VISIBLE_DEVICES")
    kept = [str(index)] if visible is None else visible.split(",")[index : index + 1]
    os.environ["CUDA_VISIBLE_DEVICES"] = ",".join(kept)


main()
