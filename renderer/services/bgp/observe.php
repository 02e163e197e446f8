<?php
// The router, neighbours and prefix lists that FRR runs with, and the lines that it refuses.

// FRR's neighbours and groups, by address or name.
function pfgitops_saved_neighbors() {
	global $config;
	$neighbors = [];
	foreach (pfgitops_rows($config, 'installedpackages', 'frrbgpneighbors', 'config') as $row) {
		$neighbors[pfgitops_spelt($row['peer'] ?? '')] = $row;
	}
	return $neighbors;
}

// The lines of frr.conf that FRR cannot parse, by the neighbour that they name, or else by ''.
function pfgitops_refused_lines() {
	global $g;
	$refused = [];
	foreach (pfgitops_output(['/usr/local/bin/vtysh', '-C', '-f', "{$g['varetc_path']}/frr/frr.conf"], true) as $said) {
		if (preg_match('/^line \d+: % (?:Unknown command|Command incomplete|Ambiguous command)[^:]*:\s*((?:(?:no )?neighbor (\S+))?.*)/', $said, $found)) {
			$refused[pfgitops_spelt($found[2] ?? '')] = pfgitops_without_password($found[1]);
		}
	}
	return $refused;
}

function pfgitops_observe_frr($expected, &$remarks) {
	$saved = pfgitops_saved_neighbors();
	if (!$expected && !$saved) {
		return [];
	}
	$lines = iterator_to_array(pfgitops_vtysh('show running-config'));
	$router = pfgitops_main_router($lines);
	$running = pfgitops_running_neighbors($router, $saved);
	$facts = pfgitops_router_facts($router) + pfgitops_prefix_lists($lines);
	foreach ($running as $peer => $own) {
		if (isset($own['is a group'])) {
			$facts["peer group {$peer}"] = 'configured';
			continue;
		}
		$facts["neighbour {$peer}"] = 'configured';
		foreach ($own + ($running[$own['peer-group'] ?? ''] ?? []) as $word => $text) {
			$facts["{$word} of neighbour {$peer}"] = $text;
		}
		if (isset($own['shutdown']) && empty($saved[$peer]['shutdown'])) {
			$remarks["neighbour {$peer}"] = 'was shut down by hand';
		}
	}
	foreach (array_intersect_key(pfgitops_refused_lines(), $saved) as $peer => $line) {
		$facts[(@inet_pton($peer) === false ? 'peer group' : 'neighbour') . " {$peer}"] = "refused for the line `{$line}`";
	}
	return $expected ? $facts : $facts + pfgitops_observe_sessions($running, $remarks);
}

// The lines from `router bgp` on, outside any VRF.
function pfgitops_main_router($lines) {
	$router = [];
	$is_main = false;
	foreach ($lines as $line) {
		if (strncmp($line, 'router ', 7) === 0) {
			$is_main = !preg_match('/ (vrf|view) /', $line);
		}
		if ($is_main) {
			$router[] = $line;
		}
	}
	return $router;
}

function pfgitops_router_facts($router) {
	$facts = [];
	foreach (['local AS' => '/^router bgp (\S+).*/', 'router ID' => '/^bgp router-id (\S+)/'] as $subject => $pattern) {
		$facts[$subject] = current(preg_filter($pattern, '$1', $router));
	}
	return array_filter($facts);
}

// Each prefix list's rules in their order, as prefix_lists.py words them.
function pfgitops_prefix_lists($lines) {
	$lists = [];
	foreach ($lines as $line) {
		if (preg_match('/^(ip|ipv6) prefix-list (\S+) seq (\d+) (.*)/', $line, $found)) {
			$lists["prefix list {$found[2]}." . ($found[1] === 'ip' ? 'ipv4' : 'ipv6')][$found[3]] = $found[4];
		}
	}
	return array_map(function ($rules) {
		ksort($rules);
		return implode(', ', $rules);
	}, $lists);
}

// The settings of each neighbour and group in a router's lines.
function pfgitops_running_neighbors($router, $saved) {
	$running = [];
	foreach ($router as $line) {
		$words = preg_split('/\s+/', $line);
		if ($words[0] === 'neighbor' && isset($words[2])) {
			$peer = pfgitops_spelt($words[1]);
			$running[$peer] = pfgitops_frr_setting($words[2], array_slice($words, 3), $saved[$peer] ?? []) + ($running[$peer] ?? []);
		}
	}
	return $running;
}

// One line's setting as facts.py words it. Any other text, which may be a secret, stays on the firewall.
function pfgitops_frr_setting($word, $values, $saved) {
	switch ($word) {
		case 'peer-group':
			return $values ? [$word => $values[0]] : ['is a group' => 'set'];
		case 'remote-as':
		case 'local-as':
		case 'maximum-prefix':
		case 'weight':
			return $values ? [$word => $values[0]] : [];
		case 'ttl-security':
			return [$word => end($values)];
		case 'timers':
			return is_numeric($values[0]) ? ['hold time' => end($values)] : [];
		case 'route-map':
		case 'prefix-list':
		case 'distribute-list':
		case 'filter-list':
			return ["{$word} " . end($values) => $values[0]];
		case 'password':
			return [$word => $values === [$saved['password'] ?? ''] ? 'the saved one' : 'another'];
		case 'shutdown':
			return ($values[0] ?? '') === 'rtt' ? [] : [$word => 'set'];
		default:
			return [$word => 'set'];
	}
}
