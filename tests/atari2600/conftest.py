import pytest


@pytest.fixture(autouse=True, scope="session")
def _a_cache_of_our_own(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PLAYFIELD_CACHE", str(tmp_path_factory.mktemp("cache")))
        yield
