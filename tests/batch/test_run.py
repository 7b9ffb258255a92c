"""What a batch writes, keeps and does again."""

import base64
import contextlib
import html.parser
import io
import os
import shutil
import sqlite3
import urllib.parse
from pathlib import Path

import numpy as np
import pytest
from samples import HOLE, PAIR_HOLE, file_bytes, opened, painted, scene, stereo_pair

import viewfill
from viewfill.batch import Job, read_jobs, reporting, run_batch
from viewfill.batch.destination import Destination, Ledger
from viewfill.batch.job import Account

each = pytest.mark.parametrize
pytestmark = pytest.mark.usefixtures("inline_pool")

RUN = "photos --masks masks -o out"


@pytest.fixture(autouse=True)
def two_photos(put, in_empty_folder):
    for name in "a.png", "x/b.jpg":
        put(f"photos/{name}")
        put(Path("masks", name).with_suffix(".png"), HOLE)


def redone(lines):
    return {name for name, line in lines.items() if not line["reused"]}


def test_results_are_those_of_fill_and_the_report_says_so(batch, report, results):
    assert "2 done, 0 up to date, 0 failed" in batch(f"{RUN} --grow 1 --quality 80").out
    single = viewfill.fill("photos/x/b.jpg", "masks/x/b.png", grow=1, quality=80)
    assert Path("out/x/b.jpg").read_bytes() == single.encode("jpg")
    assert results().keys() == {"a.png", "b.jpg"}
    line = report()["b.jpg"]
    expected = {"version": 1, "status": "done", "error": None, "shares": {"synthesised": 100}, "box": [9, 7, 14, 11]}
    assert line.items() >= (expected | {"confidence": single.confidence}).items()
    assert line["seconds"] > 0


@each(
    ("row", "single"),
    [
        ("fill,p.png,m.png,r.png", lambda: viewfill.fill("p.png", "m.png", ["r.png"])),
        ("align,p.png,m.png,r.png", lambda: viewfill.align("p.png", "r.png", "m.png")),
        ("clean,p.png,,r.png,keep=m.png", lambda: viewfill.clean("p.png", ["r.png"], "m.png")),
        ("extend,photos/a.png,,,top=5", lambda: viewfill.extend("photos/a.png", top=5)),
        ("texture,photos/a.png,,,size=70x50 tile=yes", lambda: viewfill.texture("photos/a.png", (70, 50), tile=True)),
    ],
)
def test_every_command_of_a_list_runs(batch, put, row, single):
    truth, other = stereo_pair()
    put("p.png", painted(truth, PAIR_HOLE)), put("r.png", other), put("m.png", PAIR_HOLE)
    put("jobs.csv", f"output,command,photo,mask,references,options\nnew/result.tif,{row}".encode())
    batch("jobs.csv")
    assert Path("new/result.tif").read_bytes() == single().encode("tif")


def test_a_folder_of_bursts_is_cleaned(batch, put, report):
    truth, other = stereo_pair()
    photo, view = put("bursts/a/1.png", painted(truth, PAIR_HOLE)), put("bursts/a/2.png", other)
    put("bursts/b/alone.png")
    batch("bursts --clean --no-recognise -o out", status=1)
    assert Path("out/a/1.png").read_bytes() == viewfill.clean(photo, [view], recognise=False).encode("png")
    assert "needs another photo" in report()["alone.png"]["error"]


def test_bad_jobs_fail_alone_and_are_tried_again(batch, put, report):
    put("photos/cut.png", file_bytes(scene(), "PNG")[:500]), put("masks/cut.png", HOLE), put("photos/bare.png")
    said = batch(RUN, status=1)
    assert "cut.png: the file is damaged" in said.err
    assert {name: line["status"] for name, line in report().items() if line["error"]} == {
        "cut.png": "failed",
        "bare.png": "failed",
    }
    assert report()["cut.png"].keys() == report()["a.png"].keys()
    put("photos/cut.png"), put("masks/bare.png", HOLE)
    batch(RUN)
    assert redone(report()) == {"cut.png", "bare.png"}


def test_a_list_with_a_bad_last_row_starts_nothing(batch, put):
    put("jobs.csv", b"photo,mask,grow\nphotos/a.png,masks/a.png,1\nphotos/a.png,masks/a.png,wide")
    assert "line 3" in batch("jobs.csv -o out", status=2).err
    assert not Path("out").exists()


@each(
    ("change", "flags", "expected"),
    [
        (lambda: None, "--effort best --threads 2 --timeout 9", set()),
        (lambda: None, "--grow 1", {"a.png", "b.jpg"}),
        (lambda: Path("out/a.png").unlink(), "", {"a.png"}),
        (lambda: os.utime("photos/a.png", (1, 1)), "", {"a.png"}),
        (lambda: os.utime("masks/x/b.png", (1, 1)), "", {"b.jpg"}),
        (lambda: os.utime("sky.png", (1, 1)), "", {"a.png", "b.jpg"}),
        (lambda: Path("out/report.jsonl").unlink(), "", set()),
    ],
)
def test_only_what_changed_is_done_again(batch, put, report, inline_pool, change, flags, expected):
    put("sky.png", np.roll(HOLE, 30, axis=1))
    batch(f"{RUN} --avoid sky.png")
    change()
    batch(f"{RUN} --avoid sky.png {flags}")
    assert redone(report()) == expected
    assert inline_pool.calls.count("_do") == 2 + len(expected)


def test_a_finished_batch_can_be_moved(batch, report, monkeypatch):
    batch(RUN)
    Path("moved").mkdir()
    for folder in "photos", "masks", "out":
        shutil.move(folder, "moved")
    monkeypatch.chdir("moved")
    batch(RUN)
    assert redone(report()) == set()


def test_a_mistaken_run_costs_no_results(batch, report, results):
    batch(RUN)
    before = results()
    assert "over the limit" in batch(f"{RUN} --max-synthesised 1", status=1).err
    assert results() == before
    batch(RUN)
    assert redone(report()) == set()


@each("step", ["shutil.move", "viewfill.batch.destination.Ledger.enter", "pathlib.Path.replace"])
def test_a_stop_while_publishing_never_passes_an_old_result_for_a_new_one(batch, results, monkeypatch, step):
    batch(f"{RUN} --grow 0")
    old, publish = results(), Destination.publish

    def stop(*_):
        raise KeyboardInterrupt

    def cut_short(*arguments):
        with monkeypatch.context() as patch:
            patch.setattr(step, stop)
            publish(*arguments)

    with monkeypatch.context() as patch:
        patch.setattr(Destination, "publish", cut_short)
        batch(f"{RUN} --grow 3", status=1)
    assert results().items() <= old.items()
    batch(f"{RUN} --grow 3")
    assert results()["a.png"] == viewfill.fill("photos/a.png", "masks/a.png", grow=3).encode("png") != old["a.png"]


def test_a_retouched_result_is_kept(batch, put, report):
    batch(RUN)
    retouched = put("out/a.png", scene()).read_bytes()
    batch(RUN)
    assert "changed since" in report()["a.png"]["warnings"][-1]
    assert "changed since" in batch(f"{RUN} --grow 1", status=1).err
    assert Path("out/a.png").read_bytes() == retouched
    batch(f"{RUN} --overwrite")
    assert Path("out/a.png").read_bytes() != retouched


@each(("name", "status"), [("a.png", 1), ("report.jsonl", 2), ("review.html", 2)])
def test_a_file_of_the_users_is_replaced_only_on_request(batch, put, name, status):
    theirs = put(f"out/{name}", b"theirs")
    for _ in range(2):
        assert "--overwrite" in batch(RUN, status).err
    assert theirs.read_bytes() == b"theirs"
    batch(f"{RUN} --overwrite")
    assert theirs.read_bytes() != b"theirs"


def test_another_photos_result_is_not_replaced(batch, put):
    batch(RUN)
    put("others/a.png", scene())
    assert "result of another photo" in batch("others --masks masks -o out", status=1).err


def test_inputs_and_rival_outputs_are_safe_even_with_overwrite(put, report):
    Path("link").symlink_to("masks")
    mask = Path("masks/a.png").read_bytes()
    outputs = {"first.png": "same.png", "second.png": "SAME.png", "third.png": "../link/a.png", "own.png": "../own.png"}
    jobs = [Job(put(photo), output, "masks/a.png") for photo, output in outputs.items()]
    tally = run_batch(jobs, "out", overwrite=True)
    assert (tally.done, tally.failed) == (1, 3)
    assert "first.png has this name too" in report()["second.png"]["error"]
    assert "inputs" in report()["third.png"]["error"]
    assert "inputs" in report()["own.png"]["error"]
    assert Path("masks/a.png").read_bytes() == mask


def test_one_batch_at_a_time_holds_a_folder(batch):
    with contextlib.closing(Destination(Path("out").absolute())):
        assert "another batch" in batch(RUN, status=2).err
    batch(RUN)


def test_a_ledger_of_format_1_is_understood(put, report):
    """Written out in full, so that a change to the schema or to fingerprints that would redo users' work shows."""
    for name in "one/a.png", "mask.png", "out/a.png":
        os.utime(put(name, b"12345"), (1, 1))
    Path("out/.viewfill-batch").mkdir()
    with contextlib.closing(sqlite3.connect("out/.viewfill-batch/ledger.sqlite")) as database:
        database.executescript(
            """PRAGMA user_version = 1;
            CREATE TABLE outputs (output BLOB PRIMARY KEY, photo BLOB, fingerprint TEXT, stamp TEXT, account TEXT);
            CREATE TABLE picks (photo BLOB PRIMARY KEY, question TEXT, picked TEXT);
            INSERT INTO outputs VALUES (CAST('a.png' AS BLOB), CAST('../one/a.png' AS BLOB),
                'de05085e1ec4f8a084e39083fdecd8d4', '5 1000000000', '{"method": "patches", "confidence": 0.25,
                "shares": {"synthesised": 100}, "box": [1, 2, 3, 4], "seconds": 1.5, "warnings": []}');"""
        )
    run_batch([Job("one/a.png", "a.png", "mask.png", options={"grow": 4, "box": "1,2,3,4"})], "out")
    assert report()["a.png"].items() >= {"reused": True, "confidence": 0.25, "warnings": []}.items()


@each(
    ("row", "fingerprint"),
    [
        ("fill,m.png,b.png,grow=3 effort=fast crowded=yes avoid=m.png", "203fbb279bb71422792abf7e5341e989"),
        ("fill,,,mask_color=#f00 with_shadow=1 quality=80", "070069583088adf1336463250ba103d2"),
        ("clean,,b.png,keep=m.png", "b2b00a19373fdda272d93d09617bad58"),
        ("extend,,b.png,left=5", "1e42543468abecc297d8d246b0884eed"),
        ("texture,,,size=9x9 tile=yes", "f92c81c125cca2d20133155dba67b0e2"),
    ],
)
def test_fingerprints_are_those_of_the_first_release(put, row, fingerprint):
    for name in "a.png", "b.png", "m.png":
        os.utime(put(name, b"12345"), (1, 1))
    (job,) = read_jobs(put("jobs.csv", f"photo,command,mask,references,options\na.png,{row}".encode()), Path("out"))
    assert job.fingerprint(Path("out").absolute()) == fingerprint


def test_a_read_only_folder_is_not_called_damaged(batch, monkeypatch):
    batch(RUN)
    connect = sqlite3.connect  # permissions would not stop root
    monkeypatch.setattr(
        sqlite3, "connect", lambda file, **options: connect(file and f"file:{file}?mode=ro", uri=True, **options)
    )
    said = batch(RUN, status=2).err
    assert "Make it writable" in said and "delete" not in said


def test_a_later_or_damaged_ledger_is_refused(batch):
    batch(RUN)
    file = Path("out/.viewfill-batch/ledger.sqlite")
    with contextlib.closing(sqlite3.connect(file)) as database:
        database.execute("PRAGMA user_version = 999")
    assert "a later viewfill" in batch(RUN, status=2).err
    file.write_bytes(b"junk" * 100)
    assert "damaged" in batch(RUN, status=2).err


def test_a_ledger_that_cannot_be_written_stops_the_run(batch, monkeypatch):
    opening = Ledger.__init__

    def read_only(ledger, file):
        opening(ledger, file)
        ledger._database.execute("PRAGMA query_only = ON")

    monkeypatch.setattr(Ledger, "__init__", read_only)
    said = batch(RUN, status=1)
    assert "records cannot be written" in said.err
    assert "unexpected" not in said.err


class Page(html.parser.HTMLParser):
    def __init__(self):
        super().__init__()
        self.tags, self.text = [], ""
        self.feed(Path("out/review.html").read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))

    def handle_data(self, text):
        self.text += text

    def values(self, tag, attribute):
        return [attributes.get(attribute) for name, attributes in self.tags if name == tag]


def test_the_sheet_shows_the_least_confident_first(batch, pairs, report, monkeypatch):
    pairs(3)
    monkeypatch.setattr(reporting, "MOST_RESULTS", 4)
    batch(f"{RUN} --references references")
    confidence = {name: line["confidence"] for name, line in report().items()}
    shown = [confidence[Path(link).name] for link in Page().values("a", "href")]
    assert shown == sorted(confidence.values())[:4]
    assert shown[0] < shown[-1]
    pictures = Page().values("img", "src")
    assert len(set(pictures[:2])) == 2
    assert len(pictures) == 8
    assert opened(base64.b64decode(pictures[0].partition(",")[2])).format == "JPEG"


def test_the_sheet_shows_a_doubtful_region_before_a_low_confidence(inline_pool, put):
    sheet = reporting.Sheet()
    for name, confidence, doubts in ("a.png", 0.5, []), ("x/b.jpg", 0.9, ["top left: add a reference"]):
        photo = Path("photos", name).absolute()
        sheet.consider(Job(photo, photo), Account("views", confidence, {}, None, 1, [], doubts))
    sheet.write(put("out/review.html", b"").absolute(), reporting.Tally(), inline_pool)
    assert [Path(link).name for link in Page().values("a", "href")] == ["b.jpg", "a.png"]
    assert "Doubtful, top left: add a reference" in Page().text


def test_names_stay_text(batch, put, report):
    names = ['<script>"&$cards #?.png', "javascript:a.png", os.fsdecode(b"caf\xe9.png")]
    for name in names:
        put(f"odd/{name}")
    put("odd/<marquee>.png", b"junk")
    batch("odd --masks masks/a.png -o out", status=1)
    page = Page()
    assert not {"script", "marquee"} & {tag for tag, _ in page.tags}
    assert names[0] in page.text
    assert "<marquee>.png" in page.text
    links = {urllib.parse.unquote(link, errors="surrogateescape") for link in page.values("a", "href")}
    assert links == {f"./{name}" for name in names}
    assert all(report()[name]["status"] == "done" for name in names)


def test_a_terminal_sees_the_time_left(batch, monkeypatch):
    class Terminal(io.StringIO):
        def isatty(self):
            return True

    monkeypatch.setattr("sys.stderr", terminal := Terminal())
    monkeypatch.setenv("TERM", "xterm")
    batch(RUN)
    assert "filling 2 of 2, 0:00:00 left" in terminal.getvalue()


@each(
    ("arguments", "cause"),
    [
        ("photos --masks masks", "-o"),
        ("absent -o out", "no such folder"),
        ("masks/a.png --masks masks -o out", "go with a folder"),
        (f"{RUN} --workers 0", "workers must be"),
        (f"{RUN} --keep 1,2", "Add --clean"),
        (f"{RUN} --timeout 0", "timeout must be"),
        (f"{RUN} --grow -1", "grow must be"),
        (f"{RUN} --workers 2 --scheduler tcp://127.0.0.1:1", "not both"),
        ("photos --masks masks -o masks/a.png/out", "cannot write"),
    ],
)
def test_bad_usage(batch, arguments, cause):
    assert cause in batch(arguments, status=2).err
