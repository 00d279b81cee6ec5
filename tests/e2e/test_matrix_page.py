"""The page of a real matrix, in real Chromium."""

import shutil

import pytest

from tests.browsers import chromium
from tests.matrices import matrix, publish, write_repro

MARKUP = "</script><script>document.title = 'taken'</script><img src=x onerror=\"document.title = 'taken'\">"


@pytest.fixture
def browser():
    with chromium() as opened:
        yield opened


@pytest.mark.browser
def test_the_page(browser, user, index):
    publish(index, "oooooX?-oX")
    index.add("other", "1.0", f"def work(): raise ValueError({MARKUP!r})", day="2040-01-01")
    write_repro(user, "lib==1.5")
    write_repro(user, "other==1.0", "markup", f'"""{MARKUP} """\nimport other\nother.work()')
    assert matrix(user, "--newest", "5").code == 0
    alone = shutil.copy(user.folder / "out/index.html", user.folder.parent)
    browser.execute_cdp_cmd("Network.enable", {})
    conditions = {"offline": True, "latency": 0, "downloadThroughput": -1, "uploadThroughput": -1}
    browser.execute_cdp_cmd("Network.emulateNetworkConditions", conditions)
    browser.get(f"file://{alone}")

    def find(selector):
        return browser.find_element("css selector", selector)

    def squares():
        shown = [each for each in browser.find_elements("css selector", "main button:enabled") if each.is_displayed()]
        return [(each.text, each.accessible_name) for each in shown]

    assert squares() == [
        ("…", "bug, 1.0 to 1.4: not run"),
        ("✕", "bug, 1.5: reproduced, last seen, pinned"),
        ("≠", "bug, 1.6: different"),
        ("∅", "bug, 1.7: untestable"),
        ("✓", "bug, 1.8: absent"),
        ("✕", "bug, 1.9: reproduced, first bad, came back"),
        ("✕", "markup, 1.0: reproduced, pinned"),
    ]
    assert "Seen in 1.5, gone by 1.8 (7 not judged). Came back in 1.9." in find("main").text
    assert MARKUP in find("main").text

    find("input[value=different]").click()
    assert squares() == [("≠", "bug, 1.6: different")]
    find("#package option:last-child").click()
    assert (squares(), find("#nothing").is_displayed()) == ([], True)
    find("input[value='']").click()
    assert squares() == [("✕", "markup, 1.0: reproduced, pinned")]

    phone = {"width": 360, "height": 640, "deviceScaleFactor": 2, "mobile": True}
    browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", phone)
    find("#package option").click()
    assert browser.execute_script("return document.documentElement.scrollWidth") == 360
    find("[data-package=other] button").send_keys("\n")
    assert f"ValueError: {MARKUP}" in find("#traceback").text
    assert "other==1.0" in find("#packages").text
    assert find("#command").text.startswith("reproof run markup --python 3.")
    assert browser.execute_script("return cell.scrollWidth <= cell.clientWidth && cell.offsetWidth <= 360")
    find("dialog form button").click()
    find("[data-name='1.9']").click()
    assert "int('bug')" in find("#traceback").text
    find("dialog form button").click()
    find("[data-name='1.8']").click()
    assert (find("#verdict").text, find("#traceback").is_displayed()) == ("absent", False)

    assert (browser.title, browser.get_log("browser")) == ("Bugs by release", [])
    assert browser.execute_script("return performance.getEntriesByType('resource')") == []
