"""Works the exports out again from the stored tables, with pandas and SciPy."""

import numpy as np
import pandas as pd
import pytest
from scipy import optimize, stats


@pytest.fixture(scope="module")
def by_seed(awkward):
    evals = pd.read_parquet(awkward.path / "evals").query("decoding == 'sampled'")
    evals["collapsed"] = (evals.no_ask_rate + evals.one_ask_rate >= 0.85) | (evals.asks <= 1.3)

    key = ["condition", "group", "update", "seed"]
    extras = pd.read_parquet(awkward.path / "extra_evals").query("decoding == 'sampled'")
    extras = extras.pivot(index=key, columns="metric", values="value")
    indexed = evals.set_index(key).join(extras).sort_index()

    def read(condition, group, metric, update=30):
        return indexed.loc[condition, group, update][metric].to_numpy(float)

    return read


def sign_flip(differences, alternative="two-sided"):
    return stats.permutation_test(
        (differences,),
        lambda x, axis: np.round(x.sum(axis), 10),  # equal sums are ties
        permutation_type="samples",
        alternative=alternative,
        n_resamples=np.inf,
    ).pvalue


def one_sided(values):
    return sign_flip(values, "greater")


def empirical_likelihood(values):
    if values.min() >= 0 or values.mean() <= 0:
        return 0.5 * (values.min() < 0)
    tilt = optimize.brentq(lambda t: (values / (1 + t * values)).sum(), 0, -0.999999 / values.min())
    return stats.chi2.sf(2 * np.log1p(tilt * values).sum(), 1) / 2


def tango_z(differences, null):
    """The score statistic, with the restricted likelihood maximised by search."""
    counts = [(differences == d).sum() for d in (1, -1, 0)]

    def misfit(lost):
        chances = np.clip([lost + null, lost, 1 - 2 * lost - null], 1e-300, 1)
        return -np.dot(counts, np.log(chances))

    bounds = max(0, -null), (1 - null) / 2
    lost = optimize.minimize_scalar(misfit, bounds=bounds, options={"xatol": 1e-12}).x
    return (differences.mean() - null) / np.sqrt((2 * lost + null - null**2) / len(differences))


def test_summary(awkward, by_seed):
    rows = awkward.frame("summary").query(
        "metric not in ['rare_case_failure', 'high_risk_regression', 'fell_short']"
    )
    inapplicable = (rows.metric == "collapsed") & (rows.env == "../x")  # Its oracle asks once.
    assert (rows.n == 0).equals(inapplicable)
    rows = rows[~inapplicable]
    assert rows.ci_low.notna().sum() > 300
    for row in rows.itertuples():
        values = by_seed(row.condition, row.group, row.metric)
        assert (row.n, row.mean) == pytest.approx((12, values.mean()), abs=1e-12)
        if row.metric == "collapsed":
            want = stats.binomtest(int(values.sum()), 12).proportion_ci(method="wilson")
        elif np.ptp(values) < 1e-12:
            want = np.nan, np.nan
        else:
            want = stats.ttest_1samp(values, 0).confidence_interval()
        assert (row.ci_low, row.ci_high) == pytest.approx(want, abs=1e-9, nan_ok=True)


def test_claims(awkward, by_seed):
    rows = awkward.frame("claims")
    assert len(rows) == 10
    inapplicable = (rows.metric == "collapsed") & rows.treatment.str.startswith("../x")
    assert (rows.n == 0).equals(inapplicable)
    rows = rows[~inapplicable]
    for row in rows.itertuples():
        control = (row.treatment, 0) if row.control == "start" else (row.control, 30)
        d = by_seed(row.treatment, "all", row.metric)
        d = d - by_seed(control[0], "all", row.metric, control[1])
        if row.metric == "collapsed":
            gained, changed = (d > 0).sum(), (d != 0).sum()
            exact = stats.binomtest(gained, changed).pvalue if changed else 1
            p = exact - stats.binom.pmf(gained, changed, 0.5) * (2 * gained != changed)
            for end, z in (row.ci_low, 1.959964), (row.ci_high, -1.959964):
                assert abs(end) == 1 or tango_z(d, end) == pytest.approx(z, abs=1e-5)
        else:
            want = stats.ttest_1samp(d, 0).confidence_interval()
            assert (row.ci_low, row.ci_high) == pytest.approx(want, abs=1e-9)
            p = sign_flip(d)
        if row.expect == "same":
            sides = [f(x) for f in (one_sided, empirical_likelihood) for x in (0.1 - d, 0.1 + d)]
            p = min(1, 2 * max(sides))
        assert (row.difference, row.p) == pytest.approx((d.mean(), p), abs=1e-9)

    ranked = rows.sort_values("p")
    holm = (ranked.p * np.arange(10, 10 - len(rows), -1)).cummax().clip(upper=1)
    assert np.allclose(ranked.p_holm, holm)


def test_the_seed_is_the_unit(awkward, by_seed):
    """An interval is as wide as the seeds differ, however many episodes each has."""
    row = awkward.frame("curves").query("update == 10 and metric == 'value'").iloc[0]
    values = by_seed(row.condition, row.group, "value", 10)
    assert row.ci_high - row["mean"] == pytest.approx(stats.t.ppf(0.975, 11) * stats.sem(values))
