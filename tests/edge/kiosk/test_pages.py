"""Both pages in a real Chromium, on a kiosk that has a token."""

import io
import os
import re
import shutil
import sys
import wave
import zipfile
from pathlib import Path

import pytest
from helpers import of_type, said, signed

from signloop.edge import load_pack
from signloop.edge.formats.dataset import load_dataset
from signloop.edge.kiosk.enrolment import training

playwright = pytest.importorskip("playwright.sync_api")
expect = playwright.expect

CHROMIUM = os.environ.get("SIGNLOOP_CHROMIUM") or shutil.which("chromium") or shutil.which("chromium-browser")
pytestmark = pytest.mark.skipif(CHROMIUM is None, reason="needs Chromium: apt install chromium")

TOKEN, MARKUP = "a-token-for-the-tests", "<script>document.title='ran'</script>"
PHRASES = "glosses,text\nwave,مرحبا\nwave swipe_right,أين المخرج؟\n[step_closer],اقترب أكثر\n"
SETTINGS = '[kiosk]\ntoken_file = "token"\nphrases = "phrases.csv"\nlanguage = "ar"\nvoice = "en"\ntrain_effort = 0.01'
AUDIT = Path(__file__).with_name("audit.js").read_text()
PATIENCE_MS = 90_000


@pytest.fixture(scope="module")
def lobby(open_lobby):
    with open_lobby(SETTINGS, {"token": TOKEN, "phrases.csv": PHRASES}) as opened:
        opened.headers = {"Authorization": f"Bearer {TOKEN}"}
        yield opened


@pytest.fixture(scope="module")
def browser():
    expect.set_options(timeout=PATIENCE_MS)
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=CHROMIUM, args=["--autoplay-policy=no-user-gesture-required"])


@pytest.fixture(scope="module")
def tab(browser):
    tab = browser.new_page(has_touch=True, reduced_motion="reduce")
    tab.set_default_timeout(PATIENCE_MS)
    tab.faults, tab.addresses = [], set()
    tab.on("pageerror", lambda error: tab.faults.append(error))
    tab.on("console", lambda line: "Content Security Policy" in line.text and tab.faults.append(line.text))
    tab.on("request", lambda request: tab.addresses.add(request.url))
    return tab


@pytest.fixture
def show(tab, lobby):
    """Opens a page on a cleared kiosk. No script may fail, and nothing may come from elsewhere."""

    def opened(path):
        lobby.stand()
        lobby.ask("/clear", {})
        if tab.url != lobby.url + path:
            tab.goto(f"{lobby.url}{path}?token={TOKEN}")
        expect(tab.locator("#guidance")).to_contain_text("Go ahead and sign")
        expect(tab.locator(".turn")).to_have_count(0)
        return tab

    yield opened
    assert tab.faults == []
    assert all(address.startswith(lobby.url) for address in tab.addresses)


@pytest.fixture
def page(show):
    return show("/")


def audit(page):
    """Also at the width of a phone, or of a screen that is zoomed to 400%."""
    faults = page.evaluate(AUDIT)
    page.set_viewport_size({"width": 320, "height": 640})
    faults += page.evaluate(AUDIT)
    page.set_viewport_size({"width": 1280, "height": 720})
    return faults


def test_the_token_is_asked_for_once(tab, lobby):
    tab.context.clear_cookies()
    assert tab.goto(lobby.url).status == 401
    tab.get_by_label("token").fill("wrong")
    tab.keyboard.press("Enter")
    expect(tab.get_by_role("alert")).to_contain_text("not this device's token")
    assert audit(tab) == []
    tab.get_by_label("token").fill(TOKEN)
    tab.keyboard.press("Enter")
    expect(tab.locator("#guidance")).to_contain_text("Go ahead and sign")
    assert tab.evaluate("document.cookie") == ""


def test_captions_fill_in_word_by_word_and_are_large(page, lobby):
    done = signed("swipe_left circle_cw draw_x")
    second, third = (done.clip.t.searchsorted(start + 0.7) for start, _ in done.spans[1:])
    lobby.play(done.clip.select(slice(second)))
    expect(page.locator("#words span")).to_have_text(["swipe_left"])
    lobby.play(done.clip.select(slice(second, third)))
    expect(page.locator("#words span")).to_have_text(["swipe_left", "circle_cw"])
    assert page.evaluate(AUDIT) == []
    lobby.play(done.clip.select(slice(third, None)), then=lobby.rest)
    sentence = page.get_by_role("log").locator(".said")
    expect(sentence).to_have_text("swipe_left circle_cw draw_x")
    expect(page.locator("#words")).to_be_hidden()
    assert sentence.evaluate("node => parseFloat(getComputedStyle(node).fontSize)") >= 56


def test_the_image_shows_the_hands_and_the_guidance_follows_the_visitor(page, lobby):
    # The right palm is drawn in orange, and the left in blue.
    coloured = """([red, blue]) => document.getElementById("picture").getContext("2d").getImageData(0, 0, 768, 552).data
        .some((value, i, all) => i % 4 == 0 && Math.abs(value - red) + Math.abs(all[i + 2] - blue) < 30)"""
    lobby.until(lambda: page.evaluate(coloured, [255, 60]) and page.evaluate(coloured, [60, 255]))
    lobby.stand(z=2.0)
    expect(page.locator("#guidance [lang=ar]")).to_have_text("اقترب أكثر")
    assert page.evaluate(AUDIT) == []
    lobby.stand(x=-1.2)
    expect(page.locator("#guidance [lang=en]")).to_have_text("Move to your left")


def test_a_phrase_is_shown_in_its_own_script_and_direction(page, lobby):
    lobby.sign("wave swipe_right")
    expect(page.locator(".said[lang=ar]")).to_have_text("أين المخرج؟")
    expect(page.locator(".said")).to_have_css("direction", "rtl")


def test_a_sentence_that_was_not_understood_offers_readings_to_tap(page, lobby):
    lobby.be_misunderstood("swipe_left circle_cw")
    expect(page.locator("#not-understood[role=alert]")).to_have_text("Not understood, please repeat")
    expect(page.locator("#reason")).to_have_text("The camera missed a part of that.")
    assert audit(page) == []
    page.get_by_role("button", name="swipe_left circle_cw", exact=True).tap()
    expect(page.locator(".turn.visitor .said")).to_have_text("swipe_left circle_cw")
    expect(page.locator("#question")).to_be_hidden()
    lobby.until(lambda: any(event.get("state") == "chosen" for event in lobby.events))


def test_the_keyboard_alone_chooses_replies_and_clears(page, lobby):
    lobby.be_misunderstood()
    expect(page.locator("#choices button").first).to_be_visible()
    page.locator("#captions").focus()
    page.keyboard.press("Tab")
    assert page.evaluate(AUDIT) == []
    page.keyboard.press("Enter")
    expect(page.locator("#captions")).to_be_focused()
    page.keyboard.press("Tab")
    page.keyboard.type("<b>Room 4</b>\n")
    expect(page.locator(".turn.staff .said")).to_have_text("<b>Room 4</b>")
    for _ in range(2 + page.locator("#speak").is_visible()):
        page.keyboard.press("Tab")
    page.keyboard.press("Space")
    expect(page.locator(".turn")).to_have_count(0)


def test_odd_glosses_stay_text(page, lobby):
    lobby.sign("clap knock triangle")
    expect(page.locator(".said")).to_have_text(f"{MARKUP} --help a/#")
    assert (page.title(), page.locator("body script").count()) == ("Sign language kiosk", 0)
    assert audit(page) == []


@pytest.mark.skipif(shutil.which("espeak-ng") is None, reason="needs espeak-ng: apt install espeak-ng")
def test_a_sentence_is_spoken_even_if_it_looks_like_an_option(page, lobby):
    expect(page.get_by_role("button", name="Speak aloud", pressed=True)).to_be_visible()
    with page.expect_request("**/speech/*.wav") as played:
        lobby.sign("knock")
    path = played.value.url.removeprefix(lobby.url)
    with wave.open(io.BytesIO(lobby.ask(path).content)) as sound:
        assert 0.2 < sound.getnframes() / sound.getframerate() < 3
    lobby.ask("/clear", {})
    assert lobby.ask(path).status == 404


def test_it_clears_when_the_visitor_leaves_and_keeps_nothing(page, lobby):
    lobby.sign("swipe_left")
    expect(page.locator(".said")).to_have_text("swipe_left")
    page.get_by_label("Staff reply").fill("half a rep")
    lobby.leave(3.5)
    expect(page.locator("#guidance")).to_have_text("Stand in front of the camera")
    expect(page.get_by_label("Staff reply")).to_have_value("")
    assert "swipe_left" not in page.content()
    assert page.evaluate("localStorage.length + sessionStorage.length") == 0
    assert {path.name for path in lobby.folder.iterdir()} == {"profile.toml", "token", "phrases.csv"}


def test_it_blanks_while_the_device_is_away_and_reconnects_by_itself(page, lobby):
    lobby.ask("/reply", {"text": "private"})
    expect(page.locator(".said")).to_have_text("private")
    lobby.close()
    expect(page.locator("#guidance")).to_have_text("Reconnecting, one moment")
    expect(page.locator(".turn")).to_have_count(0)
    assert page.evaluate(AUDIT) == []
    lobby.open()
    expect(page.locator("#guidance")).to_contain_text("Go ahead and sign")
    lobby.sign("swipe_left")
    expect(page.locator(".said")).to_have_text("swipe_left")


def test_the_operator_sees_health_and_the_command_and_replies(show, lobby):
    page = show("/operator")
    expect(page.locator("#status")).to_have_text("Healthy")
    expect(page.get_by_role("rowheader")).to_have_text(["source", "pack odd", "whole tick"])
    expect(page.locator("#dropped")).to_have_text("0")
    lobby.state.hear({"type": "command", "name": "<i>go</i>", "phase": "start", "valid_for_s": 90})
    expect(page.locator("#command")).to_have_text("<i>go</i>")
    lobby.sign("clap")
    page.get_by_label("Reply").fill("One moment")
    page.get_by_role("button", name="Send").tap()
    expect(page.locator(".said")).to_have_text([MARKUP, "One moment"])
    assert audit(page) == []


def record(page, lobby, motions_by_gloss, takes):
    page.get_by_label("Signs or sentences").fill("\n".join(motions_by_gloss))
    page.get_by_label("Who signs").fill("Zoë")
    page.get_by_label("Takes of each").fill(str(takes))
    page.get_by_label("Countdown").fill("0")
    page.get_by_role("button", name="Record").tap()
    recorder = lobby.state.enrolment.recorder
    for take, (gloss, motion) in enumerate([*motions_by_gloss.items()] * takes):
        lobby.until(lambda: (recorder.progress.taken, recorder.progress.cue) == (take, "Go."))  # noqa: B023
        if not take:
            expect(page.locator("#cue")).to_have_text(f"{gloss}: Go.")
        lobby.sign(motion, seed=take)
    expect(page.locator("#recorded")).to_contain_text("Every take is recorded")


def test_a_sign_is_taught_from_the_browser_while_the_loop_runs(show, lobby, monkeypatch, tmp_path):
    page, events_before = show("/operator"), len(lobby.events)
    record(page, lobby, {"hello": "wave", "<u>thanks": "clap"}, takes=5)
    assert page.locator(".turn").count() == 0

    page.get_by_role("button", name="10. <u>thanks (Zoë)").tap()
    expect(page.locator("#film-frame")).to_have_attribute("max", "29")
    page.once("dialog", lambda dialog: dialog.accept())
    assert audit(page) == []
    page.get_by_role("button", name="Discard").tap()
    expect(page.locator("#counts")).to_contain_text("9 takes: hello 5, <u>thanks 4")

    with page.expect_download() as download:
        page.get_by_role("link", name="Download the data set").tap()
    zipfile.ZipFile(download.value.path()).extractall(tmp_path)
    assert [entry.split for entry in load_dataset(tmp_path / "takes").entries] == ["train"] * 6 + ["test"] * 2 + [
        "train"
    ]

    if not (is_real := bool(os.environ.get("SIGNLOOP_REAL_TRAINING"))):
        # The converter alone takes over half a minute, so as a rule the command gives the starter pack.
        copy = f"import shutil, sys; shutil.copytree({str(load_pack('motions').folder)!r}, sys.argv[2].split('=')[1])"
        monkeypatch.setattr(training, "TRAIN", (sys.executable, "-c", copy))
    monkeypatch.setattr(lobby.state.enrolment.trainer, "is_possible", True)
    page.get_by_role("button", name="Train", exact=True).tap()
    expect(page.locator("#training")).to_contain_text(re.compile("done|failed"), timeout=1_800_000)
    assert page.locator("#training-log").text_content() == ""
    expect(page.locator("#score")).to_contain_text(f"right, on {2 if is_real else 176} takes")
    expect(page.locator("#forgets")).to_contain_text("--help")
    assert audit(page) == []

    page.get_by_role("button", name="Switch to this pack").tap()
    expect(page.locator("#packs")).to_have_text("taught (signs)")
    lobby.sign("clap", seed=20)
    expect(page.locator(".said")).to_have_text("<u>thanks" if is_real else "clap")
    page.get_by_role("button", name="Switch back").tap()
    expect(page.locator("#packs")).to_have_text("odd (signs)")
    since = lobby.events[events_before:]
    assert said(since) and not of_type(since, "summary")
    assert [event["seq"] for event in since] == list(range(since[0]["seq"], since[0]["seq"] + len(since)))


def test_without_the_train_extra_the_data_set_is_offered(show, lobby, monkeypatch):
    monkeypatch.setattr(lobby.state.enrolment.trainer, "is_possible", False)
    page = show("/operator")
    expect(page.locator("#no-training")).to_be_visible()
    monkeypatch.setattr(lobby.state.enrolment, "_stored_joints", True)
    expect(page.locator("#elsewhere")).to_have_text("signloop train signs takes -o PACK --stored-joints")
    expect(page.locator("#train")).to_be_hidden()
    assert "Download the data set" in lobby.json("/operator/train", {})["error"]
