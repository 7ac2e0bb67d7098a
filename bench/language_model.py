"""Times an update of a language model against one of TRL's GRPOTrainer.

Both have the same model, start, prompt, batch, LoRA and KL weight, and one-token moves.
"""

import argparse
import json
import sys
import tempfile
from pathlib import Path

import pandas as pd
from command import describe_machine, measure

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
TIMED_UPDATES = 8


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary")
    parser.add_argument("--model", default=MODEL)
    parser.add_argument("--trl-updates", default="2", help="how many to time, after one more")
    args = parser.parse_args()
    describe_machine()

    with tempfile.TemporaryDirectory() as scratch:
        out = Path(scratch, "out")
        study = Path(scratch, "study.yaml")
        # Both runs are evaluated twice, so their difference is the time of the further updates.
        settings = {
            "name": "bench",
            "env": "refill",
            "seeds": 1,
            "policy": {"model": args.model, "dtype": "float32"},
            "start": {"teacher": "oracle", "steps": 30},
            "eval": {"cases": 2, "samples": 1, "episodes": 0},
            "sweep": {"train.updates": [1, 1 + TIMED_UPDATES]},
        }
        study.write_text(json.dumps(settings))
        ours = measure(args.binary, "run", str(study), "--out", str(out), "--no-report")
        short, long = sorted(pd.read_parquet(out / "runs").seconds)
        our_seconds = (long - short) / TIMED_UPDATES
        our_asks = pd.read_parquet(out / "updates").asks.mean()

        start = next(out.glob("starts/*/prompt.json")).parent
        peer = str(Path(__file__).with_name("trl_peer.py"))
        theirs = measure(sys.executable, peer, args.binary, str(start), args.trl_updates)
        their = json.loads(theirs.output.splitlines()[-1])

    print(f"rewardlab: {our_seconds:.2f} s an update, {ours.megabytes:.0f} MB, {our_asks:.1f} asks")
    print(
        f"TRL: {their['seconds']:.1f} s an update, of which {their['playing']:.1f} s are play,"
        f" {theirs.megabytes:.0f} MB, {their['asks']:.1f} asks"
    )
    print(
        f"rewardlab is {their['seconds'] / our_seconds:.1f} times as fast, and"
        f" {(their['seconds'] - their['playing']) / our_seconds:.1f} times if TRL's play were free"
    )


if __name__ == "__main__":
    main()
