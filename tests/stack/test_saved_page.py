"""The saved report in Chromium, with no Airflow. Screenshots go to pytest's folder."""

import json

import pytest
from playwright.sync_api import expect

from tests.report.summaries import HOSTILE, friends, render, titles, write_run
from tests.stack.browsing import chromium

PHONE = {"viewport": {"width": 390, "height": 800}, "has_touch": True, "is_mobile": True}
PLACE_ON_GRAPH = """([x, y]) => {
    const {frame} = Bokeh.index.roots.find(view => view.el.parentElement.id == "graph")
    return {x: frame.x_scale.compute(x), y: frame.y_scale.compute(y)}
}"""


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture
def show(browser, tmp_path):
    """Open a report offline. It must fetch nothing and raise no error."""
    requests, errors, file = [], [], tmp_path / "report.html"

    def show(pipeline, summaries, **device):
        file.write_text(render(write_run(tmp_path, pipeline, summaries)))
        page = browser.new_page(offline=True, **device)
        page.on("request", lambda request: requests.append(request.url))
        page.on("pageerror", lambda error: errors.append(error))
        page.on("console", lambda line: line.type == "error" and errors.append(line.text))
        page.goto(file.as_uri())
        expect(page.locator("body[data-drawn]")).to_be_attached()
        return page

    yield show
    assert {url for url in requests if not url.startswith("data:")} == {file.as_uri()}
    assert errors == []


def test_a_click_picks_one_centre_and_the_picks_outlast_a_reset_and_can_be_edited(show):
    summaries = friends(name=lambda at: f"{at}{HOSTILE}" if at == 3 else str(at), points=6)
    crowd = {"density": [1, 3, 1, 2, 2.01, 2.02], "separation": [1, 3, 3, 2, 2, 2]}
    summaries["find_centers"]["graph"] |= crowd
    page = show("friend_groups", summaries)
    centers, plot = page.locator("#centers"), page.locator("#graph .bk-events")
    expect(centers).to_have_value("0,1,2")

    middle = page.evaluate(PLACE_ON_GRAPH, [1.995, 2])
    plot.hover(position=middle)
    expect(page.get_by_text(f"3{HOSTILE}")).to_be_visible()
    plot.click(position=middle)
    page.locator("#graph").get_by_title("Reset").click()
    page.keyboard.press("Escape")
    assert json.loads(centers.input_value()) == ["0", "1", "2", f"3{HOSTILE}"]

    centers.fill("1, 2")
    plot.click(position=page.evaluate(PLACE_ON_GRAPH, [3, 3]))
    expect(centers).to_have_value("2")
    assert not page.evaluate("window.hacked")


@pytest.mark.parametrize("pipeline, made", [("friend_groups", friends), ("title_topics", titles)])
def test_on_a_phone_nothing_spills_and_a_swipe_over_a_chart_scrolls(show, tmp_path, pipeline, made):
    page = show(pipeline, made(), color_scheme="dark", **PHONE)
    page.screenshot(path=tmp_path / "phone.png", full_page=True)
    spilling = """[...document.querySelectorAll("main *")]
        .filter(each => each.getBoundingClientRect().right > 390).map(each => each.tagName)"""
    assert page.evaluate(spilling) == []
    assert page.locator("#clusters td:not([data-label])").count() == 0
    assert page.evaluate("getComputedStyle(document.body).backgroundColor") == "rgb(16, 21, 31)"

    page.locator("#map").scroll_into_view_if_needed()
    box, top = page.locator("#map").bounding_box(), page.evaluate("scrollY")
    screen = page.context.new_cdp_session(page)
    for step, kind in enumerate(["touchStart", *["touchMove"] * 8]):
        finger = {"x": 200, "y": box["y"] + 250 - 20 * step}
        screen.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": [finger]})
    screen.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})
    page.wait_for_function(f"() => scrollY > {top}", timeout=5000)


def test_a_table_sorts_and_filters_and_the_largest_topics_have_their_own_colours(show):
    page = show("title_topics", titles(sizes=[1000 + at % 18 * 100 + at for at in range(150)]))
    table = page.locator("#clusters")
    colours = table.locator(".id").evaluate_all(
        "ids => ids.map(id => getComputedStyle(id).borderLeftColor)"
    )
    assert len(set(colours[:18])) == 18

    table.get_by_text("Titles", exact=True).click(click_count=2)
    expect(table.locator("td.n").first).to_have_text("1,000")
    table.get_by_label("Filter the table").fill("第149场")
    expect(table.locator("tr:not([hidden]) .id")).to_have_text(["160"])
