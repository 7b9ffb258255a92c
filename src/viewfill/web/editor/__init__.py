"""The editor's side of the server. All of the user's work is kept here, so the page can be reloaded at any time."""
