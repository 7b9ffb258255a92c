import socket
from concurrent.futures import ThreadPoolExecutor, as_completed

import numpy as np
from web.serving import PATIENCE, client_of, in_thread, png, small_job

from viewfill.web.intake import Limits


def status_with_body_withheld(client, length):
    url = client.base_url
    with socket.create_connection((url.host, url.port), timeout=PATIENCE) as connection:
        head = f"Host: {url.host}\r\nContent-Type: application/json\r\nContent-Length: {length}"
        connection.sendall(f"POST /api/v1/inpaint HTTP/1.1\r\n{head}\r\n\r\n".encode())
        return int(connection.recv(100).split()[1])


def test_too_large_a_request_is_refused_before_it_is_read(client):
    assert status_with_body_withheld(client, 200_000_001) == 413


def test_a_body_of_undeclared_size_is_cut_off_at_the_limit():
    with in_thread(limits=Limits(request_bytes=50_000)) as link, client_of(link) as client:
        chunks = (b" " * 10_000 for _ in range(8))
        response = client.post("/api/v1/inpaint", content=chunks, headers={"content-type": "application/json"})
        assert response.status_code == 413
        assert "0.05 MB" in response.json()["detail"]


def test_a_stalled_body_gives_up_its_place():
    with in_thread(limits=Limits(silence=0.2, requests=1)) as link, client_of(link) as client:
        assert status_with_body_withheld(client, 100) == 408
        assert client.post("/api/v1/inpaint", json={}).status_code == 422


def test_overload_is_queued_and_then_refused(held):
    # There is room for the bodies of two or three of these requests at a time.
    limits = Limits(requests=5, request_bytes=12_000)
    with in_thread(limits=limits) as link, client_of(link) as client, ThreadPoolExecutor(7) as pool:
        answers = as_completed(pool.submit(client.post, "/api/fill", files=small_job()) for _ in range(7))
        try:
            refused = [next(answers).result() for _ in range(2)]
        finally:
            held.released.set()
        assert [(answer.status_code, answer.headers["retry-after"]) for answer in refused] == [(503, "5")] * 2
        assert [answer.result().status_code for answer in answers] == [200] * 5


def test_small_files_of_many_pixels_are_refused():
    blank = png(np.zeros((700, 1000), np.uint8))
    with in_thread(limits=Limits(megapixels=2)) as link, client_of(link) as client:
        response = client.post("/api/fill", files=[*small_job().items(), *[("references", blank)] * 3])
        assert (response.status_code, response.json()["field"]) == (422, "references")
        assert "2 megapixels" in response.json()["detail"]
