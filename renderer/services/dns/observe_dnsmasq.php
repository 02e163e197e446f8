<?php
// How dnsmasq is asked for its records and forwarded zones.

function pfgitops_dnsmasq_options() {
	global $config;
	return base64_decode($config['dnsmasq']['custom_options'] ?? '');
}

// An address of this firewall at which dnsmasq answers; null if custom options may move it or change its answers.
function pfgitops_dnsmasq_address() {
	global $config;
	if (preg_match('/(^|\s)(port|listen-address|(except-)?interface|conf-|no-hosts|localise-|filter-(A|rr))/', pfgitops_dnsmasq_options())) {
		return null;
	}
	$interfaces = array_filter(explode(',', $config['dnsmasq']['interface'] ?? ''));
	if (!$interfaces || in_array('lo0', $interfaces, true)) {
		return '127.0.0.1';
	}
	$addresses = array_filter(array_map('get_interface_ip', $interfaces), 'is_ipaddrv4');
	return $addresses ? reset($addresses) : null;
}

// dnsmasq cannot list its records, so it is asked for each, a few at a time lest the socket's buffer overflow.
function pfgitops_dnsmasq_records($questions) {
	global $config;
	$socket = @fsockopen('udp://' . pfgitops_dnsmasq_address(), (int) (($config['dnsmasq']['port'] ?? '') ?: 53));
	if (!$socket) {
		throw new RuntimeException('it cannot be asked');
	}
	stream_set_timeout($socket, 2);
	foreach (array_chunk($questions, 16, true) as $batch) {
		yield from pfgitops_dnsmasq_batch($socket, $batch);
	}
	fclose($socket);
}

// It answers from its own data at once and in order, and forwards the rest. So there is no need to wait for any
// answer that comes after that to version.bind, which it never forwards.
function pfgitops_dnsmasq_batch($socket, $questions) {
	$asked = [];
	foreach ($questions as $name => $types) {
		foreach (array_keys($types) as $type) {
			$asked[pfgitops_dns_ask($socket, $name, $type, 1)] = $name;
		}
	}
	$last = pfgitops_dns_ask($socket, 'version.bind', 16, 3);
	while (strlen($reply = (string) @fread($socket, 8192)) > 12) {
		$question = substr($reply, 12, strpos($reply, "\0", 12) - 7);
		if ($question === $last) {
			return;
		}
		$is_authoritative = ord($reply[2]) & 4;
		foreach ($is_authoritative && isset($asked[$question]) ? pfgitops_dns_addresses($reply, 12 + strlen($question)) : [] as $address) {
			yield [$asked[$question], $address];
		}
	}
	throw new RuntimeException('it does not answer');
}

// Sends a query, and gives its question section. An OPT record allows a long answer.
function pfgitops_dns_ask($socket, $name, $type, $class) {
	$question = '';
	foreach (explode('.', $name) as $label) {
		$question .= chr(strlen($label)) . $label;
	}
	$question .= pack('xnn', $type, $class);
	@fwrite($socket, pack('n6', 1, 0, 1, 0, 0, 1) . $question . pack('xnnNn', 41, 4096, 0, 0));
	return $question;
}

// The addresses in the answers that start at an offset. dnsmasq names each with a two-byte pointer.
function pfgitops_dns_addresses($reply, $offset) {
	while ($offset + 12 < strlen($reply)) {
		$record = unpack('npointer/ntype/nclass/Nttl/nlength', $reply, $offset);
		if ($record['type'] === 1 || $record['type'] === 28) {
			yield inet_ntop(substr($reply, $offset + 12, $record['length']));
		}
		$offset += 12 + $record['length'];
	}
}

// dnsmasq has its domain overrides as arguments, and reads them only when it starts.
function pfgitops_dnsmasq_forwards() {
	global $g;
	$pid = (int) file_get_contents("{$g['varrun_path']}/dnsmasq.pid");
	foreach (pfgitops_output(['/bin/ps', '-ww', '-o', 'command=', '-p', $pid]) as $line) {
		preg_match_all('~ --server=/([^\s/]+)/([0-9a-f.:]+)~i', $line, $servers);
		yield from array_map(null, $servers[1], $servers[2]);
	}
}

// Whether a custom option, such as a wildcard, or a DHCP lease has this address.
function pfgitops_dnsmasq_is_told($name, $address) {
	global $g;
	$leases = strstr((string) @file_get_contents("{$g['etc_path']}/hosts"), '# dhcpleases');
	return in_array($address, preg_split('/[\s,\/=]+/', pfgitops_dnsmasq_options() . " {$leases}"), true);
}
