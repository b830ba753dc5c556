"""The report, as a real browser shows it."""

from dataclasses import replace

import numpy as np
import pytest
from support import made_up_result as made_up
from support.browser import open_browser, opened, pixels

from proximity_monitor.replay.report import render
from proximity_monitor.replay.result import Series, StructureResult

MARKUP = (
    "</script></title><!--<script>window.hit=1</script><img src=x onerror=window.hit=1>"
    "<a href='x'>\"&lt;</a>%{x}{{7*7}}$x$\u00e9"
)


@pytest.fixture(scope="module")
def browser():
    with open_browser() as browser:
        yield browser


def written(result, folder):
    (folder / "report.html").write_text(render(result), encoding="utf-8")
    return folder / "report.html"


@pytest.fixture(scope="module")
def page(browser, tmp_path_factory):
    """Every name in it is markup."""
    result = made_up.result(lambda text: text + MARKUP)
    with opened(browser, written(result, tmp_path_factory.mktemp("report"))) as page:
        yield page


def chart(page, name, kind):
    row = page.locator(".row").filter(has_text=name).filter(has=page.get_by_text(kind, exact=True))
    return row.locator("[data-chart]")


def time_ranges(page):
    return page.eval_on_selector_all("[data-chart]", "all => all.map(c => c.layout.xaxis.range)")


def drag(page, element, start, end):
    """Between two points, given as shares of the element's width, at half its height."""
    element.scroll_into_view_if_needed()
    box = element.bounding_box()
    page.mouse.move(box["x"] + start * box["width"], box["y"] + box["height"] / 2)
    page.mouse.down()
    page.mouse.move(box["x"] + end * box["width"], box["y"] + box["height"] / 2, steps=3)
    page.mouse.up()


def reds_and_blues(image):
    red, green, blue = image.transpose(2, 0, 1)
    return (red > 1.8 * green) & (red > 90), (blue > 2 * red) & (blue > 90)


def test_it_gives_the_verdict_and_the_figures(page):
    assert page.inner_text("#verdict") == "Failed"
    assert "It came too near." in page.inner_text("header .reasons")
    rows = [row.locator("td").all_inner_texts() for row in page.locator("#structures tr").all()]
    # Under 5 mm for |t - 5| < 1.155 s, which is 47 samples of 50 ms.
    assert rows[1][1:4] + rows[1][5:7] == ["stop", "3.00 mm", "5.000 s", "5 mm", "2.35 s"]
    assert "looser.yaml" in rows[2][0] and rows[2][5:7] == ["2 mm", "0.00 s"]
    assert "not guarded" in rows[3][0] and "duct" in rows[4][0]
    assert "Passed" in page.inner_text("#compared")
    assert "They differ" in page.inner_text("#live") and "1,234" in page.inner_text("#live")
    assert "They differ" in page.inner_text("#verification")
    assert "The first 2 of 1,500" in page.inner_text("#events")


def test_names_stay_text_in_the_page_and_in_a_chart(page):
    assert page.title() == "Failed: trial_07" + MARKUP
    assert page.inner_text("h1") == "trial_07" + MARKUP
    assert page.locator("#legend label span").last.inner_text() == "vessel" + MARKUP
    row = page.locator(".row", has_text="Blind periods")
    row.locator(".bars .point").hover(force=True)
    assert row.locator("output:not(:empty)").inner_text() == "7.000 to 8.000 s: stale" + MARKUP

    assert page.evaluate("window.hit") is None
    assert page.locator("img, a[href]:not([href='#timeline'])").count() == 0
    assert page.locator("script").count() == 3


def test_the_curve_dips_between_its_thresholds_and_breaks_while_blind(page):
    plot = chart(page, "liver", "distance")
    image = pixels(plot)
    to_pixels = """(c, [t, mm]) => {
        const {xaxis: x, yaxis: y} = c._fullLayout;
        return [y._offset + y.d2p(mm), x._offset + x.d2p(t)];
    }"""

    def around(time, millimetres):
        row, column = map(round, plot.evaluate(to_pixels, [time, millimetres]))
        return image[row - 2 : row + 3, column - 8 : column + 9]

    def curve_passes(time):
        return reds_and_blues(around(time, 13 + 1.5 * (time - 5) ** 2))[1].any()

    assert [curve_passes(time) for time in (1, 4.5, 7.5, 9)] == [True, True, False, True]
    assert around(5, 5).min(axis=(0, 1))[1] < 170, "the red line of the stop distance"
    assert around(5, 20).min(axis=(0, 1))[2] < 170, "the yellow line of the slow distance"
    assert around(7.5, 35).max() < 240 < around(5.3, 35).max(), "the shade of a blind period"


def test_each_level_is_drawn_at_its_time(page):
    image = pixels(chart(page, "arm", "state"))
    line = image[len(image) // 2, 68:-16]
    found = [bytes(line[int(t / 10 * len(line))].tolist()).hex() for t in (1, 3, 5, 7.5)]
    assert found == ["2e9e6b", "f2b632", "d93a32", "7b8494"]


def test_the_charts_zoom_together(page):
    drag(page, chart(page, "liver", "distance"), 0.4, 0.6)
    ranges = np.array(time_ranges(page))
    assert 3 < ranges.min() < ranges.max() < 7 and np.ptp(ranges, axis=0).max() < 1e-9
    page.locator("#events a").first.click()
    assert np.allclose(time_ranges(page), [2.85, 4.85])
    page.click("#reset-zoom")
    assert np.allclose(time_ranges(page), [0, 10])


def test_the_3d_view_draws_turns_zooms_and_hides(page):
    view = page.locator("#view")
    red, blue = reds_and_blues(first := pixels(view))
    # The tissue is red around the closest point, which is in the middle, below the rod.
    assert red.mean() > 0.003 and blue.mean() > 0.003
    assert np.allclose(np.argwhere(red).mean(axis=0) / red.shape, 0.5, atol=0.1)
    assert np.argwhere(blue).mean(axis=0)[0] < np.argwhere(red).mean(axis=0)[0]

    page.click("[data-camera=all]")
    whole = pixels(view)
    assert reds_and_blues(whole)[0].sum() < red.sum() / 2
    view.hover()
    page.mouse.wheel(0, -200)
    page.wait_for_timeout(300)
    zoomed = pixels(view)
    assert reds_and_blues(zoomed)[0].sum() > 1.2 * reds_and_blues(whole)[0].sum()
    drag(page, view, 0.3, 0.45)
    assert (np.abs(pixels(view) - zoomed).max(axis=2) > 30).mean() > 0.01

    page.click("[data-camera=structure]")
    assert np.abs(pixels(view) - first).mean() < 1
    page.locator("#legend select").last.select_option(label="hidden")
    red, blue = reds_and_blues(pixels(view))
    assert not red.any() and blue.any()


def test_a_bag_in_which_nothing_was_measured_fits_a_phone(browser, tmp_path):
    full = made_up.result()
    figures = replace(
        full.structures["vessel"].figures,
        min_distance=None,
        min_distance_stamp=None,
        min_distance_link=None,
    )
    unseen = StructureResult(figures, None, Series(np.empty(0), np.empty(0)), [])
    nothing = {"states": {}, "forces": {}, "events": [], "event_count": 0, "duration": 0.0}
    absent = dict.fromkeys(("closest", "other", "live", "verification"))
    structures = {f"part_{number:02}": unseen for number in range(24)}
    result = replace(
        full, bag="caf\udce9", complete=False, structures=structures, **nothing, **absent
    )

    with opened(browser, written(result, tmp_path), width=390) as page:
        assert "incomplete" in page.inner_text("header")
        assert page.inner_text("#structures").count("not measured") == 24
        assert page.locator("#view").count() == 0
        assert page.evaluate("document.documentElement.scrollWidth") == 390
        last = chart(page, "part_23", "distance")
        last.scroll_into_view_if_needed()
        last.locator("g.xtick").first.wait_for()
