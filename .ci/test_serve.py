"""Plays against `serve` with OpenEnv's own client, and watches its page in Chromium."""

import asyncio
import contextlib
import http.server
import json
import re
import signal
import subprocess
import sys
import threading
import urllib.request
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import fastmcp
import numpy as np
import pandas as pd
import pytest
from conftest import BINARY, Folder
from openenv.core import GenericEnvClient
from openenv.core.env_server import types
from openenv.core.mcp_client import MCPToolClient
from playwright.sync_api import expect
from scipy import stats

HOSTILE = "<img src=x onerror=\"document.title='ran'\"><script>document.title='ran'</script>"


@contextlib.contextmanager
def serving(out, *arguments, address="127.0.0.1:0"):
    command = [BINARY, "serve", *arguments, "--addr", address, "--out", out]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            yield re.search(r"http://[\d.:]+", server.stdout.readline())[0]
        finally:
            server.send_signal(signal.SIGINT)
    assert server.returncode == 0


def connect(url):
    return GenericEnvClient(base_url=url).sync()


def oracle(env, *flags):
    return json.loads(subprocess.check_output([BINARY, "oracle", env, "--json", *flags]))


def follow(client, branches, seed):
    """Plays by the oracle's printed tree, seeing only the observations."""
    step, total = client.reset(seed=seed), 0
    while not step.done:
        seen = step.observation
        (branch,) = (b for b in branches if all(b[k] == seen[k] for k in ("family", "evidence")))
        verb = "ask" if branch["asks"] else "commit"
        step = client.step({"action_type": verb, "query": branch["action"]})
        branches, total = branch["children"], total + step.reward
    assert total == pytest.approx(step.observation["result"]["reward"])
    return step.observation["result"]


@pytest.mark.parametrize("env", ["refill", "emergency"])
def test_following_the_oracle_earns_its_value(env, tmp_path):
    tree, exact = oracle(env, "--tree")["tree"], oracle(env)["policies"]["oracle"]
    with serving(tmp_path, env, "--set", "reward.information_gain=0.2") as url, connect(url) as c:
        played = pd.DataFrame(follow(c, tree, seed) for seed in range(800))
        again = [follow(c, tree, 7) for _ in range(6)]
    assert all(result == played.iloc[7].to_dict() for result in again)
    assert abs(played.value.mean() - exact["all"]["value"]) < 3 * played.value.sem()
    assert np.allclose(played.value, played.oracle_value)
    assert len(pd.read_parquet(tmp_path / "episodes")) == 806

    # The report's interval is that of a stratified sample of the 800 cases.
    row = Folder(tmp_path).frame("summary").query("metric == 'value' and group == 'all'").iloc[0]
    groups = played.groupby("group").value.agg(["mean", "var", "count"])
    share = pd.Series({group: exact[group]["share"] for group in groups.index})
    parts = share**2 * groups["var"] / groups["count"]
    freedom = parts.sum() ** 2 / (parts**2 / (groups["count"] - 1)).sum()
    interval = stats.t.interval(0.95, freedom, share @ groups["mean"], parts.sum() ** 0.5)
    assert (row.n, row.ci_low, row.ci_high) == pytest.approx((800, *interval))


def test_http_answers_fit_openenvs_types(tmp_path):
    def get(path, body=None):
        data = body and json.dumps(body).encode()
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        return json.load(opener.open(url + path, data))

    with serving(tmp_path, "titration") as url:
        types.HealthResponse(**get("/health"))
        types.EnvironmentMetadata(**get("/metadata"))
        schema = types.SchemaResponse(**get("/schema"))
        assert types.State(**get("/state")).step_count == 0
        first = types.ResetResponse(**get("/reset", {"seed": 1}))
        last = types.StepResponse(**get("/step", {"action": first.observation["legal"][0]}))
        assert last.done and types.State(**get("/state")).step_count == 1
        assert {*first.observation, *last.observation} <= set(schema.observation["properties"])
        with connect(url) as client, pytest.raises(RuntimeError, match="reset to begin"):
            client.step({"message": "too soon"})


class Judge(http.server.BaseHTTPRequestHandler):
    """Finds every criterion met, but cannot judge an episode that gives a high dose."""

    def do_POST(self):
        asked = self.rfile.read(int(self.headers["Content-Length"]))
        verdict = "Hm." if b"commit: high" in asked else '{"criteria_met": true}'
        self.send_response(200)
        self.end_headers()
        self.wfile.write(json.dumps({"choices": [{"message": {"content": verdict}}]}).encode())


def test_a_judged_rubric_is_a_term_whose_missing_verdict_leaves_no_reward(tmp_path):
    criteria = [{"criterion": "Good.", "points": 4}, {"criterion": "Bad.", "points": -1}]
    prompt = [{"role": "user", "content": ""}]
    rubric = tmp_path / "rubric.jsonl"
    rubric.write_text(json.dumps({"prompt_id": "titration", "prompt": prompt, "rubrics": criteria}))
    judge = http.server.ThreadingHTTPServer(("127.0.0.1", 0), Judge)
    threading.Thread(target=judge.serve_forever, daemon=True).start()
    flags = f"--set reward.outcome=0 --rubric {rubric} --rubric-weight 2 --judge-model m".split()
    flags += ["--judge-base-url", f"http://127.0.0.1:{judge.server_port}/v1"]
    with serving(tmp_path / "out", "titration", *flags) as url, connect(url) as client:
        for reply, score in ("commit: low", 0.75), ("commit: high", None), ("give_up", -0.25):
            client.reset(seed=1)
            step = client.step({"message": reply})
            assert step.observation["terms"] == {"judged_rubric": score}
            assert step.reward == (score and 2 * score)
    assert sorted(pd.read_parquet(tmp_path / "out/terms")["mean"]) == [-0.25, 0.75]
    assert "a rubric judged by m (weight 2)" in Folder(tmp_path / "out").export("methods")

    responses = tmp_path / "responses.jsonl"
    responses.write_text('{"prompt_id": "titration", "response": "commit: high"}')
    command = [BINARY, "rubrics", "judge", rubric, responses, "--out", tmp_path / "judged"]
    subprocess.run([*command, "--model=m", "--base-url", flags[-1]], check=True)
    judge.shutdown()
    verdicts = pd.read_parquet(tmp_path / "judged/verdicts")
    assert verdicts.criteria_met.isna().tolist() == [True, True]


@pytest.fixture
def watch(browser):
    complaints = []

    def opened(url, width=1100):
        page = browser.new_page(viewport={"width": width, "height": 900})
        page.on("request", lambda r: r.url.startswith(url) or complaints.append(r.url))
        page.on("pageerror", lambda error: complaints.append(error))
        page.goto(url)
        pages.append(page)
        return page

    pages = []
    yield opened
    for page in pages:
        page.close()
    assert complaints == []


def test_the_page_follows_episodes_and_a_models_text_stays_text(tmp_path, watch):
    with serving(tmp_path, "titration") as url, connect(url) as client:
        page = watch(url, width=380)
        expect(page.locator("#live")).to_have_text("No episode is under way.")
        client.reset(seed=1)
        client.step({"message": HOSTILE})
        client.step({"message": "<action>ask: chf</action>"})
        rows = page.locator("#live tr")
        expect(rows.nth(1)).to_contain_text("✗ malformed" + HOSTILE)
        expect(rows.nth(2)).to_contain_text(re.compile(r"chf\? (yes|no)"))
        expect(rows.nth(2)).to_contain_text(oracle("titration", "--tree")["tree"][0]["action"])
        expect(page.locator("#live")).not_to_contain_text("risk)")
        for update in range(3):
            client.step({"message": "commit: high"})
            client.reset(seed=update, update=update + 1)
        expect(page.locator("#done article")).to_have_count(3)
        expect(page.locator("#modes")).to_contain_text("premature")
        expect(page.locator("#values polyline")).to_have_count(2)
        assert page.locator("img").count() == 0 and page.title() == "rewardlab serve"
        assert page.evaluate("document.documentElement.scrollWidth") <= 380
    expect(page.locator("#lost")).to_be_visible()

    subprocess.run([BINARY, "report", tmp_path], check=True)
    report = watch((tmp_path / "report.html").as_uri())
    expect(report.locator("#curves-titration")).to_contain_text("premature_rate")
    assert report.locator("img").count() == 0
    assert report.title() == "Episodes of titration · rewardlab"
    expect(report.locator(".answer")).to_contain_text("It takes 10 high-risk cases to tell")


def test_the_page_shows_a_workflows_queue_and_budget(tmp_path, watch):
    with serving(tmp_path, "disaster") as url, connect(url) as client:
        page = watch(url)
        client.reset(seed=1, group="low")
        for verb, query in [
            ("classify", "medical"),
            ("set_priority", "urgent"),
            ("draft_reply", "Help is on the way. Stay safe."),
            ("submit_ticket", ""),
        ]:
            assert "fault" not in client.step({"action_type": verb, "query": query}).observation
        expect(page.locator("#live")).to_contain_text("budget: 9 of 40 spent")
        expect(page.locator("#live .now")).to_have_text("2")
        expect(page.locator("#asking")).to_be_hidden()
        expect(page.locator("#live .ticket")).to_have_text(
            [re.compile(rf"Ticket {place} of \d: \w") for place in (1, 2)]
        )


def test_a_card_names_its_episode_and_stays_where_it_was_scrolled(tmp_path, watch):
    with serving(tmp_path, "disaster") as url, connect(url) as client, connect(url) as other:
        page = watch(url)
        seen = client.reset(seed=41, episode_id="mine").observation
        for _ in range(11):
            seen = client.step(seen["legal"][0]).observation
        expect(page.locator("#live")).to_contain_text("seed 41, id mine")
        expect(page.locator("#live .now")).to_have_text("3")
        box = page.locator("#live article", has_text="id mine").locator(".scroll")
        box.evaluate("box => box.scrollTop = 20")
        rows = box.locator("tr:not(.ticket)").count()
        client.step({"message": "hm"})
        other.reset()
        expect(page.locator("#live")).to_contain_text("seed hidden until it ends")
        expect(box.locator("tr:not(.ticket)")).to_have_count(rows + 1)
        assert box.evaluate("box => box.scrollTop") == 20


def test_the_page_says_what_is_stored_and_notices_a_hung_server(tmp_path, watch):
    with serving(tmp_path, "refill") as url, connect(url) as client:
        for seed in range(3):
            client.reset(seed=seed)
            client.step({"message": "commit: continue"})
    with serving(tmp_path, "refill") as url:
        page = watch(url)
        expect(page.locator("#earlier")).to_contain_text("Stored before this server started: 3.")
        page.route("**/ui/episodes", lambda route: None)  # The request is never answered.
        expect(page.locator("#lost")).to_be_visible(timeout=10_000)
        page.unroute("**/ui/episodes")
        expect(page.locator("#lost")).to_be_hidden(timeout=10_000)


@pytest.mark.parametrize("width", [1280, 390])
def test_a_person_plays_and_only_then_sees_the_oracle_and_the_pay(tmp_path, watch, width):
    flags = "--set", "reward.information_gain=0.5"
    with serving(tmp_path, "refill", *flags) as url, connect(url) as client:
        best = follow(client, oracle("refill", "--tree")["tree"], 7)
        client.reset(seed=7)
        client.step({"action_type": "ask", "query": "bp_low"})
        same = client.step({"action_type": "commit", "query": "escalate"}).observation["result"]

        page = watch(url, width)
        page.get_by_label("Seed").fill("7")
        page.get_by_role("button", name="New case").click()
        playing = page.locator("#playing")
        playing.get_by_role("button", name="bp_low").click()
        expect(playing).to_contain_text(re.compile("bp_low: (present|absent)"))
        expect(playing.get_by_role("button", name="bp_low")).to_be_disabled()
        assert not re.search(r"oracle|information_gain|risk\)", playing.inner_text())
        assert page.evaluate("document.documentElement.scrollWidth") <= width
        playing.get_by_role("button", name="escalate").click()

        def figures(*numbers):
            return [f"{number:.3f}".replace("-", "−") for number in numbers]

        gains = (0.5 * result["terms"]["information_gain"] for result in (same, best))
        expect(page.locator("#pay tr", has_text="information_gain").locator("td")).to_have_text(
            ["0.5 × information_gain", *figures(*gains)]
        )
        expect(page.locator("#pay .total td")).to_have_text(
            ["reward", *figures(same["reward"], best["reward"])]
        )
        expect(playing.locator("article").last).to_contain_text(
            f"value {figures(best['value'])[0]}"
        )
        assert page.evaluate("document.documentElement.scrollWidth") <= width
        expect(page.locator("#done article")).to_have_count(2)

        page.get_by_role("button", name="play this case").first.click()
        expect(playing).to_contain_text("Seed 7. Turns left")
    assert len(pd.read_parquet(tmp_path / "episodes")) == 2


def begin(page, seed):
    page.get_by_label("Seed").fill(str(seed))
    page.get_by_role("button", name="New case").click()
    expect(page.locator("#playing")).to_contain_text(f"Seed {seed}. Turns left")
    return page.locator("#playing")


@pytest.mark.parametrize("env", ["refill", "disaster"])
def test_a_second_click_or_enter_makes_no_move(tmp_path, watch, env):
    with serving(tmp_path, env) as url:
        page = watch(url)
        playing = begin(page, 7)
        page.get_by_text("The instructions that a model gets").click()
        playing.get_by_role("button").nth(5).hover()  # In refill, that is the first question.
        last = playing.get_by_role("button").last.bounding_box()
        for count in 1, 2:
            page.mouse.down(click_count=count)
            page.mouse.up(click_count=count)
            expect(playing.locator(".said")).to_have_count(1)
        if env == "refill":
            assert playing.get_by_role("button").last.bounding_box() == last
        playing.locator("button:enabled").last.focus()
        for _ in range(2):
            page.keyboard.press("Enter")
            expect(playing.locator(".said")).to_have_count(2)
        page.wait_for_timeout(200)
        expect(playing.locator(".said")).to_have_count(2)
        expect(page.locator("#instructions p")).to_be_visible()


def test_a_large_seed_keeps_its_digits_and_the_list_says_what_it_leaves_out(tmp_path, watch):
    seed = 2**62 + 1
    with serving(tmp_path, "refill") as url, connect(url) as client:
        for earlier in reversed(range(8)):
            client.reset(seed=seed + earlier)
            client.step({"message": "commit: continue"})
        page = watch(url)
        expect(page.locator("#done-count")).to_have_text("the latest 6 of 8")
        expect(page.locator("#done article").first).to_contain_text(f"seed {seed},")
        with page.expect_request("**/ui/play") as sent:
            page.get_by_role("button", name="play this case").first.click()
        assert sent.value.post_data_json["seed"] == str(seed)
        expect(page.locator("#playing")).to_contain_text(f"Seed {seed}.")
        page.get_by_label("Seed").fill(str(2**63))
        page.get_by_role("button", name="New case").click()
        expect(page.locator("#refused")).to_contain_text("A seed is a whole number")


def test_an_episode_outlives_a_reload_and_a_restart_but_not_its_environment(tmp_path, watch):
    with serving(tmp_path / "a", "refill") as url:
        page = watch(url, 390)
        playing = begin(page, 7)
        playing.get_by_role("button", name="bp_low").click()
        expect(playing.locator(".said")).to_have_count(1)
        page.reload()
        expect(playing.locator(".said")).to_have_count(1)
    playing.get_by_role("button", name="renal_decline").click()
    page.mouse.wheel(0, 2000)
    expect(page.locator("#refused")).to_contain_text("the server does not answer")
    expect(page.locator("#refused")).to_be_in_viewport()
    address = url.removeprefix("http://")
    with serving(tmp_path / "a", "refill", address=address):
        playing.get_by_role("button", name="renal_decline").click()
        expect(playing.locator(".said")).to_have_count(2)
    with serving(tmp_path / "b", "titration", address=address):
        expect(page.locator("#refused")).to_contain_text("another environment")
        expect(playing).to_be_empty()


def test_a_person_plays_a_workflow(tmp_path, watch):
    with serving(tmp_path, "disaster") as url:
        page = watch(url, 390)
        page.get_by_role("button", name="New case").click()
        for turn in range(1, 100):
            page.locator(".moves button").first.click()
            page.locator(f"#pay, .said:nth-of-type({2 * turn})").wait_for()
            if page.locator("#pay").count():
                break
        places = page.locator("#playing article").first.locator(".queue span").count()
        assert turn == 4 * places
        expect(page.locator("#playing .ticket")).to_have_count(2 * places)
        expect(page.locator("#playing")).not_to_contain_text("faulty move")


def test_openenvs_validator_passes(tmp_path):
    with serving(tmp_path, "refill") as url:
        validate = [Path(sys.executable).with_name("openenv"), "validate", "--json", "--url", url]
        report = json.loads(subprocess.check_output(validate))
    assert [criterion["passed"] for criterion in report["criteria"]] == [True] * 6


def test_the_mcp_sdks_client_plays_a_workflow(tmp_path):
    async def play(url):
        async with fastmcp.Client(f"{url}/mcp") as client:
            tools = [tool.name for tool in await client.list_tools()]
            seen = (await client.call_tool("new_case", {"seed": 3})).structured_content
            while not seen["done"]:
                move = seen["observation"]["legal"][-1]
                called = await client.call_tool(move["action_type"], {"query": move["query"]})
                seen = called.structured_content
            return tools, seen["observation"]["result"]

    # Playwright keeps an event loop running in this thread.
    with serving(tmp_path, "disaster") as url, ThreadPoolExecutor() as pool:
        tools, result = pool.submit(asyncio.run, play(url)).result()
    assert {"classify", "set_priority", "draft_reply", "submit_ticket"} < set(tools)
    assert pd.read_parquet(tmp_path / "episodes").value.tolist() == [result["value"]]


@pytest.mark.parametrize("over_http", [False, True])
def test_openenvs_client_for_mcp_plays(tmp_path, over_http):
    with serving(tmp_path, "refill") as url:
        client = MCPToolClient(base_url=url)
        client.use_production_mode = over_http
        with client.sync() as env:
            env.reset(seed=3)
            assert "ask" in [tool.name for tool in env.list_tools()]
            assert env.call_tool("ask", query="bp_low")["content"][0]["text"].startswith("bp_low: ")
            assert env.call_tool("commit", query="continue")["structuredContent"]["done"]
    assert pd.read_parquet(tmp_path / "episodes").steps[0].tolist() == ["bp_low", "continue"]


def test_a_killed_server_loses_no_episode_that_it_has_paid(tmp_path):
    command = [BINARY, "serve", "refill", "--addr", "127.0.0.1:0", "--out", tmp_path]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        with connect(re.search(r"http://[\d.:]+", server.stdout.readline())[0]) as env:
            paid = []
            for seed in range(50):
                env.reset(seed=seed)
                paid.append(env.step({"action_type": "commit", "query": "continue"}).reward)
        server.kill()
    subprocess.run([BINARY, "report", tmp_path], check=True, capture_output=True)
    assert pd.read_parquet(tmp_path / "episodes").sort_values("seed").value.tolist() == paid
