"""The machine's own Chromium, for the tests and the benchmark of the matrix's page."""

import os
import shutil

FLAGS = "headless disable-gpu disable-quic no-first-run disable-background-networking disable-component-update"


def programs():
    return shutil.which("chromium"), shutil.which("chromedriver")


def chromium():
    from selenium import webdriver

    browser, driver = programs()
    assert browser and driver, "put chromium and chromedriver on the path"
    options = webdriver.ChromeOptions()
    options.binary_location = browser
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    for flag in [*FLAGS.split(), "disable-sync", *["no-sandbox"] * (hasattr(os, "geteuid") and os.geteuid() == 0)]:
        options.add_argument(f"--{flag}")
    return webdriver.Chrome(options, webdriver.ChromeService(driver))
