"""The page of a real matrix, in real Chromium."""

import re
import shutil
from types import SimpleNamespace

import pytest

from tests.browsers import chromium
from tests.matrices import CODE, matrix, publish, write_repro
from tests.user import eventually

pytestmark = pytest.mark.browser
PHONE = {"width": 360, "height": 640, "deviceScaleFactor": 2, "mobile": True}
MARKUP = "</script><script>document.title = 'taken'</script><img src=x onerror=\"document.title = 'taken'\">"


def contrast(*colours):
    """The ratio that WCAG defines."""
    luminances = []
    for colour in colours:
        channels = [int(number) / 255 for number in re.findall(r"\d+", colour)[:3]]
        red, green, blue = [c / 12.92 if c <= 0.04045 else ((c + 0.055) / 1.055) ** 2.4 for c in channels]
        luminances.append(0.2126 * red + 0.7152 * green + 0.0722 * blue)
    return (max(luminances) + 0.05) / (min(luminances) + 0.05)


@pytest.fixture(scope="module")
def started():
    with chromium() as opened:
        yield opened


@pytest.fixture
def browser(started):
    started.execute_cdp_cmd("Emulation.clearDeviceMetricsOverride", {})
    started.get("about:blank")
    yield started
    assert started.get_log("browser") == []


@pytest.fixture
def page(browser, user):
    def find(selector):
        return browser.find_element("css selector", selector)

    def visit(place=""):
        browser.get("about:blank")
        browser.get((user.folder / "out/index.html").as_uri() + place)

    def shows(title):
        """The open cell's title, or None."""
        return eventually(lambda: (find("#title").text if find("dialog").is_displayed() else None) == title, 10)

    def is_at(place):
        return eventually(lambda: browser.current_url.partition("#")[2] == place, 10)

    def in_view(selector):
        script = "const box = arguments[0].getBoundingClientRect();"
        script += "return arguments[0].contains(document.elementFromPoint(box.x + box.width / 2, box.y + 8))"
        return browser.execute_script(script, find(selector))

    return SimpleNamespace(find=find, visit=visit, shows=shows, is_at=is_at, in_view=in_view)


def test_the_page(browser, page, user, index):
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

    find = page.find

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
    assert "Seen in 1.5, fixed in 1.6, 1.7 or 1.8 (7 not judged). Came back in 1.9." in find("main").text
    assert "Untestable in 1.7: " in find("main").text
    assert MARKUP in find("main").text

    find("input[value=different]").click()
    assert squares() == [("≠", "bug, 1.6: different")]
    assert re.findall(r"\d+", find("fieldset").text) == ["3", "1", "1", "1", "5"]
    find("#package option:last-child").click()
    assert re.findall(r"\d+", find("fieldset").text) == ["1", "0", "0", "0", "0"]
    assert squares() == []
    assert find("#nothing").is_displayed()
    find("input[value='']").click()
    assert squares() == [("✕", "markup, 1.0: reproduced, pinned")]

    browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", PHONE)
    find("#package option").click()
    assert browser.execute_script("return document.documentElement.scrollWidth") == 360
    find("[data-package=other] button").send_keys("\n")
    assert f"ValueError: {MARKUP}" in find("#traceback").text
    assert "other==1.0" in find("#packages").text
    assert find("#command").text.startswith("reproof run markup --python 3.")
    assert browser.execute_script("return cell.scrollWidth <= cell.clientWidth && cell.offsetWidth <= 360")
    find("dialog form button").click()
    assert page.is_at("")
    find("[data-name='1.0 to 1.4']").send_keys("\n")
    assert find("#command").text == "reproof matrix bug --from 1.0 --to 1.4 --out cell"
    find("dialog form button").click()
    assert page.is_at("")
    find("[data-name='1.9']").send_keys("\n")
    assert "int('bug')" in find("#traceback").text
    find("dialog form button").click()
    assert page.is_at("")
    find("[data-name='1.8']").click()
    assert find("#verdict").text == "absent"
    assert not find("#traceback").is_displayed()

    assert browser.title == "Bugs by release"
    assert browser.execute_script("return performance.getEntriesByType('resource')") == []


def test_the_page_and_the_summary_list_the_same_changes_and_each_leads_to_its_cell(browser, page, user, index):
    publish(index, "X")
    publish(index, "Xo", "other")
    write_repro(user, "lib==1.0", "维 & #1")
    write_repro(user, "other==1.0", "revived")
    dropped = write_repro(user, "other==1.0", "dropped")
    assert matrix(user).code == 0
    publish(index, "XX", start=1)
    publish(index, "X", "other", start=2)
    dropped.rename(dropped.with_name("added.py"))
    answer = matrix(user, "--newest", "1", "--compare", "out/results.json")
    page.visit()
    said = re.sub(r"(?m)^- |[*`]", "", answer.out.partition("\n")[2].partition("|")[0])
    assert page.find("#changes").text.splitlines() == list(filter(None, said.splitlines()))
    assert page.find("#changes").text.splitlines()[1:] == [
        "Regression: revived revived: 1.2 is reproduced, and 1.1 is absent",
        "Could not compare: 维 & #1 1.1 (new, but left out by --newest)",
        "added is new in the matrix",
        "added first run: 1.0, 1.2 (reproduced)",
        "维 & #1 first run: 1.2 (reproduced)",
        "dropped is no longer in the matrix",
    ]
    page.find("input[value=different]").click()  # which hides them all
    for number, title, mark in [
        (1, "revived with other 1.2", "regression"),
        (2, "维 & #1 with lib 1.1", "not compared"),
        (5, "维 & #1 with lib 1.2", "changed"),
    ]:
        page.find(f"#changes li:nth-child({number}) a").click()
        assert page.shows(title)
        assert mark in page.find("#verdict").text
        page.find("dialog form button").click()
        assert page.is_at("")
        assert mark in browser.switch_to.active_element.accessible_name
    page.find("#changes li:nth-child(3) a").click()
    assert browser.switch_to.active_element.text.startswith("added")

    for scheme in ("light", "dark"):
        features = [{"name": "prefers-color-scheme", "value": scheme}]
        browser.execute_cdp_cmd("Emulation.setEmulatedMedia", {"features": features})
        ink = page.find(".is-regression").value_of_css_property("color")
        assert contrast(ink, page.find("#changes").value_of_css_property("background-color")) >= 4.5

    browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", PHONE)
    changes = page.find("#changes ul")
    assert changes.get_property("scrollHeight") == changes.get_property("clientHeight")
    page.find("#changes a").click()
    targets = browser.find_elements("css selector", "a[href], button, select, .chip")
    assert min(min(target.size.values()) for target in targets if target.is_displayed()) >= 44


def test_the_address_holds_the_cell_and_the_filters(browser, page, user, index):
    from selenium.webdriver import ActionChains, Keys

    publish(index, "oX")
    write_repro(user, "lib==1.1")
    matrix(user)
    page.visit()
    page.find("#package option:last-child").click()
    page.find("input[value=reproduced]").click()
    ActionChains(browser).double_click(page.find("[data-name='1.1']")).perform()
    filters, cell = "package=lib&verdict=reproduced", "&repro=bug&release=1.1"
    assert page.shows("bug with lib 1.1")
    assert page.is_at(filters + cell)
    browser.refresh()
    assert page.shows("bug with lib 1.1")
    browser.back()
    assert page.shows(None)
    assert page.is_at(filters)
    assert page.find("input[value=reproduced]").is_selected()
    assert not page.find("[data-name='1.0']").is_enabled()
    browser.forward()
    assert page.shows("bug with lib 1.1")
    ActionChains(browser).send_keys(Keys.ESCAPE).perform()
    assert page.shows(None)
    assert page.is_at(filters)
    browser.forward()
    ActionChains(browser).double_click(page.find("dialog form button")).perform()
    assert page.shows(None)
    assert page.is_at(filters)

    page.visit(f"#{filters}{cell}")
    assert page.shows("bug with lib 1.1")
    page.find("dialog form button").click()
    assert page.shows(None)
    assert page.is_at(filters)
    page.visit(f"#{filters}{cell}")
    browser.back()
    assert browser.current_url == "about:blank"

    page.visit("#package=gone&verdict=%22&repro=bug&release=<b>9")
    assert page.find("#missing").text == "This run has no bug with <b>9."
    assert page.shows(None)
    assert page.find("[data-name='1.0']").is_enabled()


def test_a_keyboard_and_a_small_screen(browser, page, user, index):
    from selenium.webdriver import ActionChains, Keys

    publish(index, "oo")
    deep = "".join(f"def f{n}(): f{n + 1}()\n" for n in range(30)) + CODE["X"].replace("work", "f30") + "\nwork = f0"
    index.add("lib", "1.2", deep, day="2040-01-01")
    for name in "abcd":
        write_repro(user, "lib==1.2", name, f'"""{"A long summary. " * 20}"""\nimport lib\nlib.work()')
    matrix(user)
    browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", PHONE)
    page.visit()
    assert "the bug had its chance, and did not show" in page.find("footer").text

    def press(*keys):
        ActionChains(browser).send_keys(*keys).perform()
        return browser.switch_to.active_element.accessible_name.partition(":")[0]

    assert [press(Keys.TAB * 3), press(Keys.LEFT), press(Keys.DOWN)] == ["a, 1.2", "a, 1.1", "b, 1.1"]
    assert [press(Keys.HOME, Keys.LEFT), press(Keys.DOWN * 5, Keys.END)] == ["b, 1.0", "d, 1.2"]
    browser.execute_script("scrollBy(0, document.querySelector('table').getBoundingClientRect().top + 200)")
    assert eventually(lambda: page.in_view("thead th:nth-child(2)"), 10)
    assert press(Keys.UP * 3) == "a, 1.2"
    assert eventually(lambda: page.in_view(":focus"), 10)
    press(Keys.ENTER)
    assert page.find("#failure").text.startswith("ValueError: invalid literal")
    assert all(map(page.in_view, ["#failure", "#command", "dialog form button"]))
    assert not page.in_view("#packages")
    browser.execute_script("document.getElementById('packages').scrollIntoView()")
    assert page.in_view("#packages")
    assert page.in_view("dialog form button")
    assert press(Keys.ESCAPE) == "a, 1.2"
