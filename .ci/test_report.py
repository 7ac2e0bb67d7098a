"""Opens reports in Chromium, and figures in a PDF reader."""

import itertools
import subprocess

import pytest

# The box of each figure, and of each text in it. Letters leave the top and bottom of theirs empty.
BOXES = """figures => figures.map(svg => [svg, ...svg.querySelectorAll('text')].map((e, i) => {
    const box = e.getBoundingClientRect(), slack = i && 0.15 * Math.min(box.width, box.height)
    return {text: i ? e.textContent : svg.closest('figure').id, left: box.left + 0.5,
            right: box.right - 0.5, top: box.top + slack, bottom: box.bottom - slack}
}))"""


@pytest.fixture
def open_report(browser):
    def opened(folder, width=1100):
        page = browser.new_page(offline=True, viewport={"width": width, "height": 900})
        requests, complaints = [], []
        page.on("request", lambda request: requests.append(request.url))
        page.on("console", lambda message: complaints.append(message.text))
        address = (folder.path / "report.html").as_uri()
        page.goto(address)
        assert (requests, complaints) == ([address], [])
        return page

    return opened


def overlap(a, b):
    return all(
        a[low] < b[high] and b[low] < a[high]
        for low, high in [("left", "right"), ("top", "bottom")]
    )


@pytest.mark.parametrize("study", ["paper", "awkward"])
def test_no_text_overlaps_or_is_cut_off(open_report, request, study):
    folder = request.getfixturevalue(study)
    figures = open_report(folder).eval_on_selector_all("figure svg", BOXES)
    assert len(figures) == len(list(folder.path.glob("figures/*.svg"))) >= 14
    for frame, *texts in figures:
        assert any(text["text"].startswith("oracle") for text in texts), frame
        for text in texts:
            assert frame["left"] <= text["left"] and text["right"] <= frame["right"], text
            assert frame["top"] <= text["top"] and text["bottom"] <= frame["bottom"], text
        assert [pair for pair in itertools.combinations(texts, 2) if overlap(*pair)] == [], frame


@pytest.mark.parametrize("width", [400, 1100])
def test_the_page_opens_with_its_conclusions_and_fits(open_report, awkward, width):
    page = open_report(awkward, width)
    assert page.locator("h2").all_inner_texts()[:2] == ["Verdicts", "Failure modes"]
    assert page.locator("td.verdict").all_inner_texts() == list(awkward.frame("claims").verdict)
    assert page.evaluate("document.documentElement.scrollWidth") <= width


def test_names_stay_text(open_report, awkward):
    page = open_report(awkward)
    assert page.title() == "<i>awkward</i> · rewardlab"
    assert page.locator("script, i, main b").count() == 0
    assert "<b>, information_gain=0.1" in page.locator("svg text").all_text_contents()
    assert {path.name for path in awkward.path.parent.iterdir()} == {"out", "study.yaml"}


def test_a_pdf_keeps_its_letters(awkward):
    figure = awkward.path / "figures/seeds-titration.pdf"
    assert "λ ± é [U+65E5] [U+672C]" in subprocess.check_output(
        ["pdftotext", figure, "-"], text=True
    )
