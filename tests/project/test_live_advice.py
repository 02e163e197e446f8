"""What a live render says of the snapshot."""

from renderer.cluster.cluster import Cluster
from renderer.errors import Problems
from renderer.project.rendering import RenderInputs
from renderer.project.settings import load_settings
from tests.objects import backend, declared, lookup


def test_a_live_render_asks_for_no_snapshot_but_stores_the_same_faults(repo):
    repo.render(declared(backend("web", lookup("apps/absent"))), flags=["--keep-going"])
    settings = load_settings(repo.path / "pfgitops.yaml", Problems())
    offline, live = Problems(), Problems()
    stored = RenderInputs(settings, keep_going=True).render(offline).faults
    assert RenderInputs(settings, observer=lambda *_: Cluster(), keep_going=True).render(live).faults == stored
    assert ("refresh the snapshot" in str(offline[0]), "snapshot" in str(live[0])) == (True, False)
    assert "Service apps/absent does not exist." in str(live[0])
