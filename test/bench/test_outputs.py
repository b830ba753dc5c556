import json
import math
from xml.etree import ElementTree

import matplotlib
import numpy as np
import pytest
from markdown_it import MarkdownIt

from proximity_monitor.bench import wording
from proximity_monitor.bench.given import Given
from proximity_monitor.bench.outputs import Outputs
from proximity_monitor.bench.record import Record, Section
from proximity_monitor.bench.timing import LeftOut, Row

NAME = r"a|b *c* _d_ `e` <img src=x> [f](g) &amp; ~~h~~ $\i^$ \| 肝.stl"


def written(folder, *rows):
    record = Record.begin(Given(device="cpu"))
    record.sections.append(Section("pair", list(rows), [LeftOut(NAME, "it is open")]))
    outputs = Outputs(folder / "out.json", folder / "out.md", folder / "out.svg")
    with matplotlib.rc_context({"svg.fonttype": "none"}):
        outputs.finish(record)
    html = MarkdownIt().enable(["table", "strikethrough"]).render(outputs.markdown.read_text())
    return (
        json.loads(outputs.json.read_text(), parse_constant=pytest.fail),
        ElementTree.fromstring(f"<body>{html}</body>"),
        list(ElementTree.parse(outputs.plot).getroot().itertext()),
    )


def test_a_name_stays_text(tmp_path):
    row = Row(NAME, 0.002, "Coal", 0.1, 100, 0.0, 1e-7, {NAME: NAME}, goal=300)
    document, page, picture = written(tmp_path, row)
    assert document["results"][0]["workload"] == NAME and NAME in picture
    cells = ["".join(cell.itertext()) for cell in page.iter("td")]
    assert cells[:8] == [NAME, "Coal", "100 ms", "2 ms", "50x", "100x", "300x", "agree"]
    assert cells[8:] == [NAME, f"{NAME}: {NAME}"]
    assert [each.text for each in page.iter("strong")] == ["50x"]
    assert f"Left out: {NAME}: it is open." in [each.text for each in page.iter("p")]


def test_control_codes_and_undecodable_bytes_are_spelled_out(tmp_path):
    row = Row("a\n\x1b[2J\udcff", 1.0, "Coal", 2.0)
    document, page, picture = written(tmp_path, row)
    spelled = r"a\n\x1b[2J\udcff"
    assert document["results"][0]["workload"] == row.workload
    assert spelled in picture and page.find(".//td").text == spelled
    assert wording.line(row).startswith(f"{spelled}\n")


def test_figures_that_are_not_finite(tmp_path):
    row = Row("a", 0.0, "Coal", 1.0, None, math.nan, 1e-7, {"b": math.inf, "c": np.int64(3)})
    (result,) = written(tmp_path, row)[0]["results"]
    assert (result["ratio"], result["difference"], result["agrees"]) == (None, None, False)
    assert result["details"] == {"b": None, "c": 3}
