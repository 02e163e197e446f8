<?php
// Serving changed host overrides in the running Unbound. pfSense rewrites host_entries.conf, so it alone decides which
// records there are, reverse ones included. The difference between the old file and the new then goes to the daemon.
//
// Records are kept by name, and under that by type and data, such as "A 192.0.2.7". Each holds its line for Unbound.

function pfgitops_update_unbound() {
	global $g;
	pfgitops_expect_functions('unbound_add_host_entries', 'system_hosts_entries', 'system_dhcpleases_configure');
	$path = "{$g['unbound_chroot_path']}/host_entries.conf";
	$old = iterator_to_array(pfgitops_unbound_lines($path), false);
	unbound_add_host_entries();
	$new = iterator_to_array(pfgitops_unbound_lines($path), false);
	if (array_values(preg_grep('/^local-zone:/', $old)) !== array_values(preg_grep('/^local-zone:/', $new))) {
		throw new RuntimeException('its local zones change');
	}
	$dropped = pfgitops_unbound_declared(array_diff($old, $new));
	$added = pfgitops_unbound_declared(array_diff($new, $old));
	$wanted = $served = pfgitops_unbound_served($dropped + $added);
	// DHCP, OpenVPN or a custom option may give a record too, and then it stays.
	$kept = $dropped ? pfgitops_unbound_declared(pfgitops_unbound_lines("{$g['unbound_chroot_path']}/unbound.conf"), $dropped) : [];
	foreach ($served as $name => $records) {
		$lost = array_diff_key($dropped[$name] ?? [], $kept[$name] ?? []);
		$wanted[$name] = array_diff_key($records, $lost) + ($added[$name] ?? []);
	}
	pfgitops_unbound_replace($served, $wanted);
	foreach (pfgitops_unbound_served($wanted) as $name => $records) {
		if (array_diff_key($records, $wanted[$name]) || array_diff_key($wanted[$name], $records)) {
			throw new RuntimeException("it did not take the records of {$name}");
		}
	}
	pfgitops_write_hosts();
}

// Unbound cannot remove one record, only all of a name's. So a name that loses one is removed and added again. Between
// the two commands, queries for it reach the cache, where its new answers have been put beforehand.
function pfgitops_unbound_replace($served, $wanted) {
	$gone = $swapped = $lines = [];
	foreach ($wanted as $name => $records) {
		if (!array_diff_key($served[$name], $records)) {
			$records = array_diff_key($records, $served[$name]);
		} elseif ($records) {
			$swapped[$name] = $records;
		} else {
			$gone[] = $name;
		}
		array_push($lines, ...array_values($records));
	}
	$static = $swapped ? pfgitops_unbound_static_zones(array_keys($swapped)) : [];
	pfgitops_unbound_send('load_cache', $swapped ? pfgitops_unbound_cache_dump($swapped) : []);
	pfgitops_unbound_send('local_zones', preg_replace('/$/', ' transparent', $static));
	pfgitops_unbound_send('local_datas_remove', array_keys($swapped));
	pfgitops_unbound_send('local_datas', $lines);
	pfgitops_unbound_send('local_zones', preg_replace('/$/', ' static', $static));
	pfgitops_unbound_send('local_datas_remove', $gone);
	// Each flush takes a connection of its own. Beyond the first hundred names, cached answers are left to expire.
	foreach (array_slice(array_merge($gone, array_keys($swapped)), 0, 100) as $name) {
		iterator_count(pfgitops_unbound_control(['flush', $name]));
	}
}

// The static zones that hold these names, such as Unbound's own for private addresses. They never look in the cache.
function pfgitops_unbound_static_zones($names) {
	$above = array_map('pfgitops_dns_ancestors', $names);
	$candidates = array_flip(array_merge(...$above));
	$types = $static = [];
	foreach (pfgitops_unbound_control(['list_local_zones']) as $line) {
		list($zone, $type) = explode(' ', strtolower($line)) + ['', ''];
		if (isset($candidates[$zone])) {
			$types[$zone] = $type;
		}
	}
	foreach ($above as $ancestors) {
		$zone = current(array_intersect($ancestors, array_keys($types)));
		if ($types[$zone] === 'static') {
			$static[$zone] = $zone;
		} elseif (!in_array($types[$zone], ['transparent', 'typetransparent', 'inform'], true)) {
			throw new RuntimeException("{$ancestors[0]} lies in a zone of type {$types[$zone]}");
		}
	}
	return $static;
}

// A name and those above it, up to the root.
function pfgitops_dns_ancestors($name) {
	for ($names = []; trim($name, '.') !== ''; $name = explode('.', $name, 2)[1]) {
		$names[] = $name;
	}
	return array_merge($names, ['.']);
}

// These names' answers in the format of dump_cache, good for 30 seconds. The types that clients ask for beside an
// address get an empty answer, lest they go upstream. 12 is the highest trust, 3 needs no DNSSEC, 33152 is the flags
// QR, RD and RA, and -1 is "no extended error", which versions before 1.18 do not read.
function pfgitops_unbound_cache_dump($names) {
	$sets = $messages = [];
	foreach ($names as $name => $records) {
		$by_type = ['A' => [], 'AAAA' => [], 'TYPE65' => []];
		foreach (array_keys($records) as $record) {
			$by_type[strtok($record, ' ')][] = "{$name} 30 IN {$record}";
		}
		foreach ($by_type as $type => $lines) {
			$messages[] = "msg {$name} IN {$type} 33152 1 30 3 " . ($lines ? 1 : 0) . ' 0 0 -1';
			if ($lines) {
				$messages[] = "{$name} IN {$type} 0";
				array_push($sets, ';rrset 30 ' . count($lines) . ' 0 12 3', ...$lines);
			}
		}
	}
	return array_merge(['START_RRSET_CACHE'], $sets, ['END_RRSET_CACHE', 'START_MSG_CACHE'], $messages, ['END_MSG_CACHE', 'EOF']);
}

// Runs a command that reads lines, if there are any.
function pfgitops_unbound_send($command, $lines) {
	global $g;
	if (!$lines) {
		return;
	}
	$path = tempnam($g['tmp_path'], 'pfgitops');
	try {
		file_put_contents($path, implode("\n", $lines) . "\n");
		iterator_count(pfgitops_unbound_control([$command], $path));
	} finally {
		unlink($path);
	}
}

// What the daemon has for the names that are these keys.
function pfgitops_unbound_served($names) {
	$records = array_fill_keys(array_keys($names), []);
	foreach ($names ? pfgitops_unbound_control(['list_local_data']) : [] as $line) {
		if (isset($records[strtolower((string) strtok($line, " \t"))])) {
			list($name, $record) = pfgitops_unbound_parse($line);
			$records[$name][$record] = $line;
		}
	}
	return $records;
}

// The records in lines of configuration: all, or those of the names that are the keys of $only.
// A directive may start anywhere in a line, and have its value on the next. So any quoted text of several words that is
// not in a comment counts: as local-data-ptr if it starts with an address, and otherwise as local-data.
function pfgitops_unbound_declared($lines, $only = null) {
	$records = [];
	foreach ($lines as $line) {
		preg_match_all('/#.*|(["\'])(.*?)\1/', $line, $quoted);
		foreach (preg_grep('/\S\s+\S/', array_map('trim', $quoted[2])) as $text) {
			list($first, $rest) = preg_split('/\s+/', $text, 2);
			if (@inet_pton($first) !== false) {
				$text = pfgitops_reverse_name($first) . ' ' . preg_replace('/\S+$/', 'PTR $0', $rest);
			}
			list($name, $record) = pfgitops_unbound_parse($text);
			if ($only === null || isset($only[$name])) {
				$records[$name][$record] = $text;
			}
		}
	}
	return $records;
}

// A record's name, and its type with its data, each in one spelling. A TTL may have units, as in 1h.
function pfgitops_unbound_parse($text) {
	preg_match('/^(\S+)\s+(?:(?:\d\w*|IN)\s+)*(\S+)\s*(.*)/i', $text, $match);
	$type = strtoupper($match[2]);
	$data = $type === 'PTR' ? pfgitops_dns_name($match[3]) . '.' : pfgitops_spelt($match[3]);
	return [pfgitops_dns_name($match[1]) . '.', "{$type} {$data}"];
}

function pfgitops_reverse_name($address) {
	$packed = (string) @inet_pton($address);
	$parts = strlen($packed) === 4 ? unpack('C*', $packed) : str_split(bin2hex($packed));
	return implode('.', array_reverse($parts)) . (strlen($packed) === 4 ? '.in-addr.arpa.' : '.ip6.arpa.');
}

// The lines of a configuration file and of those that it includes, less those of views.
function pfgitops_unbound_lines($path, &$clause = 'server') {
	global $g;
	foreach (new SplFileObject($path) as $line) {
		preg_match('/^\s*(?:(server|view):\s*)?(.*\S)?/', $line, $match);
		$clause = ($match[1] ?? '') ?: $clause;
		$line = $match[2] ?? '';
		if (preg_match('/^include(?:-toplevel)?:\s*"?([^\s"]+)/', $line, $include)) {
			foreach (glob(($include[1][0] === '/' ? '' : "{$g['unbound_chroot_path']}/") . $include[1]) as $included) {
				yield from pfgitops_unbound_lines($included, $clause);
			}
		} elseif ($clause === 'server') {
			yield $line;
		}
	}
}
