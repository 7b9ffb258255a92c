import base64
import json
from html.parser import HTMLParser

import cv2
import numpy as np
import pytest
from samples import PAIR_HOLE, displayed, file_bytes, has_magenta, painted, stereo_pair
from staged import backdrop, with_chair

import viewfill
from viewfill.images import load_picture
from viewfill.report import percent
from viewfill.report.figures import source_colour
from viewfill.report.words import counted

MARKUP = "<script>alert(\"$title\")</script>' onload='&lt;"


class Page(HTMLParser):
    def __init__(self, content):
        super().__init__()
        self.elements, self.text = [], ""
        self.feed(content.decode())

    def handle_starttag(self, tag, attrs):
        self.elements.append((tag, dict(attrs)))

    def handle_data(self, data):
        self.text += data

    def figure(self, caption):
        (source,) = (attributes["src"] for _, attributes in self.elements if attributes.get("alt") == caption)
        return displayed(base64.b64decode(source.partition(",")[2]))


@pytest.fixture(scope="module")
def result():
    truth, other = stereo_pair()
    photo = load_picture(file_bytes(painted(truth, PAIR_HOLE), "PNG"), f"photo {MARKUP}")
    half_seen = load_picture(other[:, :120], f"reference {MARKUP}")
    return viewfill.fill(photo, PAIR_HOLE, [half_seen])


def test_the_json_accounts_for_every_filled_pixel(result):
    report = json.loads(result.encode_report("json"))
    assert report == result.report and report["filled_pixels"] == result.mask.sum()
    assert report["references"][0]["percent"] == pytest.approx(100 * (result.source == 1).sum() / result.mask.sum())
    assert report["references"][0]["percent"] + report["synthesised_percent"] == pytest.approx(100)


def test_the_page_shows_the_job_and_loads_nothing(result):
    page = Page(result.encode_report("html"))
    assert has_magenta(page.figure("Before")) and not has_magenta(page.figure("After"))
    assert all(words in page.text for words in ["Where each pixel came from", "camera would see it", "Priority-BP"])
    links = [attributes[key] for _, attributes in page.elements for key in ("src", "href") if key in attributes]
    assert all(link.startswith("data:image/") for link in links)


def test_names_stay_text(result):
    page = Page(result.encode_report("html"))
    assert f"photo {MARKUP}" in page.text and f"reference {MARKUP}" in page.text
    assert not any(tag == "script" or "onload" in attributes for tag, attributes in page.elements)


def test_rounding_never_claims_all_or_nothing():
    assert [percent(share) for share in (0, 0.001, 6.4, 99.6, 99.999, 100)] == [
        "0%",
        "0.1%",
        "6%",
        "99.6%",
        "99.9%",
        "100%",
    ]


def test_every_reference_has_a_colour_of_its_own():
    colours = [source_colour(number) for number in (-1, *range(1, 129))]
    lab = cv2.cvtColor(np.float32([colours]) / 255, cv2.COLOR_RGB2Lab)[0]
    gaps = np.linalg.norm(lab[:, None] - lab, axis=2) + 99 * np.eye(129)
    assert gaps.min() > 10 and gaps[0].min() > 25


def test_things_are_counted_in_words():
    assert counted(["bicycle", *["person"] * 7]) == "7 people and 1 bicycle"
    assert counted(["bus", "bus", "dog", "thing"]) == "2 buses, 1 dog and 1 thing"


def test_the_page_shows_the_confidence_and_what_was_avoided():
    photo, chair = with_chair(backdrop(), 160, 90)
    page = viewfill.fill(photo, chair, [with_chair(backdrop(0.4), 122, 93)[0]]).encode_report("html").decode()
    assert (
        "What was avoided in reference 1" in page and "Confidence in each fill" in page and "of the hole</td>" in page
    )
