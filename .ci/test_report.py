"""Opens reports in Chromium, and figures in a PDF reader."""

import itertools
import subprocess

import pandas as pd
import pytest
from conftest import BINARY, trained
from playwright.sync_api import expect
from scipy import stats

WIDTHS = [1280, 390]
# The box of each figure, and of each text in it. Letters leave the top and bottom of theirs empty.
BOXES = """figures => figures.map(svg => [svg, ...svg.querySelectorAll('text')].map((e, i) => {
    const box = e.getBoundingClientRect(), slack = i && 0.15 * Math.min(box.width, box.height)
    return {text: i ? e.textContent : svg.closest('figure').id, left: box.left + 0.5,
            right: box.right - 0.5, top: box.top + slack, bottom: box.bottom - slack}
}))"""


# Whatever is shown, and reaches past the window's edge or its own.
CLIPPED = """() => [...document.querySelectorAll('body *:not(svg *)')].filter(e => {
    const outside = e.getBoundingClientRect().right > innerWidth + 1
    const overflows = e.clientWidth > 0 && e.scrollWidth > e.clientWidth + 8
    return e.checkVisibility() && (outside || overflows)
}).map(e => e.outerHTML.slice(0, 200))"""
OPEN_ALL = "document.querySelectorAll('details').forEach(details => details.open = true)"


@pytest.fixture(scope="module")
def quickstart(tmp_path_factory):
    return trained(tmp_path_factory.mktemp("quickstart"), "quickstart", "--set=seeds=6")


@pytest.fixture
def open_report(browser):
    pages, complaints = [], []

    def opened(folder, width=1100, link="", **options):
        address = (folder.path / "report.html").as_uri()
        page = browser.new_page(offline=True, viewport={"width": width, "height": 844}, **options)
        page.on("request", lambda r: r.url.startswith(address) or complaints.append(r.url))
        page.on("console", lambda message: complaints.append(message.text))
        page.on("pageerror", lambda error: complaints.append(error))
        page.goto(address + link)
        pages.append(page)
        return page

    yield opened
    for page in pages:
        page.close()
    assert complaints == []


def final_values(folder):
    """Has a column for each condition, and a row for each seed."""
    final = pd.read_parquet(folder.path / "evals").query(
        "update == update.max() and decoding == 'sampled' and group == 'all'"
    )
    return final.pivot(index="seed", columns="condition", values="value")


def shown(page):
    return page.locator(".condition:visible [role=rowheader]")


def overlap(a, b):
    return all(
        a[low] < b[high] and b[low] < a[high]
        for low, high in [("left", "right"), ("top", "bottom")]
    )


@pytest.mark.parametrize("study", ["paper", "awkward"])
def test_no_text_overlaps_or_is_cut_off(open_report, request, study):
    folder = request.getfixturevalue(study)
    page = open_report(folder)
    page.evaluate(OPEN_ALL)
    figures = page.eval_on_selector_all("figure svg", BOXES)
    assert len(figures) == len(list(folder.path.glob("figures/*.svg"))) >= 14
    assert_legible(figures)


@pytest.mark.parametrize("study", ["paper", "awkward"])
def test_nor_at_the_width_of_a_column(browser, request, study, tmp_path):
    folder = request.getfixturevalue(study)
    choices = ["--width=7.7cm", "--figures", tmp_path, "--label=value=Mean return of an episode"]
    subprocess.run([BINARY, "report", folder.path, *choices], check=True)
    files = sorted(tmp_path.glob("*.svg"))
    with browser.new_page() as page:
        page.set_content("".join(f"<figure id={f.name}>{f.read_text()}</figure>" for f in files))
        assert_legible(page.eval_on_selector_all("figure svg", BOXES))
    assert len(files) >= 12


def assert_legible(figures):
    for frame, *texts in figures:
        assert any(text["text"].startswith("oracle") for text in texts), frame
        for text in texts:
            assert frame["left"] <= text["left"] and text["right"] <= frame["right"], text
            assert frame["top"] <= text["top"] and text["bottom"] <= frame["bottom"], text
        assert [pair for pair in itertools.combinations(texts, 2) if overlap(*pair)] == [], frame


@pytest.mark.parametrize("width", WIDTHS)
@pytest.mark.parametrize("scripts", [True, False])
def test_the_first_screen_ranks_the_rewards(open_report, quickstart, width, scripts):
    page = open_report(quickstart, width, java_script_enabled=scripts)
    values = final_values(quickstart).mean().sort_values(ascending=False)
    for answer, env in zip(page.locator(".answer").all(), ["refill", "workup"], strict=True):
        ranked = values.filter(like=f"{env}/").rename(lambda label: label.split("/")[1])
        expect(answer.locator("strong")).to_contain_text(f"{ranked.index[0]} does best")
        lead = ranked.iloc[0] - ranked.iloc[1]
        expect(answer).to_contain_text(f"It leads {ranked.index[1]} by {lead:.3f} (95% interval")
        expect(answer.locator("li a")).to_have_text(list(ranked.index))
        expect(answer.locator("li .number")).to_have_text([f"{value:.3f}" for value in ranked])
        expect(answer).to_contain_text("the rare high-risk cases")
        expect(answer).to_contain_text("Robustness is untested")
        box = answer.locator(".ranking").bounding_box()
        assert box["y"] + box["height"] <= 844


@pytest.mark.parametrize("width", [*WIDTHS, 800])
@pytest.mark.parametrize("study", ["quickstart", "awkward"])
def test_nothing_is_clipped(open_report, request, study, width):
    page = open_report(request.getfixturevalue(study), width)
    page.evaluate(OPEN_ALL)
    assert page.evaluate(CLIPPED) == []
    assert page.evaluate("document.documentElement.scrollWidth") <= width


def test_every_verdict_is_shown(open_report, awkward):
    verdicts = open_report(awkward).locator(".claim li .verdict").all_text_contents()
    assert sorted(verdicts) == sorted(awkward.frame("claims").verdict)


@pytest.mark.parametrize("width", WIDTHS)
def test_conditions_are_filtered_and_sorted(open_report, quickstart, width):
    page = open_report(quickstart, width)
    values = final_values(quickstart).mean()
    page.locator(".head").get_by_text("value", exact=True).click()
    expect(shown(page)).to_have_text(list(values.sort_values(ascending=False).index))
    page.locator(".head").get_by_text("value", exact=True).click()
    expect(shown(page)).to_have_text(list(values.sort_values().index))
    page.get_by_role("searchbox").fill("Credit work")
    expect(shown(page)).to_have_text(["workup/credit"])
    expect(page.locator("#shown")).to_have_text("1 of 6 shown.")


@pytest.mark.parametrize("scripts", [True, False])
def test_a_count_leads_to_its_rows(open_report, quickstart, scripts):
    page = open_report(quickstart, java_script_enabled=scripts)
    flags = quickstart.frame("summary").query("metric == 'collapsed' and mean > 0")
    runs = round((flags["mean"] * flags.n).sum())
    page.get_by_role("link", name=f"collapsed: {runs} runs").click()
    expect(shown(page)).to_have_count(len(flags))
    assert set(shown(page).all_inner_texts()) == set(flags.condition)


def test_a_link_opens_why_a_condition_fails(open_report, quickstart):
    why = open_report(quickstart, link="#refill/outcome").locator(":target .why")
    expect(why).to_be_in_viewport()
    expect(why.locator("ol li").first).to_contain_text("where the oracle asks")
    expect(why).to_contain_text("Regret by family")
    policy, oracle = (float(text.split(", ")[1]) for text in why.locator("dt").all_inner_texts())
    assert policy < oracle
    assert ["?" in steps for steps in why.locator("dd").all_inner_texts()] == [False, True]


@pytest.mark.parametrize("width", WIDTHS)
def test_any_two_conditions_are_compared_as_scipy_would(open_report, quickstart, width):
    page = open_report(quickstart, width)
    values = final_values(quickstart)
    for label in "refill/outcome", "workup/credit", "workup/two_phase":  # The last two count.
        page.get_by_label(f"Compare {label}").check()
    differences = values["workup/credit"] - values["workup/two_phase"]
    low, high = stats.ttest_1samp(differences, 0).confidence_interval()
    panel = page.locator("#comparison")
    expect(panel).to_be_in_viewport()
    expect(panel).to_contain_text(
        f"value: {differences.mean():+.3f} (95% interval {low:+.3f} to {high:+.3f})"
    )
    expect(panel).to_contain_text("Exploratory")
    expect(page.get_by_label("Compare refill/outcome")).not_to_be_checked()


@pytest.mark.parametrize("width", [1280, 1030, 800])
@pytest.mark.parametrize("scripts", [True, False])
def test_the_headings_do_not_cover_a_linked_row(open_report, paper, width, scripts):
    page = open_report(paper, width, "#workup/outcome", java_script_enabled=scripts)
    expect(page.locator(":target")).to_be_in_viewport()
    head = page.locator(".head").bounding_box()
    assert head["y"] + head["height"] <= page.locator(":target").bounding_box()["y"]


def test_a_link_shows_a_row_that_the_filter_hides(open_report, quickstart):
    page = open_report(quickstart)
    for _ in range(2):  # The second time, the address does not change.
        page.get_by_role("searchbox").fill("workup")
        page.locator(".ranking").first.get_by_text("credit").click()
        expect(page.locator('[id="refill/credit"] .why')).to_be_in_viewport()
        expect(page.locator("#shown")).to_have_text("6 of 6 shown.")


@pytest.mark.parametrize("leaves", [True, False])
def test_after_back_the_controls_agree_with_the_list(open_report, quickstart, leaves):
    page = open_report(quickstart)
    page.get_by_role("searchbox").fill("workup")
    page.get_by_label("Compare workup/credit").check()
    page.get_by_label("Compare workup/outcome").check()
    if leaves:
        page.goto("about:blank")
    else:
        page.locator(".ranking").first.get_by_text("credit").click()
    page.go_back()
    page.wait_for_timeout(200)  # The browser restores a form after the page has loaded.
    words = page.get_by_role("searchbox").input_value()
    expect(shown(page)).to_have_count(3 if words else 6)
    ticks = page.locator(".condition input:checked").count()
    expect(page.locator("#comparison li")).to_have_count(3 if ticks == 2 else 0)


def test_wrapped_labels_of_the_ranking_stand_apart(open_report, awkward):
    lines = """links => links.map(link => {
        const range = document.createRange()
        range.selectNodeContents(link)
        return [...new Set([...range.getClientRects()].map(box => Math.round(box.top)))]
    })"""
    tops = open_report(awkward, 390).eval_on_selector_all(".ranking >> nth=0 >> a", lines)
    within = [b - a for label in tops for a, b in itertools.pairwise(label)]
    between = [b[0] - a[-1] for a, b in itertools.pairwise(tops)]
    assert min(between) >= 1.4 * max(within)


def test_a_verdict_on_few_seeds_has_its_reason(open_report, tmp_path):
    claim = "name: c, metric: asks, treatment: default, control: oracle, expect: same, margin: 0.1"
    brief = ["seeds=5", "train.updates=1", "start.stop=[0.9]", f"claims=[{{{claim}}}]"]
    (tmp_path / "study.yaml").write_text("{name: few, env: refill}")
    page = open_report(trained(tmp_path, "study.yaml", *(f"--set={s}" for s in brief)))
    expect(page.locator(".notice", has_text="no claim can reach significance")).to_be_visible()
    remarks = page.locator("li.contradicted small").all_text_contents()
    assert remarks and all("beyond the margin" in text and "p =" not in text for text in remarks)


def test_headings_stay_in_view(open_report, paper):
    page = open_report(paper, 1280)
    page.locator(".condition").last.scroll_into_view_if_needed()
    expect(page.locator(".condition").first).not_to_be_in_viewport()
    expect(page.locator(".head")).to_be_in_viewport()


@pytest.mark.parametrize(("form", "start"), [("SVG", b"<svg"), ("PNG", b"\x89PNG")])
def test_a_figure_is_saved_from_the_page(open_report, quickstart, form, start):
    page = open_report(quickstart)
    with page.expect_download() as saved:
        page.locator("#curves-refill").get_by_role("button", name=f"Save {form}").click()
    assert saved.value.suggested_filename == f"curves-refill.{form.lower()}"
    content = saved.value.path().read_bytes()
    assert content.startswith(start) and len(content) > 5000


def test_two_thousand_conditions_are_listed_and_filtered(open_report, tmp_path):
    sweep = {
        "reward.information_gain": [n / 100 for n in range(1, 51)],
        "train.beta": [n / 1000 for n in range(1, 41)],
    }
    (tmp_path / "study.yaml").write_text(
        f"{{name: many, env: titration, seeds: 1, sweep: {sweep}, train: {{updates: 1}},"
        " policy: {hidden: [4]}, start: {teacher: none}, eval: {cases: 4, samples: 1, episodes: 3}}"
    )
    page = open_report(trained(tmp_path, "study.yaml"), 1280)
    expect(page.locator("#shown")).to_have_text("2000 of 2000 shown.")
    page.get_by_role("searchbox").fill("beta=0.037")
    expect(page.locator("#shown")).to_have_text("50 of 2000 shown.")
    expect(page.locator("figure[id^=heat]").first).to_be_attached()


def test_names_stay_text(open_report, awkward):
    page = open_report(awkward)
    assert page.title() == "<i>awkward</i> · rewardlab"
    assert page.locator("script").count() == 2  # its data and its own
    assert page.locator("i, main b:not(.counts b)").count() == 0
    assert "<b>, information_gain=0.1" in page.locator("svg text").all_text_contents()
    assert {path.name for path in awkward.path.parent.iterdir()} == {"out", "study.yaml"}


def test_a_pdf_keeps_its_letters(awkward):
    figure = awkward.path / "figures/seeds-titration.pdf"
    assert "λ ± é [U+65E5] [U+672C]" in subprocess.check_output(
        ["pdftotext", figure, "-"], text=True
    )
