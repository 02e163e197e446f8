"""Random frontends: the analysis against what real HAProxy does with requests from several loopback addresses."""

import random
import socket
from collections import Counter

from renderer.services.filter.traffic.numbers import addresses
from renderer.services.haproxy.routing.conditions import HOST_IS, SET_HOST
from tests.exposure.proxy.configs import NODE, acl, action, backend, frontend, package, proxy_of, use
from tests.lab import traffic
from tests.lab.samples import CONFIG, WAN
from tests.lab.test_haproxy import load

SEED, PARENTS, REQUESTS = 2, 40, 40
HOSTS = ["a.test", "b.test", "x.a.test", "y.x.a.test", "ba.test", "admin.other", "other.example"]
PATHS = ["/", "/api", "/api/", "/api/v1", "/API/v1", "/apiary", "/x.php", "/api/x.php"]
SOURCES = ["127.9.0.1", "127.9.0.200", "127.9.1.1"]
TESTS = [
    *(("host_matches", value) for value in ("a.test", "b.test x.a.test", "*.a.test")),
    *(("host_ends_with", value) for value in (".a.test", "a.test", ".test")),
    *(("host_regex", value) for value in (r"^a\.test(:[0-9]+)?$", r"^[^.]+\.a\.test$", r"^(a|ba)\.test$")),
    ("host_starts_with", "admin."),
    ("custom", f"{HOST_IS} a.test b.test"),
    *(("path_starts_with", value) for value in ("/api", "/api/", "/api/v1")),
    ("path_matches", "/api"),
    ("path_ends_with", ".php"),
    *(("source_ip", value) for value in ("127.9.0.0/24", "127.9.0.1 127.9.1.1", "127.9.0.128/25")),
    ("custom", "hdr(x-key) -m found"),
]
POOLS = {"one": 8001, "two": 8002, "three": 8003}


def random_rules(dice, prefix, verbs):
    flags = (["not"], ["casesensitive"], [], [], [])
    acls = [acl(f"{prefix}{dice.randrange(4)}", *dice.choice(TESTS), *dice.choice(flags)) for _ in range(4)]
    words = [row["name"] for row in acls]
    actions = [action("custom", customcustomaction=SET_HOST)]
    for verb in dice.choices(verbs, k=3):
        condition = dice.choice([" ", " ", " || ", " !"]).join(dice.sample(words, dice.randint(1, 2)))
        more = {"http-request_redirectrule": "location /moved"} if verb == "redirect" else {}
        actions.append(use(verb, condition) if verb in POOLS else action(f"http-request_{verb}", condition, **more))
    return acls, actions


def random_frontends(dice, number):
    verbs, name = [*POOLS, *POOLS, "deny", "deny", "allow", "redirect"], f"web{number}"
    default = dice.choice(["", *POOLS, "relay" if number else "one"])
    yield frontend(*random_rules(dice, "p", verbs), default, name, 9000 + number)
    if dice.random() < 0.5:
        shared = random_rules(dice, dice.choice("ps"), verbs)
        yield frontend(*shared, name=f"{name}-more", secondary="yes", primary_frontend=name)


def test_what_gets_through_is_listed_and_what_is_certain_gets_through(make_firewall):
    dice, firewall, seen = random.Random(SEED), make_firewall(CONFIG), Counter()
    frontends = [row for number in range(PARENTS) for row in random_frontends(dice, number)]
    backends = [backend("relay", server={"forwardto": "web0"}, check_type="none")]
    for name, port in POOLS.items():
        firewall.origin(NODE, port, name)
        rules = random_rules(dice, "b", ["deny", "allow"]) if name == "three" else ()
        backends.append(backend(name, *rules, server={"port": str(port)}, check_type="none"))
    assert load(firewall, frontends, backends)[0]
    proxy = proxy_of(package(frontends, backends))
    for bind in proxy.binds:
        for _ in range(REQUESTS):
            host, path, source = dice.choice(HOSTS), dice.choice(PATHS), dice.choice(SOURCES)
            header = dice.choice([host, host, host, f"{host}:80", host.upper(), f"{host}."])
            connection = socket.create_connection(firewall.endpoint(WAN, bind.ports.edges[0]), 20, (source, 0))
            answer = traffic.get(connection, header, path, None, dice.choice([{}, {"X-Key": "1"}]))
            real = {200: answer.text, 302: "redirect"}.get(answer.status)
            ways = [way for way in proxy.ways(bind) if way.sources & addresses(source) and way.takes(host, path)]
            case = bind.parent, header, path, source, real
            if header != host:  # it may get elsewhere, but never past a door that is listed as closed
                assert ways or answer.status != 200, case
                continue
            certain = {way.backend or way.outcome for way in ways if way.certain}
            assert real is None or real in {way.backend or way.outcome for way in ways}, case
            assert not certain or real in certain, case
            seen["certain" if certain else "uncertain" if ways else "closed"] += 1
    assert min(seen["certain"], seen["closed"]) > seen["uncertain"] / 2 > 0, seen
