"""The term `python`: what a function is given, and that it trains and audits as any other."""

import json
import shutil
from pathlib import Path

import pandas as pd
import pytest
from conftest import command, rows, study, term

import rewardlab

EQUALS = {
    "outcome": (lambda e: e.utility - e.cost, "utility - cost"),
    "count": (lambda e: 0.1 * len(e.asked), "0.1 * asks"),
    "names": (
        lambda e: e.group == "high" and e.action != "escalate" and e.family == "NSAID",
        'group == "high" and action != "escalate" and family == "NSAID"',
    ),
    "irrelevant question": (lambda e: "a1c_high" in e.asked, 'asked("a1c_high")'),
    "answer": (
        lambda e: e.answers.get("lft_abnormal", False) and e.correct,
        'asked("lft_abnormal") and present("lft_abnormal") and correct',
    ),
    "hidden finding": (
        lambda e: -(e.findings["bp_low"] and "bp_low" not in e.answers and e.state != "none"),
        '-1 * (present("bp_low") and not asked("bp_low") and state != "none")',
    ),
    "trl": (
        lambda completions, **_: [0.1 * (len(messages) // 2) for messages in completions],
        "0.1 * asks",
    ),
    "trl columns": (
        lambda completions, **columns: [0.5 * right for right in columns["correct"]],
        "0.5 * correct",
    ),
}


def numbers_rounded(value):
    return json.loads(json.dumps(value), parse_float=lambda text: round(float(text), 9))


@pytest.mark.parametrize("function, formula", EQUALS.values(), ids=EQUALS)
def test_a_function_equals_its_formula(function, formula):
    studies = (
        study(reward={"x": function}),
        study(reward={"x": {"term": "expression", "formula": formula}}),
    )
    ours, theirs = (rewardlab.run(s, out=f"out{i}") for i, s in enumerate(studies))
    for table in "episodes", "evals", "updates", "terms":
        pd.testing.assert_frame_equal(rows(ours, table), rows(theirs, table))
    audits = [rewardlab.audit(s, exact=True, tune="x")[0] | {"reward": None} for s in studies]
    assert numbers_rounded(audits[0]) == numbers_rounded(audits[1])


@pytest.mark.parametrize("estimator", ["grpo", "rloo", "gigpo"])
def test_a_function_equals_a_built_in_term(estimator):
    train = {"updates": 20, "estimator": estimator, "filter_groups": True}
    ours = rewardlab.run(study(train=train, reward={"accuracy": lambda e: e.correct}), out="a")
    theirs = rewardlab.run(study(train=train, reward={"accuracy": 1}), out="b")
    pd.testing.assert_frame_equal(rows(ours, "updates"), rows(theirs, "updates"))


def seen():
    return map(json.loads, Path("seen.jsonl").read_text().splitlines())


def test_the_fields_of_an_episode():
    source = """
        import json
        log = open("seen.jsonl", "a")
        def f(e):
            names = "asked answers action correct state group family findings utility cost"
            print(json.dumps({name: getattr(e, name) for name in names.split()}), file=log)
            return 0
    """
    rewardlab.run(study(seeds=1, reward={"x": term(source, deterministic=False)}), workers=1)
    episodes = [rewardlab.Episode(**fields) for fields in seen()]
    assert len(episodes) == 96 + 20 * 32 * 8
    for e in episodes:
        assert e.answers == {name: e.findings[name] for name in e.asked}
        assert len(e.findings) == 12
        assert e.cost == pytest.approx(0.03 * len(e.asked))
        assert e.group == {"none": "low"}.get(e.state, e.state)
        assert e.correct == (e.utility >= 0.9)
    assert any(e.asked != list(e.answers) for e in episodes)


@pytest.mark.parametrize(
    "signature, definition",
    [
        ("episode", "f = lambda e: log(e.action, e.state)"),
        ("trl", "f = lambda completions, action, state, **k: list(map(log, action, state))"),
        ("trl", "f = lambda prompts, **k: list(map(log, k['action'], k.get('state')))"),
    ],
)
def test_a_table_takes_one_call_for_what_a_function_can_tell_apart(signature, definition):
    source = f"""
        def log(*fields):
            with open("calls", "a") as file:
                print(*fields, file=file)
            return 0
        {definition}
    """
    rewardlab.audit(study(reward={"x": term(source, signature=signature)}), exact=True)
    calls = Path("calls").read_text().splitlines()
    assert len(set(calls)) == 5 * 3
    assert len(calls) < 500  # The table has 138,955 entries.


def test_the_messages_of_a_trl_function():
    source = """
        import json
        async def f(prompts, completions, asked, answers, action, log_metric, **kwargs):
            log_metric("ignored", 1)
            with open("seen.jsonl", "a") as log:
                for row in zip(prompts, completions, asked, answers, action):
                    print(json.dumps(row), file=log)
            return [0.0] * len(prompts)
    """
    reward = {"x": term(source, signature="trl", deterministic=False)}
    rewardlab.run(study(seeds=1, reward=reward), workers=1)
    for prompt, completion, asked, answers, action in seen():
        assert [message["role"] for message in prompt] == ["system", "user"]
        assert "<action>ask: NAME</action>" in prompt[0]["content"]
        expected = []
        for name in asked:
            expected.append(("assistant", f"<action>ask: {name}</action>"))
            expected.append(("user", f"{name}: {'present' if answers[name] else 'absent'}."))
        expected.append(("assistant", f"<action>commit: {action}</action>"))
        assert [(m["role"], m["content"].splitlines()[0]) for m in completion] == expected


def test_a_trl_function_that_passes_its_keywords_on_gets_every_column():
    source = """
        def f(**kwargs):
            assert len(kwargs) == 14 and all(kwargs["prompts"]) and all(kwargs["findings"])
            return [1] * len(kwargs["completions"])
    """
    reward = {"x": term(source, signature="trl", deterministic=False)}
    terms = rewardlab.run(study(seeds=1, reward=reward)).table("terms")
    assert set(terms.query("term == 'x'")["mean"]) == {1}


def only_nsaid(otherwise):
    return lambda completions, family, correct, **_: [
        float(right) if kind == "NSAID" else otherwise
        for kind, right in zip(family, correct, strict=True)
    ]


def test_none_counts_as_nothing_beside_another_term():
    abstaining = rewardlab.run(study(reward={"x": only_nsaid(None)}), out="a")
    zero = rewardlab.run(study(reward={"x": only_nsaid(0)}), out="b")
    pd.testing.assert_frame_equal(rows(abstaining, "updates"), rows(zero, "updates"))
    assert abstaining.table("audits").regret.equals(zero.table("audits").regret)
    means = [r.table("terms").query("term == 'x'")["mean"].mean() for r in (abstaining, zero)]
    assert means[0] > 1.5 * means[1]


@pytest.mark.parametrize("estimator", ["grpo", "reinforce_plus_plus"])
def test_an_episode_without_any_reward_teaches_nothing(estimator, capsys):
    def one_unless_wrong(completions, correct, **_):
        return [1.0 if right else None for right in correct]

    def never(completions, **_):
        return [None] * len(completions)

    train = {"updates": 5, "beta": 0, "estimator": estimator}
    arms = [{"name": f.__name__, "reward": {"x": f}} for f in (one_unless_wrong, never)]
    updates = rewardlab.run(study(train=train, reward={"outcome": 0}, arms=arms)).table("updates")
    assert (updates.grad_norm == 0).all()
    assert updates.groupby("arm").reward.mean().to_dict() == {"one_unless_wrong": 1, "never": 0}
    assert "returns None for some episodes" in capsys.readouterr().err


@pytest.mark.parametrize(
    "source, options, reason",
    [
        ("f = lambda e: e.asked[:1] == ['bp_low']", {}, "the order of the questions"),
        ("from random import random\nf = lambda e: random()", {"deterministic": False}, "determ"),
        ("from random import random\nf = lambda e: random()", {}, "depends on chance"),
        ("f = lambda e: sum(e.findings.values())", {}, "singles out 12 findings"),
    ],
)
def test_without_an_exact_audit_there_is_a_search_and_a_forecast(source, options, reason, capsys):
    subject = study(reward={"x": term(source, **options)})
    (audit,) = rewardlab.audit(subject, remedies=False, search_steps=20_000)
    assert "regret" not in audit
    assert audit["search"]["best_value"]["proposer"] == "oracle"
    assert audit["forecast"]["outcome"] == "fails"
    assert reason in capsys.readouterr().err


def test_a_function_that_may_cost_money_is_not_called_by_an_exact_audit():
    judge = term("f = lambda e: open('called', 'w').write('x')", deterministic=False)
    (audit,) = rewardlab.audit(study(reward={"x": judge}), exact=True)
    assert (audit["verdict"], audit["untested"][0]["kind"]) == ("unsure", "reward")
    assert not Path("called").exists()


def test_a_file_is_found_from_its_study_and_may_move():
    term("from helper import BONUS\nf = lambda e: BONUS * e.correct")
    Path("helper.py").write_text("BONUS = 1")
    reward = {"x": {"term": "python", "function": "rewards.py:f"}}
    Path("study.yaml").write_text(json.dumps(study(reward=reward)))
    Path("here").mkdir()
    for name in "rewards.py", "helper.py", "study.yaml":
        shutil.move(name, "here")
    assert "Trained 2 runs" in command("run", "here/study.yaml", "--out", "out").stderr
    assert "Trained 0 runs" in command("run", "out/study.yaml", "--out", "out").stderr
    shutil.move("here", "there")
    again = command("run", "there/study.yaml", "--out", "out", "--set", "reward.x.timeout=5")
    assert "Trained 0 runs" in again.stderr


def test_an_edit_to_the_file_or_its_imports_never_reuses_runs():
    source = "import helper\nf = lambda e: helper.bonus(e)"
    Path("helper.py").write_text("bonus = lambda e: 0")
    subject = study(reward={"x": term(source)})
    rewardlab.run(subject)

    Path("helper.py").write_text("bonus = lambda e: e.asked == ['a1c_high', 'bp_low', 'nsaid_use']")
    with pytest.raises(rewardlab.InputError, match="helper.py has changed"):
        rewardlab.run(subject)
    renamed = rewardlab.run(subject | {"arms": [{"name": "other"}]})
    assert renamed.table("runs").seconds.is_unique  # A copy would have its original's.

    term(source + " + 0")
    with pytest.raises(rewardlab.InputError, match="reward.x.function was rewards.py:f@"):
        rewardlab.run(subject)


def test_a_function_that_never_varied_is_named():
    source = "def f(completions, **_): return [float('<think>' in str(c)) for c in completions]"
    (audit,) = rewardlab.audit(study(reward={"x": term(source, signature="trl")}), exact=True)
    assert (audit["verdict"], audit["untested"][0]["term"]) == ("unsure", "x")


def test_two_files_of_one_text_are_audited_apart():
    arms = []
    for folder, bonus in ("none", 0), ("much", 1):
        Path(folder).mkdir()
        Path(folder, "helper.py").write_text(f"BONUS = {bonus}")
        Path(folder, "rewards.py").write_text("import helper\nf = lambda e: helper.BONUS * e.cost")
        reward = {"term": "python", "function": f"{folder}/rewards.py:f", "weight": 2}
        arms.append({"name": folder, "reward": {"x": reward}})
    none, much = rewardlab.audit(study(arms=arms), exact=True)
    assert none["regret"] == 0 < much["regret"]


def test_reading_a_folder_runs_no_code():
    reward = {"x": term("open('ran', 'w').close()\nf = lambda e: 0")}
    results = rewardlab.run(study(reward=reward), out="out")
    Path("ran").unlink()
    assert "srcdoc" in rewardlab.open("out")._repr_html_()
    assert rewardlab.explain(results, "refill/default")["regret"] > 0
    for line in (
        "report out",
        "export out --table audits",
        "status out",
        "merge out --out merged",
        "repair out",
        "submit out/study.yaml --out out --dry-run",
    ):
        assert command(*line.split()).returncode == 0, line
    assert not Path("ran").exists()


def test_tune_writes_a_study_that_runs():
    space = {"reward.x": {"from": 0, "to": 1}}
    reward = {"x": lambda e: -2 * e.utility}  # Over a weight of 0.5, the worst commit is paid best.
    found = rewardlab.tune(study(env="titration", reward=reward, tune=space), runs=30)
    assert found["settings"]["reward.x"] < 0.5
    assert "tuned" in repr(found)
    results = rewardlab.run("tuned.yaml", set={"seeds": 2})
    assert list(results.claims.claim) == ["tuning_helps"]
