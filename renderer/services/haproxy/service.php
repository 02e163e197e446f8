<?php
// HAProxy: its own check and reload, and the settings that a reload does not change.

function pfgitops_service_haproxy() {
	return [
		'include' => 'haproxy/haproxy.inc',
		'dirty' => ['haproxy.conf'],
		'carp' => 'pfgitops_haproxy_carp',
		'running' => function () {
			return pfgitops_has_pid('haproxy');
		},
		'check' => function () {
			pfgitops_haproxy_run(false);
		},
		'restart' => function ($servers) {
			pfgitops_haproxy_run(true);
			pfgitops_haproxy_update(pfgitops_has_pid('haproxy') ? $servers : []);
		},
	];
}

function pfgitops_haproxy_run($reload) {
	$messages = '';
	if (!haproxy_check_and_run($messages, $reload)) {
		$text = html_entity_decode(preg_replace('#\s*<br */?>#', "\n", (string) $messages), ENT_QUOTES);
		throw new RuntimeException(trim($text) ?: 'it gave no reason');
	}
}

function pfgitops_haproxy_carp() {
	global $config;
	if (!isset($config['installedpackages']['haproxy']['carpdev'])) {
		return null;
	}
	foreach (pfgitops_rows($config, 'virtualip', 'vip') as $vip) {
		if (($vip['subnet'] ?? null) === $config['installedpackages']['haproxy']['carpdev']) {
			return '_vip' . ($vip['uniqid'] ?? '');
		}
	}
	return '_vip'; // no such address, so HAProxy never runs
}

// A reload restores each server's port and state from before, if its name is the same. For the given servers, as
// "backend/server", set them to what $config says.
function pfgitops_haproxy_update($servers) {
	global $config;
	foreach ($servers ? pfgitops_rows($config, 'installedpackages', 'haproxy', 'ha_pools', 'item') : [] as $backend) {
		$rows = pfgitops_rows($backend, 'ha_servers', 'item');
		$names = array_map('pfgitops_haproxy_name', $rows);
		foreach ($rows as $index => $server) {
			if (in_array("{$backend['name']}/{$names[$index]}", $servers, true)) {
				foreach (pfgitops_haproxy_running($backend['name'], $names[$index], $names) as $running) {
					pfgitops_haproxy_set($running, $server);
				}
				foreach (pfgitops_haproxy_running($backend['name'], $names[$index], $names) as $running) {
					pfgitops_haproxy_confirm($running, $server);
				}
			}
		}
	}
}

function pfgitops_haproxy_name($server) {
	return ($server['name'] ?? '') ?: ($server['address'] ?? '');
}

function pfgitops_haproxy_set($running, $server) {
	$command = "set server {$running['be_name']}/{$running['srv_name']}";
	if (!pfgitops_haproxy_has_port($running, $server)) {
		pfgitops_haproxy_ask("{$command} addr {$running['srv_addr']} port " . (int) $server['port']);
	}
	$disabled = ($server['status'] ?? '') === 'disabled';
	// Only a pass through maintenance wakes a server that was stopped and has no health check.
	if ($disabled || $running['srv_op_state'] === '0') {
		pfgitops_haproxy_ask("{$command} state maint");
	}
	if (!$disabled) {
		pfgitops_haproxy_ask("{$command} state ready");
	}
}

function pfgitops_haproxy_confirm($running, $server) {
	$in_maintenance = (bool) ((int) $running['srv_admin_state'] & 1);
	if (!pfgitops_haproxy_has_port($running, $server) || $in_maintenance !== (($server['status'] ?? '') === 'disabled')) {
		throw new RuntimeException("server {$running['be_name']}/{$running['srv_name']} kept its old port or status");
	}
}

function pfgitops_haproxy_has_port($running, $server) {
	return empty($server['port']) || !empty($server['forwardto']) || (int) $running['srv_port'] === (int) $server['port'];
}

// The daemon's rows for one server of the configuration. pfSense adds a suffix to the backend's name, and numbers the
// servers that it makes of one host name; a numbered name that is among $names is another server's own.
function pfgitops_haproxy_running($backend, $server, $names) {
	$pattern = '#^' . preg_quote($backend, '#') . '_ipv(ANY|4|6)/' . preg_quote($server, '#') . '(_[0-9]+)?$#';
	$columns = $rows = [];
	foreach (explode("\n", pfgitops_haproxy_ask('show servers state')) as $line) {
		$words = explode(' ', trim($line, '# '));
		if (strpos($line, '#') === 0) {
			$columns = $words;
		} elseif ($columns && count($words) === count($columns)) {
			$row = array_combine($columns, $words);
			$is_other = $row['srv_name'] !== $server && in_array($row['srv_name'], $names, true);
			if (!$is_other && preg_match($pattern, "{$row['be_name']}/{$row['srv_name']}")) {
				$rows[] = $row;
			}
		}
	}
	return $rows;
}

function pfgitops_haproxy_ask($command) {
	global $g;
	$socket = @stream_socket_client("unix://{$g['tmp_path']}/haproxy.socket", $number, $reason, 5);
	if (!$socket) {
		throw new RuntimeException("its admin socket did not answer: {$reason}");
	}
	fwrite($socket, "{$command}\n");
	$answer = stream_get_contents($socket);
	fclose($socket);
	return $answer;
}
