import pytest

from viewfill.recognition import load_models


@pytest.fixture(scope="session")
def models():
    return load_models()
