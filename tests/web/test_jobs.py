import base64
import dataclasses
import socket
from urllib.parse import unquote

import httpx
import numpy as np
import pytest
from samples import (
    HOLE,
    PAIR_HOLE,
    displayed,
    exif_with,
    file_bytes,
    has_magenta,
    opened,
    painted,
    rectangle,
    scene,
    stereo_pair,
    write_clip,
)
from web.serving import PATIENCE, client_of, in_thread, pair_job, png, small_job, unrelated

import viewfill
from viewfill.options import Options


@pytest.fixture(scope="module")
def link():
    with in_thread(recognise=True) as link:
        yield link


@pytest.mark.parametrize(
    ("settings", "state"), [({"recognise": False}, "off"), ({"recognise": True, "models": "nowhere"}, "unavailable")]
)
def test_the_servers_settings_for_recognition_hold_for_requests(settings, state):
    with in_thread(**settings) as link, client_of(link) as client:
        report = client.post("/api/fill", files=pair_job(), data={"output": "report"}).json()
    assert report["recognition"] == state


def test_fill_gives_what_the_library_gives(client):
    files = pair_job()
    response = client.post("/api/fill", files=files, data={"grow": 3, "seed": 5})
    expected = viewfill.fill(files["photo"][1], PAIR_HOLE, [files["references"][1]], grow=3, seed=5)
    assert response.headers["content-type"] == "image/png"
    assert np.array_equal(displayed(response.content), expected.image)
    assert "% from reference 1 (b.png)" in unquote(response.headers["x-viewfill-summary"])


def test_clean_gives_what_the_library_gives(client):
    photo, references = painted(stereo_pair()[0], PAIR_HOLE), stereo_pair()
    files = [("photo", png(photo)), *(("references", png(reference)) for reference in references)]
    response = client.post("/api/clean", files=files)
    assert np.array_equal(displayed(response.content), viewfill.clean(photo, references).image)
    assert not has_magenta(displayed(response.content))


def test_clean_takes_points_and_masks_to_keep_and_more_to_remove(client):
    photo, references = painted(stereo_pair()[0], PAIR_HOLE), stereo_pair()
    more, corner = rectangle(10, 10, 9, 9, (240, 180)), rectangle(0, 170, 9, 9, (240, 180))
    files = [("photo", png(photo)), ("mask", png(more)), ("keep", png(corner))]
    files += [("references", png(reference)) for reference in references]
    y, x = np.argwhere(PAIR_HOLE).mean(0)
    response = client.post("/api/clean", files=files, data={"keep": f"{x:.0f},{y:.0f}", "output": "mask"})
    removed = displayed(response.content, "L") > 0
    assert removed[more].all() and not removed[PAIR_HOLE].any()


def test_extend_keeps_the_photo_in_place(client):
    response = client.post("/api/extend", files={"photo": png(scene())}, data={"left": 8, "bottom": 4})
    assert opened(response.content).size == (72, 52)
    assert np.array_equal(displayed(response.content)[:48, 8:], scene())


def test_texture(client):
    response = client.post("/api/texture", files={"sample": png(scene())}, data={"size": "80x56", "tile": "true"})
    assert np.array_equal(displayed(response.content), viewfill.texture(scene(), (80, 56), tile=True).image)


def test_the_photos_format_and_metadata_come_back_unless_told_otherwise(client):
    files = {"photo": ("a.jpg", file_bytes(scene(), "JPEG", exif=exif_with({271: "Maker"})))}
    kept = opened(client.post("/api/fill", files=files, data={"box": "5,5,9,9"}).content)
    assert (kept.format, kept.getexif()[271]) == ("JPEG", "Maker")
    data = {"box": "5,5,9,9", "format": "webp", "strip_metadata": "true"}
    stripped = opened(client.post("/api/fill", files=files, data=data).content)
    assert (stripped.format, dict(stripped.getexif())) == ("WEBP", {})


def test_the_mask_the_layer_and_the_report(client):
    def output(name):
        return client.post(
            "/api/fill", files=small_job(), data={"output": name, "grow": 0, "box": ["0,0,3,3", "50,9,4,4"]}
        )

    hole = HOLE | rectangle(0, 0, 3, 3) | rectangle(50, 9, 4, 4)
    assert np.array_equal(displayed(output("mask").content, "L") > 0, hole)
    assert np.array_equal(displayed(output("layer").content, "RGBA")[..., 3] > 0, hole)
    assert output("report").json()["filled_pixels"] == hole.sum()


def test_guides_reach_the_reference_that_their_file_names(client, fills):
    corner = rectangle(0, 0, 20, 20, (240, 180))
    files = [
        ("references", ("noise.png", png(unrelated()))),
        *pair_job().items(),
        ("avoid", ("own.png", png(corner[::-1]))),
        ("avoid", ("2=mask.png", png(corner))),
        ("prefer", ("b.png=mask.png", png(PAIR_HOLE))),
        ("points", ("2=points.txt", b"20,20,35,20\n200 20 215 20\n\n20 160 35 160\n200 160 215 160\n")),
    ]
    response = client.post("/api/fill", files=files)
    first, second = fills[0].scene.references
    assert first.avoid is first.prefer is first.points is None
    assert np.array_equal(second.avoid, corner)
    assert np.array_equal(second.prefer, PAIR_HOLE)
    assert second.points[1].tolist() == [200, 20, 215, 20]
    assert np.array_equal(fills[0].avoid, corner[::-1])
    assert "(noise.png) was not used" in response.headers["x-viewfill-warnings"]


def test_a_clip_is_a_reference(client, tmp_path):
    clip = write_clip(tmp_path / "clip.mp4", [stereo_pair()[1]] * 2).read_bytes()
    report = client.post("/api/fill", files=pair_job() | {"references": clip}, data={"output": "report"}).json()
    assert report["references"][0]["frames"] == 2
    assert report["references"][0]["percent"] > 50


def test_a_files_name_stays_text_in_headers(client):
    name = "../<b>東京;%0d.png"
    response = client.post("/api/fill", files=small_job() | {"photo": (name, png(scene()))})
    offered = response.headers["content-disposition"].removeprefix("attachment; filename*=UTF-8''")
    assert not set(offered) & set(';"</ ')
    assert unquote(offered) == "..__b_東京;%0d-filled.png"


@pytest.mark.parametrize(
    ("job", "files", "data", "field"),
    [
        ("fill", {"photo": None}, {}, "photo"),
        ("fill", {"photo": b"no picture"}, {}, "photo"),
        ("fill", {"photo": b""}, {}, "photo"),
        ("fill", {"photo": png(scene())[:900]}, {}, "photo"),
        ("fill", {"mask": png(np.zeros((9, 50), bool))}, {}, "mask"),
        ("fill", {"mask": png(~HOLE)}, {}, "mask"),
        ("fill", {"mask": png(HOLE | True)}, {}, "mask"),
        ("fill", {}, {"box": "900,9,2,2"}, "box"),
        ("fill", {"references": b"no picture"}, {}, "references"),
        ("fill", {"avoid": ("7=mask.png", png(HOLE))}, {}, "avoid"),
        ("fill", {"references": png(scene()), "points": b"1 2 three"}, {}, "points"),
        ("fill", {}, {"grow": "-1"}, "grow"),
        ("fill", {}, {"grow": "wide"}, "grow"),
        ("fill", {}, {"focal": "nan"}, "focal"),
        ("fill", {}, {"box": "1,2"}, "box"),
        ("fill", {}, {"effort": "most"}, "effort"),
        ("fill", {}, {"quality": "0"}, "quality"),
        ("fill", {}, {"format": "gif"}, "format"),
        ("fill", {}, {"format": "jpg", "output": "layer"}, "format"),
        ("fill", {}, {"max_synthesised": "10"}, "max_synthesised"),
        ("fill", {}, {"sead": "1"}, "sead"),
        ("clean", {"mask": None}, {}, "references"),
        ("clean", {"references": png(scene())}, {"keep": "keep.png"}, "keep"),
        ("clean", {"references": png(scene())}, {"keep": "1,2,3"}, "keep"),
        ("fill", {}, {"click": "900,9"}, "click"),
        ("fill", {}, {"focal": "90"}, "focal"),
        ("extend", {"mask": None}, {"top": "-4"}, "top"),
        ("texture", {"photo": None, "mask": None, "sample": png(scene())}, {"size": "big"}, "size"),
        ("texture", {"photo": None, "mask": None, "sample": png(scene())}, {"size": "99999x99999"}, "size"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_input_names_its_field(client, job, files, data, field):
    files = {name: file for name, file in (small_job() | files).items() if file is not None}
    response = client.post(f"/api/{job}", files=files, data=data)
    assert (response.status_code, response.json()["field"]) == (422, field), response.text
    assert "--" not in response.json()["detail"]


@pytest.mark.parametrize(
    "field", ["photo", "mask", "references", "avoid", "prefer", "points", "depth", "models", "weights"]
)
def test_no_field_takes_a_path(client, tmp_path, field):
    path = tmp_path / "private.png"
    path.write_bytes(png(HOLE))
    files = {name: file for name, file in small_job().items() if name != field}
    response = client.post("/api/fill", files=files, data={field: str(path)})
    assert (response.status_code, response.json()["field"]) == (422, field)


def test_a_body_of_the_wrong_kind_is_refused(client):
    assert client.post("/api/fill", json={"photo": "a.png"}).status_code == 422
    assert client.post("/api/fill", content=b"--", headers={"content-type": "multipart/form-data"}).status_code == 400
    assert client.post("/api/v1/inpaint", content=b"{", headers={"content-type": "application/json"}).status_code == 422


@pytest.mark.parametrize("prefix", ["", "data:image/png;base64,"])
def test_iopaints_request(client, prefix):
    strokes = np.zeros((48, 64, 4), np.uint8)
    strokes[HOLE] = 255, 204, 0, 187  # yellow on a clear layer, as its own page paints
    image, mask = (prefix + base64.b64encode(png(pixels)).decode() for pixels in (painted(scene(), HOLE), strokes))
    response = client.post(
        "/api/v1/inpaint", json={"image": image, "mask": mask, "ldm_steps": 20, "hd_strategy": "Crop"}
    )
    assert (response.headers["content-type"], response.headers["x-seed"]) == ("image/png", "0")
    assert np.array_equal(displayed(response.content), viewfill.fill(painted(scene(), HOLE), HOLE, grow=0).image)


@pytest.mark.parametrize("kind", ["BMP", "GIF"])
def test_iopaints_other_formats_come_back_as_png(client, kind):
    photo = file_bytes(painted(scene(), HOLE), kind)
    image, mask = (base64.b64encode(file).decode() for file in (photo, file_bytes(HOLE * np.uint8(255), kind)))
    response = client.post("/api/v1/inpaint", json={"image": image, "mask": mask})
    assert response.headers["content-type"] == "image/png" and not has_magenta(displayed(response.content))
    assert np.array_equal(displayed(response.content)[~HOLE], displayed(photo)[~HOLE])


@pytest.mark.parametrize("mask", [None, 7, "a", "é", "/tmp/mask.png", "", base64.b64encode(b"BM cut short").decode()])
def test_iopaints_bad_input_names_its_field(client, mask):
    response = client.post("/api/v1/inpaint", json={"image": base64.b64encode(png(scene())).decode(), "mask": mask})
    assert (response.status_code, response.json()["field"]) == (422, "mask")
    assert response.json()["errors"].startswith("mask")


def test_a_job_stops_when_its_client_leaves(client, held):
    url = client.base_url.join("/api/fill")
    request = httpx.Request("POST", url, files=small_job())
    head = "".join(f"{name}: {value}\r\n" for name, value in request.headers.items())
    with socket.create_connection((url.host, url.port)) as connection:
        connection.sendall(f"POST /api/fill HTTP/1.1\r\n{head}\r\n".encode() + request.read())
        assert held.started.wait(PATIENCE)
    assert held.stopped.wait(PATIENCE)


def test_openapi_describes_the_librarys_options_and_the_answers(client):
    description = client.get("/openapi.json").json()
    assert set(description["paths"]) == {"/api/fill", "/api/clean", "/api/extend", "/api/texture", "/api/v1/inpaint"}
    operation = description["paths"]["/api/fill"]["post"]
    assert list(operation["requestBody"]["content"]) == ["multipart/form-data"]
    assert "image/jpeg" in operation["responses"]["200"]["content"]
    assert operation["responses"]["422"]["content"]["application/json"]["schema"]["$ref"].endswith("/Problem")
    assert "application/json" not in description["paths"]["/api/v1/inpaint"]["post"]["responses"]["200"]["content"]

    form = description["components"]["schemas"]["FillForm"]
    assert form["required"] == ["photo"]
    assert form["properties"]["crowded"]["description"].startswith("Be warier")
    assert all(field.get("description") for field in form["properties"].values())
    for option in dataclasses.fields(Options):
        if option.name in ("depth", "models", "weights", "progress"):
            assert option.name not in form["properties"]
        else:
            assert form["properties"][option.name].get("default") == ([] if option.default == () else option.default)
