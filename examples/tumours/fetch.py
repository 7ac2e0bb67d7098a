"""Writes tumours.csv beside this script. It needs `pip install scikit-learn`.

The table is Breast Cancer Wisconsin (Diagnostic), measured and labelled by William Wolberg,
Olvi Mangasarian and Nick Street: UCI Machine Learning Repository, https://doi.org/10.24432/C5DW2B,
under CC BY 4.0. scikit-learn ships a copy, so nothing else is downloaded.
"""

import csv
from pathlib import Path

from sklearn.datasets import load_breast_cancer


def main() -> None:
    table = load_breast_cancer()
    path = Path(__file__).with_name("tumours.csv")
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file)
        writer.writerow([*table.feature_names, "diagnosis"])
        for measurements, state in zip(table.data.tolist(), table.target, strict=True):
            writer.writerow([*measurements, table.target_names[state]])
    print(f"Wrote {len(table.target)} rows to {path}.")


if __name__ == "__main__":
    main()
