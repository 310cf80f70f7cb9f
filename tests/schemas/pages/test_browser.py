"""The three pages in a real browser, on a data set whose every name is markup or a formula."""

import csv
import os
import shutil

import pytest
from playwright.sync_api import sync_playwright

import training
from pipelines import build_dataset, synthetic
from pipelines.report.command import main as report_data
from schemas.tables.spreadsheet import csv_bytes
from training.predict import Predictor
from training.report.command import main as report_runs

MARKUP = "<img src=x onerror=alert(1)>"
LABELS = {"happiness": MARKUP, "sadness": "=1+1", "surprise": '"></td></script><script>alert(2)</script>'}
BUILD = {"profile": "still", "cropped": True, "workers": 1, "max_rejected": 1, "quiet": True}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("pages")
    synthetic.write_stills(folder, subjects=3, cropped=True)
    rows = []
    for number, path in enumerate(sorted(folder.rglob("*.jpg"))):
        name = f'={number}, "{MARKUP}".jpg'
        rows.append((name, LABELS[path.parent.name], f"={path.parts[-3]}{MARKUP}"))
        path.rename(folder / name)
    shutil.copy(folder / rows[0][0], folder / f"copy{MARKUP}.jpg")
    (folder / f"empty{MARKUP}.jpg").touch()
    rows += [(f"{name}{MARKUP}.jpg", *rows[1][1:]) for name in ("copy", "empty")]
    (folder / "labels.csv").write_bytes(csv_bytes(["path", "label", "subject"], rows))
    data = build_dataset(folder / "labels.csv", folder / f"data{MARKUP}", **BUILD).url
    runs = [str(folder / f"{model}{MARKUP}") for model in ("msfsn", "msn")]
    for run, model in zip(runs, ("msfsn", "msn"), strict=True):
        training.train(model, data, run, recipe="debug", overrides={"max_steps": 1, "size": 16})
    report_data([data, "--output", str(folder / "data.html")])
    report_runs([runs[0], "--output", str(folder / "run.html")])
    report_runs([*runs, "--output", str(folder / "comparison.html")])
    return folder


@pytest.fixture(scope="module")
def browser():
    if not (program := shutil.which("chromium")):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("needs `chromium` on the PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


@pytest.mark.parametrize("name", ["data", "run", "comparison"])
def test_a_page_loads_nothing_and_keeps_names_as_text(browser, folder, name):
    # Without its content policy, so that the policy can't hide a fault in the page itself.
    page = browser.new_page(bypass_csp=True, offline=True)
    requests, events = [], []
    page.on("request", lambda request: requests.append(request.url))
    page.on("dialog", lambda dialog: (events.append(dialog.message), dialog.dismiss()))
    page.on("pageerror", lambda error: events.append(error.message))
    address = (folder / f"{name}.html").as_uri()
    page.goto(address)

    assert [url for url in requests if not url.startswith("data:")] == [address]
    assert events == []
    assert page.locator("[onerror]").count() == 0
    assert page.locator("script").count() == (name == "data")
    text = page.inner_text("main")
    assert all(label in text for label in LABELS.values())
    if name == "data":
        assert all(f"{source}{MARKUP}.jpg" in text for source in ("copy", "empty"))
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")


def test_each_layer_can_be_hidden(browser, folder):
    page = browser.new_page()
    page.goto((folder / "data.html").as_uri())
    for layer in ("landmarks", "mask", "patches"):
        assert page.locator(f".{layer}").first.is_visible()
        page.uncheck(f"#{layer}")
        assert not page.locator(f".{layer}").first.is_visible()


def test_the_saved_list_excludes_just_what_was_ticked(browser, folder, tmp_path):
    page = browser.new_page()
    page.goto((folder / "data.html").as_uri())
    page.locator("#subjects label", has_text="s02").click()
    page.locator(".copies label", has_text="copy").click()
    with page.expect_download() as download:
        page.click("#save")
    download.value.save_as(tmp_path / "exclude.csv")

    assert formulas(tmp_path / "exclude.csv") == []
    left = build_dataset(folder / "labels.csv", tmp_path / "data", exclude=tmp_path / "exclude.csv", **BUILD)
    assert sorted(left.index["source"].to_pylist()) == [f'={n}, "{MARKUP}".jpg' for n in range(6)]


def test_no_csv_holds_a_formula(folder, tmp_path):
    run = folder / f"msfsn{MARKUP}"
    Predictor(run, cropped=True).write([next(folder.glob("=0*"))], tmp_path / "faces.csv")
    for table in (run / "predictions.csv", run / "confusion.csv", tmp_path / "faces.csv"):
        assert "=1+1" in table.read_text()
        assert formulas(table) == []


def formulas(table):
    with table.open(encoding="utf-8-sig", newline="") as file:
        return [cell for row in csv.reader(file) for cell in row if cell.startswith("=")]
