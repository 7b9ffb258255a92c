import base64
import json
from html.parser import HTMLParser

import pytest
from samples import PAIR_HOLE, displayed, file_bytes, has_magenta, painted, stereo_pair

import viewfill
from viewfill.images import load_picture
from viewfill.report import percent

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
