<?php
// The rules and redirects that pf has loaded, in the words of facts.py. -P makes pfctl print ports as numbers.

// Each saved or expected rule by its tracker. pf has a line for each family, protocol and port of one rule.
function pfgitops_observe_rules($expected) {
	global $config;
	$saved = pfgitops_rows($config, 'filter', 'rule');
	$asked = array_flip(preg_grep('/^rule \d+$/', array_keys($expected)));
	foreach ($saved as $rule) {
		$asked[pfgitops_rule_subject($rule)] = true;
	}
	$lines = [];
	foreach ($asked ? pfgitops_output(['/sbin/pfctl', '-P', '-sr']) : [] as $line) {
		$line = preg_replace('/ label "[^"]*"/', '', $line); // a description can hold any words
		if (preg_match('/ ridentifier (\d+)/', $line, $id) && isset($asked["rule {$id[1]}"])) {
			$lines["rule {$id[1]}"][] = pfgitops_pf_line($line);
		}
	}
	$facts = [];
	foreach ($lines as $subject => $parts) {
		$facts[$subject] = pfgitops_joined($parts, 'action') . ' proto ' . pfgitops_joined($parts, 'proto', '/')
			. ' port ' . pfgitops_joined($parts, 'port') . ' from ' . pfgitops_joined($parts, 'from')
			. ' to ' . pfgitops_joined($parts, 'to');
	}
	return pfgitops_misplaced($saved, array_flip(array_keys($facts))) + $facts;
}

// pf keeps a tracker as a number, and those of the factory's rules start with 0.
function pfgitops_rule_subject($rule) {
	return 'rule ' . ltrim($rule['tracker'] ?? '', '0');
}

// Our rules that pf has above the one that config.xml puts before them on their interface.
function pfgitops_misplaced($saved, $positions) {
	$facts = $previous = [];
	foreach ($saved as $rule) {
		$subject = pfgitops_rule_subject($rule);
		if (isset($positions[$subject]) && !isset($rule['floating']) && preg_match('/^(NAT )?\[git:/', $rule['descr'] ?? '')) {
			$tab = $rule['interface'] ?? '';
			if (isset($previous[$tab]) && $positions[$previous[$tab]] > $positions[$subject]) {
				$facts[$subject] = "out of order, above {$previous[$tab]}";
			}
			$previous[$tab] = $subject;
		}
	}
	return $facts;
}

// A redirect has no label. Those that agree in protocol, ports and target are one subject.
function pfgitops_observe_redirects($expected) {
	global $config;
	$is_asked = pfgitops_rows($config, 'nat', 'rule') || preg_grep('/^redirect /', array_keys($expected));
	$lines = [];
	foreach ($is_asked ? pfgitops_output(['/sbin/pfctl', '-P', '-sn']) : [] as $line) {
		if (preg_match('/^rdr .* -> (\S+)(?: port (\d+))?/', $line, $target)) {
			$part = pfgitops_pf_line($line);
			$local = $target[2] ?? max(1, (int) $part['port']);
			$lines["redirect of {$part['proto']} port {$part['port']} to {$target[1]} port {$local}"][] = $part;
		}
	}
	return array_map(function ($parts) {
		return 'from ' . pfgitops_joined($parts, 'from');
	}, $lines);
}

// What one of pfctl's lines matches. It prints `all` for `from any to any`.
function pfgitops_pf_line($line) {
	preg_match('/ proto (\S+)/', $line, $protocol);
	preg_match('/ from ((?:! )?\S+).*? to ((?:! )?\S+)(?: port ((?:[<>]?= )?[\d:]+(?: >< \d+)?))?/', $line, $ends);
	return [
		'action' => strpos($line, 'block return') === 0 ? 'reject' : strtok($line, ' '),
		'proto' => $protocol[1] ?? 'any',
		'from' => $ends[1] ?? 'any',
		'to' => $ends[2] ?? 'any',
		'port' => pfgitops_pf_ports($ends[3] ?? 'any'),
	];
}

// pfSense writes a range in four ways, and `><` leaves out both of its ends.
function pfgitops_pf_ports($text) {
	if (preg_match('/^(\d+) >< (\d+)$/', $text, $ends)) {
		return ($ends[1] + 1) . '-' . ($ends[2] - 1);
	}
	return preg_replace(['/^>= (\d+)/', '/^<= /', '/^= /', '/:/'], ['$1-65535', '1-', '', '-'], $text);
}

function pfgitops_joined($parts, $name, $separator = ', ') {
	$values = array_unique(array_column($parts, $name));
	sort($values, SORT_STRING);
	return implode($separator, $values);
}
