<?php
// The facts of a running HAProxy, from its admin socket. facts.py gives the other side.

function pfgitops_haproxy_observe($expected, &$remarks) {
	$facts = [];
	$servers = pfgitops_haproxy_servers($pools);
	foreach ($pools as $name => $members) {
		$facts["backend {$name}"] = 'a pool of ' . count($members);
	}
	foreach ($servers as $subject => $rows) {
		$texts = array_unique(array_map('pfgitops_haproxy_text', $rows));
		$facts[$subject] = implode(' and ', $texts);
		if ($remark = current(array_filter(array_map('pfgitops_haproxy_remark', $rows)))) {
			$remarks[$subject] = $remark;
		}
	}
	return pfgitops_haproxy_versions($facts) + pfgitops_haproxy_settings() + pfgitops_haproxy_certificates();
}

// HAProxy always has a limit, so it is a fact only while one is saved.
function pfgitops_haproxy_settings() {
	global $config;
	$is_saved = !empty($config['installedpackages']['haproxy']['maxconn']);
	return $is_saved && preg_match('/^Maxconn: (\d+)/m', pfgitops_haproxy_ask('show info'), $limit) ? ['setting maxconn' => $limit[1]] : [];
}

// The daemon's rows for each server, by subject. $pools gets the names of each backend's servers.
function pfgitops_haproxy_servers(&$pools = null) {
	$pools = $stats = $servers = [];
	foreach (pfgitops_haproxy_table('show stat -1 6 -1', ',') as $row) {
		if ($row['svname'] !== 'BACKEND') {
			$stats["{$row['pxname']}/{$row['svname']}"] = ($row['bck'] === '1' ? 1 : 0) | ($row['tracked'] ? 2 : 0);
		} elseif (($backend = pfgitops_haproxy_backend_name($row['pxname'])) !== null) {
			$pools[$backend] = [];
		}
	}
	$saved = pfgitops_haproxy_saved();
	foreach (pfgitops_haproxy_table('show servers state', ' ') as $row) {
		if (($backend = pfgitops_haproxy_backend_name($row['be_name'])) !== null) {
			$name = pfgitops_haproxy_saved_name($row['srv_name'], $saved[$backend]['servers'] ?? []);
			$stat = $stats["{$row['be_name']}/{$row['srv_name']}"] ?? 0;
			$pools[$backend][$name] = true;
			$servers["server {$backend}/{$name}"][] = pfgitops_haproxy_columns($row) + [
				'host_name' => $saved[$backend]['servers'][$name]['host_name'] ?? null,
				'has_defaults' => !isset($row['srv_agent_port']) || !empty($saved[$backend]['has_defaults']),
				'is_backup' => (bool) ($stat & 1),
				'is_tracking' => (bool) ($stat & 2),
			];
		}
	}
	return $servers;
}

// The columns that are needed. HAProxy before 2.4 lacks the last three, so nothing is said of those settings.
function pfgitops_haproxy_columns($row) {
	return array_intersect_key($row, array_flip([
		'be_name', 'srv_name', 'srv_addr', 'srv_port', 'srv_op_state', 'srv_admin_state', 'srv_check_state',
		'srv_agent_state', 'srv_use_ssl', 'srv_check_port', 'srv_agent_port',
	]));
}

// The rows of an answer whose heading starts with #.
function pfgitops_haproxy_table($command, $separator) {
	$columns = null;
	foreach (explode("\n", pfgitops_haproxy_ask($command)) as $line) {
		$cells = explode($separator, ltrim($line, '# '));
		if (strpos($line, '#') === 0) {
			$columns = $cells;
		} elseif ($columns && count($cells) >= count($columns)) {
			yield array_combine($columns, array_slice($cells, 0, count($columns)));
		}
	}
	if (!$columns) {
		throw new RuntimeException("its admin socket gave no answer to `{$command}`");
	}
}

function pfgitops_haproxy_backend_name($section) {
	return preg_match('#^(.+)_ipv(ANY|4|6)$#', $section, $match) ? $match[1] : null;
}

// What $config says of each backend that is needed to read the daemon's rows.
function pfgitops_haproxy_saved() {
	global $config;
	$backends = [];
	$global = base64_decode($config['installedpackages']['haproxy']['advanced'] ?? '');
	foreach (pfgitops_rows($config, 'installedpackages', 'haproxy', 'ha_pools', 'item') as $backend) {
		$raw = $global . "\n" . base64_decode($backend['advanced_backend'] ?? '');
		$defaults = '#^\s*default-server\b.*\s(ssl|check|port|agent-check|agent-port|backup|disabled)(\s|$)#m';
		$saved = ['has_defaults' => preg_match($defaults, $raw), 'servers' => []];
		foreach (pfgitops_rows($backend, 'ha_servers', 'item') as $server) {
			$address = $server['address'] ?? '';
			$is_name = empty($server['forwardto']) && @inet_pton($address) === false;
			$saved['servers'][($server['name'] ?? '') ?: $address] = [
				'host_name' => $is_name ? $address : null,
				'is_template' => is_numeric($server['istemplate'] ?? ''),
			];
		}
		$backends += [$backend['name'] ?? '' => $saved];
	}
	return $backends;
}

// The saved server that a running one comes from. A host name with several addresses gives NAME_0, NAME_1 and so on,
// and a template gives NAME1, NAME2 and so on.
function pfgitops_haproxy_saved_name($name, $saved) {
	for ($stem = $name; !isset($saved[$name]) && preg_match('#^(.+)[0-9_]$#', $stem, $match);) {
		$stem = $match[1];
		if (isset($saved[$stem]) && ($saved[$stem]['is_template'] || $saved[$stem]['host_name'] !== null)) {
			return $stem;
		}
	}
	return $name;
}

// A server in the words of facts.py. Bit 4 of the admin state is the file's `disabled`; bits 1 and 8 are set by hand.
function pfgitops_haproxy_text($row) {
	$address = $row['host_name'] ?? $row['srv_addr'];
	$words = [$address === '-' ? 'a-socket' : "{$address}:{$row['srv_port']}"];
	if (pfgitops_haproxy_is_stuck($row)) {
		return "stopped at {$words[0]}";
	}
	if ($row['has_defaults']) {
		return "{$words[0]} *";
	}
	$settings = [
		'ssl' => $row['srv_use_ssl'] === '1',
		"check-port {$row['srv_check_port']}" => $row['srv_check_port'] && pfgitops_haproxy_has($row, 'check'),
		"agent-port {$row['srv_agent_port']}" => $row['srv_agent_port'] && pfgitops_haproxy_has($row, 'agent'),
		'backup' => $row['is_backup'],
		'disabled' => (int) $row['srv_admin_state'] & 0x04,
	];
	return implode(' ', array_merge($words, array_keys(array_filter($settings))));
}

function pfgitops_haproxy_remark($row) {
	$admin = (int) $row['srv_admin_state'];
	$remarks = [
		'is disabled, but was enabled by hand' => ($admin & 0x05) === 0x04,
		'was put in maintenance by hand' => ($admin & 0x05) === 0x01,
		'was drained by hand' => $admin & 0x08,
		'has a name that does not resolve' => $admin & 0x20,
		'fails its health check' => !$admin && $row['srv_op_state'] === '0' && !pfgitops_haproxy_is_stuck($row),
	];
	return (string) key(array_filter($remarks));
}

// Whether a server has a 'check' or an 'agent'.
function pfgitops_haproxy_has($row, $probe) {
	return (bool) ((int) $row["srv_{$probe}_state"] & 0x02);
}

// Whether a server is down with nothing that could bring it up. A reload restores that state too.
function pfgitops_haproxy_is_stuck($row) {
	$is_watched = pfgitops_haproxy_has($row, 'check') || pfgitops_haproxy_has($row, 'agent') || $row['is_tracking'];
	return $row['srv_op_state'] === '0' && !((int) $row['srv_admin_state'] & 0x63) && !$is_watched;
}
