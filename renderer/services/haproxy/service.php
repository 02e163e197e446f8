<?php
// HAProxy: its own check and reload, and the state file, from which a start restores each server that keeps its name.

function pfgitops_service_haproxy() {
	return [
		'include' => 'haproxy/haproxy.inc',
		'dirty' => ['haproxy.conf'],
		'carp' => 'pfgitops_haproxy_carp',
		'enabled' => function () {
			return isset($GLOBALS['config']['installedpackages']['haproxy']['enable']);
		},
		'running' => function () {
			return pfgitops_has_pid('haproxy');
		},
		'check' => function () {
			pfgitops_haproxy_run(false);
		},
		'restart' => function () {
			if (!pfgitops_has_pid('haproxy')) {
				pfgitops_haproxy_save_state(); // the package would start from whatever an earlier daemon left
			}
			pfgitops_haproxy_run(true);
			pfgitops_haproxy_stamp();
		},
		'observe' => 'pfgitops_haproxy_observe',
		'mend' => 'pfgitops_haproxy_mend',
		'settle' => 'pfgitops_haproxy_save_state',
	];
}

function pfgitops_haproxy_run($reload) {
	$GLOBALS['haproxy_run_message'] = $messages = ''; // the package only ever adds to it
	if (!haproxy_check_and_run($messages, $reload)) {
		$lines = explode("\n", html_entity_decode(preg_replace('#\s*<br */?>#', "\n", (string) $messages), ENT_QUOTES));
		// A start first lists every server that is down. Those lines, and warnings, would crowd out the cause.
		$lines = preg_grep('#Server \S+ (is|was) (going )?DOWN|has no server available#', $lines, PREG_GREP_INVERT);
		$warnings = preg_grep('#^\[(WARNING|NOTICE)\]#', $lines);
		$text = implode("\n", array_merge(array_diff_key($lines, $warnings), $warnings));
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

// Corrects what a reload restored from the state file. An operator's drain or maintenance is left as it is.
function pfgitops_haproxy_mend($expected) {
	$commands = [];
	foreach (array_intersect_key(pfgitops_haproxy_servers(), array_filter($expected)) as $subject => $rows) {
		foreach ($rows as $row) {
			foreach (pfgitops_haproxy_corrections($row, $expected[$subject]) as $correction) {
				$commands[] = "set server {$row['be_name']}/{$row['srv_name']} {$correction}";
			}
		}
	}
	foreach (array_chunk($commands, 25) as $chunk) {
		pfgitops_haproxy_ask(implode(';', $chunk));
	}
}

function pfgitops_haproxy_corrections($row, $expected) {
	$words = explode(' ', $expected);
	if (preg_match('#:([1-9][0-9]*)$#', $words[0], $port) && $port[1] !== $row['srv_port']) {
		// A name that HAProxy has not resolved yet has no address, and the command needs one.
		yield 'addr ' . ($row['srv_addr'] === '-' ? '0.0.0.0' : $row['srv_addr']) . " port {$port[1]}";
	}
	if (pfgitops_haproxy_is_stuck($row)) {
		yield 'state maint'; // only a pass through maintenance wakes it
		yield (int) $row['srv_admin_state'] & 0x08 ? 'state drain' : 'state ready';
	}
	if (end($words) === '*' || $row['has_defaults']) {
		return;
	}
	if (in_array('ssl', $words, true) !== ($row['srv_use_ssl'] === '1')) {
		yield $row['srv_use_ssl'] === '1' ? 'ssl off' : 'ssl on';
	}
	foreach (['check', 'agent'] as $probe) {
		$wanted = preg_match("# {$probe}-port ([0-9]+)#", $expected, $port) ? $port[1] : '0';
		if (pfgitops_haproxy_has($row, $probe) && $wanted !== $row["srv_{$probe}_port"]) {
			yield "{$probe}-port {$wanted}";
		}
	}
}

// The package saves the state only before a reload, so a cold start or a failback would undo every correction.
// A daemon that does not run has no state worth keeping.
function pfgitops_haproxy_save_state() {
	global $g;
	$path = "{$g['tmp_path']}/haproxy_server_state";
	@unlink($path);
	try {
		if (!pfgitops_is_standby(pfgitops_service_haproxy())) {
			file_put_contents($path, pfgitops_haproxy_ask('show servers state'));
		}
	} catch (RuntimeException $error) {
		return;
	}
}

function pfgitops_haproxy_ask($command) {
	global $g;
	$socket = @stream_socket_client("unix://{$g['tmp_path']}/haproxy.socket", $number, $reason, 5);
	if (!$socket) {
		throw new RuntimeException("its admin socket did not answer: {$reason}");
	}
	stream_set_timeout($socket, 10);
	fwrite($socket, "{$command}\n");
	$answer = (string) stream_get_contents($socket);
	fclose($socket);
	return $answer;
}
