"""Gives the exports to pandas and pdfLaTeX."""

import io
import json
import subprocess

import numpy as np
import pandas as pd
import pytest
from conftest import BINARY

STORED = "updates terms evals extra_evals episodes baselines audits failures".split()
DERIVED = "runs summary comparisons claims curves overview verdicts scores methods".split()


def compiled(root, body, packages, options=""):
    (root / "table.tex").write_text(body)
    (root / "main.tex").write_text(
        rf"\documentclass[{options}]{{article}}\usepackage{{{packages}}}"
        r"\begin{document}\input{table}\end{document}"
    )
    command = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", "main"]
    done = subprocess.run(
        command, check=False, cwd=root, capture_output=True, text=True, errors="replace"
    )
    assert done.returncode == 0, done.stdout[-2000:]
    return done.stdout


@pytest.mark.parametrize("table", STORED)
def test_a_stored_table_exports_whole(awkward, table):
    stored = pd.read_parquet(awkward.path / table)
    text = io.StringIO(awkward.export(table))
    exported = pd.read_csv(text)
    assert list(exported.columns) == list(stored.columns)
    assert len(exported) == len(stored) == len(json.loads(awkward.export(table, form="json")))
    for column in stored.select_dtypes("number"):
        assert sorted(exported[column]) == sorted(stored[column])


def test_names_stay_text(awkward):
    assert "=1+1" in set(awkward.frame("runs").arm)
    arms = set(pd.read_csv(io.StringIO(awkward.export("runs"))).arm)
    assert {"'=1+1", "<b>", "a_b & 50%", "../x"} < arms


def test_scores_are_runs_by_environments(paper):
    scores = {k: np.array(v) for k, v in json.loads(paper.export("scores", form="json")).items()}
    assert {matrix.shape for matrix in scores.values()} == {(2, 3)}
    value = paper.frame("runs").query("condition == 'workup/two_phase'").value
    assert np.allclose(scores["two_phase"][:, 1], (value - 0.601978) / 0.225889, atol=1e-5)


@pytest.mark.parametrize("table", STORED + DERIVED)
def test_latex_compiles_with_booktabs_alone(awkward, table, tmp_path):
    narrowed = ["--where=seed=0"] if table in ("updates", "terms", "evals") else []
    compiled(tmp_path, awkward.export(table, *narrowed, form="latex"), "booktabs")


@pytest.mark.parametrize("table", ["overview", "verdicts", "claims"])
def test_latex_fits_the_page_with_graphicx(paper, table, tmp_path):
    log = compiled(tmp_path, paper.export(table, form="latex"), "booktabs,graphicx")
    assert "Overfull" not in log


def test_a_figure_fills_a_column_unscaled_with_the_users_labels(paper, tmp_path):
    choices = ["--width=229.5pt", "--arms=two_phase,outcome", "--label=outcome=Outcome ± λ"]
    subprocess.run([BINARY, "report", paper.path, "--figures", tmp_path, *choices], check=True)
    figures = sorted(tmp_path.glob("*-refill.pdf"))
    body = r"\typeout{column=\the\columnwidth}" + "".join(
        rf"\begin{{figure}}\includegraphics{{{figure.name}}}\caption{{Mine.}}\end{{figure}}"
        for figure in figures
    )
    log = compiled(tmp_path, body, "graphicx", "twocolumn")
    assert "column=229.5pt" in log
    assert "Overfull" not in log and "Float too large" not in log
    text = subprocess.check_output(["pdftotext", tmp_path / "main.pdf", "-"], text=True)
    assert text.count("Outcome ± λ") >= len(figures) >= 6
    assert "refill:" not in text and "credit" not in text
