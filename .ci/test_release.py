"""Holds this tree to the release: the same run ids and rows.

`make release-check` unpacks the release and builds both programs before it runs these.
"""

import json
import os
import subprocess
from pathlib import Path

import duckdb
import numpy as np
import pandas as pd
import pytest
from safetensors.numpy import load_file

ROOT = Path(__file__).resolve().parent.parent
RELEASE = Path(os.environ["RELEASE_DIR"]).resolve()
PINNED = sorted((ROOT / ".ci/pinned").glob("*.yaml"))
COSTS = ["cost", "accuracy"]


def read_table(folder):
    """Returns a table's rows without their timings, in an order that no batching changes."""
    rows = pd.read_parquet(folder).drop(columns="seconds", errors="ignore")
    # Lists cannot be sorted by, so their text stands in. It keeps every digit.
    for name in rows.columns[rows.dtypes == "object"]:
        rows[name] = rows[name].map(lambda x: repr(x.tolist() if hasattr(x, "tolist") else x))
    return rows


def without_costs(rows):
    """The release has cost and accuracy only where states have a `reference`."""
    if "metric" in rows:
        return rows[~rows.metric.isin(COSTS)]
    for name in {"extra", "optimal"}.intersection(rows):
        parsed = (
            json.loads(text.strip("'") or "{}", object_hook=drop_costs) for text in rows[name]
        )
        rows = rows.assign(**{name: [repr(fields or {}) for fields in parsed]})
    return rows


def drop_costs(fields):
    return {key: value for key, value in fields.items() if key not in COSTS and value != {}}


def in_order(rows):
    return rows.sort_values(list(rows.columns), ignore_index=True)


def assert_same_results(released, current):
    """Every table, column and weight that the release stores is stored again, bit for bit."""
    tables = sorted({file.parent.name for file in released.glob("*/*.parquet")})
    assert {"runs", "updates", "evals", "episodes"} <= set(tables)
    assert read_table(released / "failures").empty
    for table in tables:
        expected = read_table(released / table)
        found = read_table(current / table)[expected.columns]
        expected, found = (in_order(without_costs(rows)) for rows in (expected, found))
        pd.testing.assert_frame_equal(found, expected, check_exact=True, obj=table)
    found, expected = weights(current), weights(released)
    assert expected and found.keys() == expected.keys()
    for name, tensor in expected.items():
        np.testing.assert_array_equal(found[name], tensor, err_msg=name)


def weights(folder):
    return {
        name: tensor
        for file in folder.glob("weights/*.safetensors")
        for name, tensor in load_file(file).items()
    }


@pytest.mark.parametrize("study", PINNED, ids=lambda path: path.stem)
def test_a_pinned_study_gives_the_released_rows(study, tmp_path):
    for tree, name in (RELEASE, "released"), (ROOT, "current"):
        command = [tree / "bin/rewardlab", "run", study, "--no-report", "--out", tmp_path / name]
        subprocess.run(command, check=True)
    assert_same_results(tmp_path / "released", tmp_path / "current")


@pytest.mark.parametrize("example", ["customenv", "customterm"])
def test_a_released_example_compiles_and_gives_the_released_rows(example, tmp_path):
    source = RELEASE / "examples" / example
    files = [file for file in source.glob("*.go") if not file.name.endswith("_test.go")]
    folders = []
    for tree, name in (RELEASE, "released"), (ROOT, "current"):
        work = tmp_path / name
        work.mkdir()
        (work / "study.yaml").write_bytes((source / "study.yaml").read_bytes())
        # Files named one by one take their imports from the module that Go runs in.
        subprocess.run(["go", "build", "-o", work / "example", *files], cwd=tree, check=True)
        subprocess.run([work / "example", "run", "study.yaml"], cwd=work, check=True)
        folders += (work / "runs").iterdir()
    assert_same_results(*folders)


def test_a_released_folder_resumes_and_extends_and_reads_as_one(tmp_path):
    study = ROOT / ".ci/pinned/table.yaml"
    for tree, seeds, name in (RELEASE, 2, "mixed"), (ROOT, 3, "mixed"), (RELEASE, 3, "released"):
        command = [tree / "bin/rewardlab", "run", study, "--out", tmp_path / name]
        subprocess.run([*command, "--set", f"seeds={seeds}"], check=True)
    assert len(list((tmp_path / "mixed/runs").glob("*.parquet"))) == 2
    assert_same_results(tmp_path / "released", tmp_path / "mixed")
    for table in {file.parent for file in (tmp_path / "mixed").glob("*/*.parquet")}:
        if table.name != "cases":
            rows = duckdb.read_parquet(str(table / "*.parquet")).fetchall()
            assert len(rows) == len(pd.read_parquet(table))


def test_a_released_folder_takes_runs_without_an_oracle(tmp_path):
    """A reader may take its schema from any one file, whose columns may not be optional."""
    small = ["--out", tmp_path, "--set", "seeds=1", "--set", "train.updates=2"]
    subprocess.run([RELEASE / "bin/rewardlab", "run", "quickstart", *small], check=True)
    study = ROOT / "examples/machine/study.yaml"
    subprocess.run([ROOT / "bin/rewardlab", "run", study, *small], check=True)
    for table in "evals", "baselines", "episodes":
        files = sorted(str(file) for file in (tmp_path / table).glob("*.parquet"))
        readings = [pd.read_parquet(tmp_path / table)]
        for order in files, files[::-1]:
            readings += [pd.read_parquet(order), duckdb.read_parquet(order).df()]
        for rows in readings:
            assert set(rows.env) > {"machine"}
            assert (rows.oracle_value.isna() == (rows.env == "machine")).all()
