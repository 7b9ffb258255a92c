import pytest


@pytest.fixture(scope="session", autouse=True)
def _projects_apart(tmp_path_factory):
    """No test, nor any server that it starts, touches the editor's real projects."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("VIEWFILL_PROJECTS", str(tmp_path_factory.mktemp("projects")))
        yield
