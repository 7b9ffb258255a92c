"""A project on a server, driven without a browser."""


class Remote:
    """A new project with these files in it, or the one with this `id`."""

    def __init__(self, client, *files, id=None):
        self._client = client
        self.id = id or client.post("/editor/projects").json()["id"]
        for number, content in enumerate(files):
            self.ask("POST", f"/pictures?name={number}.png", content=content).raise_for_status()

    def ask(self, method, path="", **keywords):
        return self._client.request(method, f"/editor/projects/{self.id}{path}", **keywords)

    def do(self, method, path="", **body):
        return self.ask(method, path, json=body if method != "GET" else None).raise_for_status().json()

    def box(self, x, y, width, height, picture=1, layer="hole", **rest):
        corners = [(x, y), (x + width - 1, y), (x + width - 1, y + height - 1), (x, y + height - 1)]
        return self.do("POST", f"/pictures/{picture}/marks", layer=layer, kind="area", points=corners, **rest)

    def file(self, path):
        return self.ask("GET", path).raise_for_status().content

    def result(self, output="picture"):
        photo = self.do("GET")["photo"]
        last = photo["fills"][-1]["id"] if photo["fills"] else 0
        return self.file(f"/pictures/{photo['id']}/download/{last}?output={output}")
