"""The saved report in Chromium, with no Airflow. Screenshots go to pytest's folder."""

import json

import pytest
from playwright.sync_api import expect

from tests.report.summaries import HOSTILE, friends, render, titles, write_run
from tests.stack.browsing import chromium

PHONE = {"viewport": {"width": 390, "height": 800}, "has_touch": True, "is_mobile": True}
PLACE_ON_CHART = """([chart, x, y]) => {
    const {frame} = Bokeh.index.roots.find(view => view.el.parentElement.id == chart)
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
        if device.get("java_script_enabled", True):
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

    middle = page.evaluate(PLACE_ON_CHART, ["graph", 1.995, 2])
    plot.hover(position=middle)
    expect(page.get_by_text(f"3{HOSTILE}")).to_be_visible()
    plot.click(position=middle)
    page.locator("#graph").get_by_title("Reset").click()
    page.keyboard.press("Escape")
    assert json.loads(centers.input_value()) == ["0", "1", "2", f"3{HOSTILE}"]

    centers.fill("1, 2")
    plot.click(position=page.evaluate(PLACE_ON_CHART, ["graph", 3, 3]))
    expect(centers).to_have_value("2")
    assert not page.evaluate("window.hacked")

    page.reload()
    expect(centers).to_have_value("2")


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
    table.get_by_label("Filter the table").fill(" 第149场　 球队 ")
    expect(table.locator("tr:not([hidden]) .id")).to_have_text(["160"])
    expect(table.locator("output")).to_have_text("1 of 150 match")


def customers(groups=12):
    """Group n has the id 11 + n. Its churn rises with n, and its spend falls."""
    summaries = friends([1000 - at for at in range(groups)], [f"column_{n}" for n in range(20)])
    for at, group in enumerate(summaries["recommend"]["clusters"]):
        churn, spend = 0.7 * at / groups, 3 * (groups - at)
        shares = sorted({"Yes": churn, "No": 1 - churn}.items(), key=lambda each: -each[1])
        group["name"], group["shares"] = f"{('Even', 'Odd')[at % 2]} ones", {"Churn": dict(shares)}
        group["profile"] = group["profile"] | {"spend": {"low": at, "median": spend, "high": 99}}
    return summaries


def test_groups_sort_by_one_levels_share_also_after_a_filter_and_a_reload_keeps_it(show):
    page = show("friend_groups", customers())
    table = page.locator("#clusters")
    ids = table.locator("tr:not([hidden]) .id")
    table.get_by_text("Churn Yes").click()
    expect(ids).to_have_text([str(each) for each in range(22, 10, -1)])

    table.get_by_label("Filter the table").fill("ODD")
    table.get_by_text("spend", exact=True).click()
    table.get_by_label("Filter the table").fill("ones")
    page.reload()
    expect(table.locator("output")).to_have_text("12 of 12 match")
    expect(ids).to_have_text([str(each) for each in range(11, 23)])

    table.locator("td code").first.scroll_into_view_if_needed()
    assert table.locator(".scroll").evaluate("box => box.scrollLeft") > 500
    expect(table.locator("td.name").first).to_be_in_viewport(ratio=0.9)


def test_a_story_at_the_top_opens_to_its_headlines_and_has_an_address(show):
    summaries = titles()
    story = {"size": 40, "first_day": "2026-03-01", "keywords": [], "samples": ["More of it"]}
    largest = [story | {"story_id": at, "representative": f"Story {at}"} for at in range(60)]
    summaries["stories"] = {"count": 60, "rows": 2400, "largest": largest}
    page = show("title_topics", summaries, viewport={"width": 1300, "height": 560})
    last = page.locator("#rising a").last
    expect(last).to_be_in_viewport(ratio=1)
    last.click()
    assert page.url.endswith("#story-7")
    expect(page.locator("#story-7").get_by_text("More of it")).to_be_in_viewport()


def test_on_paper_nothing_is_cut_off_or_folded_away(show):
    cut_off = """[...document.querySelectorAll("main, section, .scroll, .bare")].filter(each =>
        each.scrollWidth > each.clientWidth + 1 || each.scrollHeight > each.clientHeight + 1)"""
    for pipeline, summaries in (
        ("friend_groups", customers(40)),
        ("title_topics", titles([9] * 40)),
    ):
        page = show(pipeline, summaries, viewport={"width": 720, "height": 1000})
        page.emulate_media(media="print")
        page.evaluate("dispatchEvent(new Event('beforeprint'))")
        page.wait_for_function(f"() => !{cut_off}.length", timeout=10_000)
        assert page.locator("details li").last.evaluate("each => each.checkVisibility()")


def test_without_scripts_a_phone_shows_the_headings_above_their_columns(show):
    page = show("friend_groups", friends(), java_script_enabled=False, **PHONE)
    heading, cell = (
        page.locator(f"#clusters {tag}.n").first.bounding_box() for tag in ("th", "td")
    )
    assert heading["x"] == cell["x"] and heading["y"] < cell["y"]
    expect(page.locator("#map")).to_be_hidden()


def test_a_phone_hides_no_cluster_without_saying_so(show):
    page = show("friend_groups", friends(sizes=range(120, 0, -10)), **PHONE)
    rows = page.locator("#clusters tr:has(td):visible")
    assert page.locator("#clusters .scroll").evaluate("e => e.scrollHeight == e.clientHeight")
    expect(rows).to_have_count(8)
    page.locator("#clusters").get_by_role("button", name="Show all 12").click()
    expect(rows).to_have_count(12)
    expect(page.locator("#clusters .all")).to_be_hidden()


def test_a_tap_names_a_dot(show):
    summaries = titles(points=3)
    places = {"x": [0, 1, 2], "y": [0, 1, 2], "label": ["a", "<b>here", "c"]}
    summaries["describe"]["map"] |= places
    page = show("title_topics", summaries, **PHONE)
    page.locator("#map .bk-events").tap(position=page.evaluate(PLACE_ON_CHART, ["map", 0.5, 0.5]))
    expect(page.locator("#tapped")).to_have_text("<b>here · topic 12")
