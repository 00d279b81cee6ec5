"""The machine's own Chromium, for the tests and the benchmark of the matrix's page."""

import os
import shutil

FLAGS = "headless disable-gpu disable-quic no-first-run disable-background-networking disable-component-update"


def programs():
    return shutil.which("chromium"), shutil.which("chromedriver")


def chromium():
    from selenium import webdriver

    browser, driver = programs()
    assert browser, "put chromium and chromedriver on the path"
    assert driver, "put chromium and chromedriver on the path"
    options = webdriver.ChromeOptions()
    options.binary_location = browser
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    flags = [*FLAGS.split(), "disable-sync"]
    if hasattr(os, "geteuid") and os.geteuid() == 0:
        flags.append("no-sandbox")
    for flag in flags:
        options.add_argument(f"--{flag}")
    return webdriver.Chrome(options, webdriver.ChromeService(driver))
