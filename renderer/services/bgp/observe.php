<?php
// The neighbours that FRR runs with, and the lines that it refuses.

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

function pfgitops_observe_neighbors($expected, &$remarks) {
	$saved = pfgitops_saved_neighbors();
	if (!$expected && !$saved) {
		return [];
	}
	$running = pfgitops_running_neighbors($saved);
	$facts = [];
	foreach ($running as $peer => $own) {
		$facts["neighbour {$peer}"] = 'configured';
		foreach ($own + ($running[$own['peer-group'] ?? ''] ?? []) as $word => $text) {
			$facts["{$word} of neighbour {$peer}"] = $text;
		}
		if (isset($own['shutdown']) && empty($saved[$peer]['shutdown'])) {
			$remarks["neighbour {$peer}"] = 'was shut down by hand';
		}
	}
	foreach (array_intersect_key(pfgitops_refused_lines(), $saved) as $peer => $line) {
		$facts["neighbour {$peer}"] = "refused for the line `{$line}`";
	}
	return $facts;
}

// The settings of each neighbour and group in the running configuration, outside any VRF.
function pfgitops_running_neighbors($saved) {
	$running = [];
	$is_main = false;
	foreach (pfgitops_output(['/usr/local/bin/vtysh', '-d', 'bgpd', '-c', 'show running-config']) as $line) {
		$words = preg_split('/\s+/', $line);
		if ($words[0] === 'router') {
			$is_main = !preg_match('/ (vrf|view) /', $line);
		} elseif ($is_main && $words[0] === 'neighbor' && isset($words[2])) {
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
