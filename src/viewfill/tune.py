import os, json
V = json.loads(os.environ.get("TUNE", "{}")); SEEN = {}
def T(name, default):
    SEEN[name] = default
    return V.get(name, default)
