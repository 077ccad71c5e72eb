"""Debian's Chromium, without a window. One browser serves a whole run of the tests."""

import atexit
import functools
import os
import shutil
import tempfile
from pathlib import Path

from selenium import webdriver
from selenium.webdriver.chrome.service import Service

FLAGS = ["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync",
         "--disable-background-networking", "--disable-component-update",
         "--disable-dev-shm-usage", "--host-resolver-rules=MAP * ~NOTFOUND"]


def installed(name):
    path = shutil.which(name)
    assert path, f"{name} is not installed; run tools/deps test"
    return path


@functools.cache
def browser():
    """Selenium's driver."""
    folder = tempfile.mkdtemp(prefix="sonde-chromium-")
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    options = webdriver.ChromeOptions()
    options.binary_location = installed("chromium")
    for flag in FLAGS + [f"--user-data-dir={folder}"] + ["--no-sandbox"] * (os.geteuid() == 0):
        options.add_argument(flag)
    options.set_capability("goog:loggingPrefs", {"browser": "WARNING"})
    driver = webdriver.Chrome(service=Service(installed("chromedriver")), options=options)
    atexit.register(driver.quit)
    return driver


def open_page(path, width=1280, height=900, scheme="light"):
    """Shows a file, and returns the driver."""
    driver = browser()
    driver.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", {
        "width": width, "height": height, "deviceScaleFactor": 1, "mobile": False})
    driver.execute_cdp_cmd("Emulation.setEmulatedMedia", {
        "features": [{"name": "prefers-color-scheme", "value": scheme}]})
    complaints()
    driver.get(Path(path).resolve().as_uri())
    return driver


def complaints():
    """The console's errors and warnings since the last call. A refused load is one of them."""
    return [entry["message"] for entry in browser().get_log("browser")]
