"""What a read asks for."""

from renderer.pusher.targets.live.projection import whole_projection


def test_a_named_key_also_gets_what_is_read_of_every_key():
    """One service reads the address of `lan`, and another reads more of every interface."""
    interfaces = whole_projection()["interfaces"]

    assert interfaces["lan"].keys() >= interfaces["*"].keys() >= {"enable", "descr"}
