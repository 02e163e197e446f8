<?php
// The records that a resolver serves and the zones that it forwards, and how Unbound is asked for them.

// The facts of a resolver. $records gives its names and addresses, for the names that it is asked about.
// A record that should be gone does not count while DHCP, the firewall's own name or a custom option asks for it too.
function pfgitops_observe_records($section, $expected, $records, $is_told) {
	$questions = pfgitops_dns_questions($section, $expected);
	$facts = [];
	foreach ($questions ? $records($questions) : [] as list($name, $address)) {
		$subject = pfgitops_record($name, $address);
		$is_leftover = array_key_exists($subject, $expected) && $expected[$subject] === null;
		if (!$is_leftover || !(pfgitops_is_registered($section, $subject) || $is_told($name, $address))) {
			$facts[$subject] = 'present';
		}
	}
	return $facts;
}

// A fact for each server of a forwarded zone. $forwards gives zones and addresses, and is called only if one is in question.
function pfgitops_observe_forwards($section, $expected, $forwards) {
	global $config;
	$is_asked = $expected ? preg_grep('/^forward /', array_keys($expected)) : pfgitops_rows($config, $section, 'domainoverrides');
	$facts = [];
	foreach ($is_asked ? $forwards() : [] as list($zone, $address)) {
		$facts['forward ' . pfgitops_dns_name($zone) . ' ' . pfgitops_spelt($address)] = 'present';
	}
	return $facts;
}

function pfgitops_record($name, $address) {
	return 'record ' . pfgitops_dns_name($name) . ' ' . pfgitops_spelt($address);
}

function pfgitops_dns_name($name) {
	return strtolower(trim($name, '.'));
}

// The names to look up, each with the numbers of its record types as keys: those expected, or else those saved.
function pfgitops_dns_questions($section, $expected) {
	global $config;
	$subjects = preg_grep('/^record /', array_keys($expected));
	foreach ($expected ? [] : pfgitops_rows($config, $section, 'hosts') as $host) {
		foreach (array_merge([$host], pfgitops_rows($host, 'aliases', 'item')) as $row) {
			foreach (explode(',', $host['ip'] ?? '') as $address) {
				$subjects[] = pfgitops_record(($row['host'] ?? '') . '.' . ($row['domain'] ?? ''), $address);
			}
		}
	}
	$questions = [];
	$marks = '~^(?:# pfgitops begin |local=/pfgitops-begin\.invalid/)([^\s/]+)~m';
	preg_match_all($marks, $expected ? '' : base64_decode($config[$section]['custom_options'] ?? ''), $wildcards);
	foreach ($wildcards[1] as $domain) {
		$questions["*.{$domain}"] = [1 => true, 28 => true];
	}
	foreach ($subjects as $subject) {
		$questions[explode(' ', $subject)[1]][strpos($subject, ':') === false ? 1 : 28] = true;
	}
	return $questions;
}

function pfgitops_is_registered($section, $subject) {
	global $config;
	foreach (function_exists('system_hosts_entries') ? system_hosts_entries($config[$section]) : [] as $entry) {
		if (pfgitops_record($entry['fqdn'], $entry['ipaddr']) === $subject) {
			return true;
		}
	}
	return false;
}

// Unbound lists only all of its data, which with pfBlockerNG can be millions of lines. So none is kept in memory.
function pfgitops_unbound_records($questions) {
	$redirected = preg_grep('/^\*/', array_keys($questions)) ? pfgitops_unbound_redirected($questions) : [];
	foreach (pfgitops_unbound_control(['list_local_data']) as $line) {
		if (!preg_match('/^(\S+)\s+\d+\s+IN\s+(?:A|AAAA)\s+(\S+)/', $line, $record)) {
			continue;
		}
		$name = pfgitops_dns_name($record[1]);
		if (isset($questions[$name])) {
			yield [$name, $record[2]];
		}
		if (isset($redirected[$name])) {
			yield ["*.{$name}", $record[2]];
		}
	}
}

// The domains of the wildcards asked about that are redirect zones, and so answer for the names below them.
function pfgitops_unbound_redirected($questions) {
	$domains = [];
	foreach (pfgitops_unbound_control(['list_local_zones']) as $line) {
		if (preg_match('/^(\S+)\.\s+redirect$/', $line, $zone) && isset($questions["*.{$zone[1]}"])) {
			$domains[$zone[1]] = true;
		}
	}
	return $domains;
}

// A line is the zone, its class, the word forward, any flag such as +i, and the servers.
function pfgitops_unbound_forwards() {
	foreach (pfgitops_unbound_control(['list_forwards']) as $line) {
		$words = preg_split('/\s+/', $line);
		foreach (preg_grep('/^[^+]/', array_slice($words, 3)) as $server) {
			yield [$words[0], strtok($server, '@#')];
		}
	}
}

function pfgitops_unbound_control($words, $input_file = null) {
	global $g;
	$program = ['/usr/local/sbin/unbound-control', '-c', "{$g['unbound_chroot_path']}/unbound.conf", '--'];
	return pfgitops_output(array_merge($program, $words), false, $input_file);
}

// Whether the custom options have this record, or a file beside them: an included one, or that of leases or VPN clients.
// The options are taken as saved, since unbound.conf still has the wildcards that a revert has taken out of them.
function pfgitops_unbound_is_told($name, $address) {
	global $config, $g;
	$folder = $g['unbound_chroot_path'];
	$record = '/^[^#]*["\']' . preg_quote(ltrim($name, '*.'), '/') . '\.?\s.*\s' . preg_quote($address, '/') . '["\']/i';
	foreach (array_merge(glob("{$folder}/*.conf"), glob("{$folder}/leases/*.conf")) as $path) {
		foreach (in_array(basename($path), ['host_entries.conf', 'unbound.conf'], true) ? [] : new SplFileObject($path) as $line) {
			if (preg_match($record, $line)) {
				return true;
			}
		}
	}
	return (bool) preg_grep($record, explode("\n", base64_decode($config['unbound']['custom_options'] ?? '')));
}
