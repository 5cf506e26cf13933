import pytest


@pytest.fixture(scope="module", autouse=True)
def private_cache(tmp_path_factory):
    """Keep checkpoints out of the user's own cache."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.mktemp("cache")))
        yield
