import pytest
from web.serving import client_of, in_thread, small_job

TOKEN = "a-secret-of-some-length"


@pytest.mark.parametrize("origin", ["https://site.example", "null", "http://127.0.0.1:1", "http://localhost.example"])
def test_other_sites_pages_are_refused(client, origin):
    response = client.post("/api/fill", files=small_job(), headers={"Origin": origin})
    assert response.status_code == 403
    assert "access-control-allow-origin" not in response.headers


@pytest.mark.parametrize("host", ["site.example", "site.example:8080", "127.0.0.1.example", "localhost@site.example"])
def test_other_names_for_this_machine_are_refused(client, host):
    assert client.get("/", headers={"Host": host, "Origin": f"http://{host}"}).status_code == 403


@pytest.mark.parametrize("host", ["localhost:9000", "127.0.0.1", "[::1]:9000", "[::1]"])
def test_its_own_pages_are_served_through_any_tunnel(client, host):
    assert client.get("/openapi.json", headers={"Host": host, "Origin": f"http://{host}"}).status_code == 200


def test_the_page_may_load_nothing_from_elsewhere_and_is_not_cached(client):
    headers = client.get("/").headers
    assert headers["content-security-policy"].startswith("default-src 'self';")
    assert headers["cache-control"] == "no-store"
    assert client.get("/docs").status_code == client.get("/redoc").status_code == 404


def test_only_the_pages_own_files_are_served(client):
    assert client.get("/static/scripts/main.js").headers["content-type"].startswith("text/javascript")
    assert client.get("/static/%2e%2e/app.py").status_code == 404


def test_a_token_guards_all_but_the_pages_own_files():
    with in_thread(TOKEN) as link, client_of(link) as client:
        assert client.get("/").status_code == 200
        for headers in {}, {"Authorization": f"Bearer {TOKEN}x"}, {"Authorization": "Bearer é".encode()}:
            assert client.post("/api/fill", files=small_job(), headers=headers).status_code == 401
            assert client.post("/editor/projects", headers=headers).status_code == 401
        client.headers = {"Authorization": f"Bearer {TOKEN}", "Host": "studio.example"}
        assert client.post("/api/fill", files=small_job()).status_code == 200
        assert client.get("/openapi.json").json()["security"] == [{"token": []}]
