"""What a plan shows, and what it refuses before anything is written."""

import re

import pytest

from renderer.pfsense.changes import Change
from renderer.pfsense.fields import SecretText
from renderer.services.haproxy.kinds import BACKEND
from tests.objects import backend, declared, frontend
from tests.pusher.samples import HAND_MADE, config_with, edit, hand_frontend, pool, refused, site
from tests.support import EMPTY_FIREWALL


def test_a_plan_reads_field_by_field(repo, make_either, file_regression):
    """Both targets show the same additions, changes and removals, with base64 decoded."""
    make_either()
    repo.publish(site(8080, pool("old"), advanced_backend="retries 2\noption redispatch"))
    repo.apply()
    repo.render(site(9090, pool("new"), advanced_backend="retries 5\noption redispatch", balance="source"))
    file_regression.check(repo.run("plan", "--exit-code", code=3).out, basename="plan")


def test_a_secret_is_hidden_at_any_depth():
    """A list inside a row is shown value by value too."""
    change = Change("add", BACKEND, "web", {}, {"rows": [{"inner": [{"password": SecretText("hunter2")}]}]})
    assert [field.after for field in change.fields()] == ["inner=[password=(secret)]"]


def bind(address, **more):
    return frontend("www", a_extaddr=[{"extaddr": address, "extaddr_port": 80} | more])


def child(parent):
    return {"type": "frontend", "definition": {"name": "a", "status": "active", "secondary": True} | parent}


TLS = [{"extaddr": "wan_ipv4", "extaddr_port": 443, "extaddr_ssl": True}]
BROKEN = {
    "the backend 'nsa', which does not exist": frontend("www", "nsa"),
    "its parent 'hom' does not exist as a primary frontend. Did you mean 'home'": child({"primary_frontend": "hom"}),
    "no certificate described as 'shop'": frontend("www", a_extaddr=TLS, ssloffloadcert={"certificate": "shop"}),
    "no certificate with the refid 'abc'": frontend("www", a_extaddr=TLS, ssloffloadcert="abc"),
    "'192.0.2.99_ipv4' is no address of this firewall": bind("192.0.2.99_ipv4"),
    "'192.0.2.253' is no address of this firewall": bind("192.0.2.253"),
    "'opt1_ipv4' is no address of this firewall": bind("opt1_ipv4"),
    "'nowhere' is neither an IP address nor": bind("custom", extaddr_custom="nowhere"),
    "'ports' is neither a port nor": bind("wan_ipv4", extaddr_port="ports"),
    "the error file 'sorry'": pool("web", errorfiles=[{"errorcode": 503, "errorfile": "sorry"}]),
    "forwards to 'gone'": backend("web", {"type": "node-static", "definition": {"name": "s1", "forwardto": "gone"}}),
}


def test_broken_references_are_refused(repo, make_either):
    """Each is exit 1 with the entry and the bad value, and nothing is written."""
    make_either(HAND_MADE)
    for message, resource in BROKEN.items():
        repo.publish(declared(resource))
        assert re.search(rf"error: haproxy/\w+/\w+: .*{re.escape(message)}", refused(repo, code=1))


def test_a_backend_that_a_hand_made_frontend_uses_is_not_removed(repo, make_either):
    """No flag overrides this."""
    target = make_either()
    repo.publish(declared(pool("web"), pool("api")))
    repo.apply()
    edit(target, "<ha_backends>", "<ha_backends>" + hand_frontend("home", "web"))
    repo.publish(declared(pool("api")))
    error = refused(repo, "--allow-deletes", code=1)
    assert "haproxy/frontends/home: this entry is not ours, and after this plan it uses the backend 'web'" in error


def test_a_fault_that_was_already_there_does_not_stop_a_plan(repo, make_file):
    """It is the administrator's, and the plan does not make it worse."""
    make_file(config_with(frontends=hand_frontend("home", "gone")))
    repo.publish(site())
    assert repo.apply().err == ""


def test_a_missing_package_is_refused(repo, make_file, make_firewall):
    """A firewall is judged by its files, and a backup by its list of packages."""
    repo.publish(site())
    repo.target = make_firewall(EMPTY_FIREWALL, packages=())
    assert "does not have the haproxy package. Install" in refused(repo, code=1)
    make_file(re.sub(r"<package>\s*<name>haproxy.*?</package>", "", EMPTY_FIREWALL, flags=re.DOTALL))
    assert "does not have the haproxy package. Install" in refused(repo, code=1)


@pytest.mark.parametrize(
    ("settings", "reason"), [("", "it is switched off"), ("<enable/><carpdev>192.0.2.253</carpdev>", "CARP backup")]
)
def test_a_service_that_should_not_run_is_not_started(repo, make_firewall, settings, reason):
    """Its entries are saved, and a warning says why nothing starts."""
    text = re.sub(r"<enable></enable>(?=\s*<configversion>)", settings, EMPTY_FIREWALL).replace("ipalias", "carp")
    firewall = repo.target = make_firewall(text)
    firewall.carp("BACKUP")
    repo.publish(site())
    result = repo.apply()
    assert (result.cost[:2], reason in result.err, firewall.running("haproxy")) == ((2, 1), True, False)
