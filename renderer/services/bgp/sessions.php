<?php
// The state and the routes of each BGP session. They are shown, never compared: a node may be down.

function pfgitops_observe_sessions($running, &$remarks) {
	$states = $counts = $facts = [];
	foreach (array_filter(pfgitops_ask_bgpd('show bgp summary json'), 'is_array') as $family) {
		foreach ($family['peers'] ?? [] as $peer => $session) {
			$peer = pfgitops_spelt($peer);
			$counts[$peer] = ($counts[$peer] ?? 0) + ($session['pfxRcd'] ?? 0);
			$state = $session['state'] ?? 'unknown';
			$states[$peer] = $states[$peer] ?? ($state === 'Established' ? "{$state} for {$session['peerUptime']}" : "down ({$state})");
			if (($session['peerState'] ?? '') === 'Policy' && $state === 'Established' && !$counts[$peer]) {
				$remarks += ["neighbour {$peer}" => 'lacks an inbound or an outbound filter, without which FRR passes no routes that way'];
			}
		}
	}
	$routes = array_filter($counts) ? pfgitops_accepted_routes($running) : [];
	foreach ($states as $peer => $state) {
		$facts["session {$peer}"] = $state;
		$facts["routes of session {$peer}"] = implode(' ', array_merge([$counts[$peer]], array_keys($routes[$peer] ?? [])));
	}
	return $facts;
}

// By neighbour, the routes within our groups' inbound lists. The whole table may be the internet's, so it is never read.
function pfgitops_accepted_routes($running) {
	$routes = [];
	foreach (pfgitops_filtered_groups() as $name => $group) {
		foreach (['ipv4', 'ipv6'] as $family) {
			$table = pfgitops_ask_bgpd("show bgp {$family} unicast prefix-list {$group['prefixfilter_in']} json");
			foreach ($table['routes'] ?? [] as $prefix => $paths) {
				foreach (array_map('pfgitops_spelt', array_column($paths, 'peerId')) as $peer) {
					if (($running[$peer]['peer-group'] ?? '') === $name) {
						$routes[$peer][$prefix] = true;
					}
				}
			}
		}
	}
	return $routes;
}

// The answer to a command that ends in `json`; empty if there is none, as for a list that a family lacks.
function pfgitops_ask_bgpd($command) {
	$answer = json_decode(implode('', iterator_to_array(pfgitops_vtysh($command, true))), true);
	return is_array($answer) ? $answer : [];
}
