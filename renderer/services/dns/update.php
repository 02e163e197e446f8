<?php
// Serving changed host overrides without a restart: /etc/hosts, and dnsmasq, which reads them from there.

function pfgitops_update_dnsmasq() {
	global $g;
	pfgitops_expect_functions('system_hosts_entries', 'system_dhcpleases_configure', 'sigkillbypid');
	pfgitops_write_hosts();
	sigkillbypid("{$g['varrun_path']}/dnsmasq.pid", 'HUP');
}

function pfgitops_expect_functions(...$names) {
	foreach ($names as $name) {
		if (!function_exists($name)) {
			throw new RuntimeException("this pfSense has no {$name}()");
		}
	}
}

// Leaves /etc/hosts as system_hosts_generate() would. That function also reloads Unbound, which empties its cache.
// dhcpleases keeps the leases at the end of the file, from an offset that it takes when it starts. So it starts anew.
function pfgitops_write_hosts() {
	global $g;
	$path = "{$g['etc_path']}/hosts";
	$mark = "\n# dhcpleases";
	$text = pfgitops_hosts_text();
	if (explode($mark, (string) @file_get_contents($path))[0] === $text) {
		return;
	}
	if ($has_leases = pfgitops_has_pid('dhcpleases')) {
		sigkillbypid("{$g['varrun_path']}/dhcpleases.pid", 'TERM');
		pfgitops_await('dhcpleases did not stop', function () {
			return !pfgitops_has_pid('dhcpleases');
		});
	}
	if (@file_put_contents($path, $text) !== strlen($text)) {
		throw new RuntimeException("{$path} could not be written");
	}
	system_dhcpleases_configure();
	if ($has_leases) {
		pfgitops_await('dhcpleases did not write its leases', function () use ($path, $mark) {
			return strpos(file_get_contents($path), $mark) !== false;
		});
	}
}

// Where both resolvers are on, the file is dnsmasq's.
function pfgitops_hosts_text() {
	global $config;
	$text = '';
	foreach (system_hosts_entries($config[isset($config['dnsmasq']['enable']) ? 'dnsmasq' : 'unbound']) as $entry) {
		$names = [$entry['fqdn'], $entry['name']];
		$text .= "{$entry['ipaddr']}\t" . implode(' ', $entry['name'] === 'localhost' ? array_reverse($names) : $names) . "\n";
	}
	return $text;
}

function pfgitops_await($failure, $is_done) {
	for ($deadline = microtime(true) + 3; !$is_done(); usleep(20000)) {
		if (microtime(true) > $deadline) {
			throw new RuntimeException($failure);
		}
	}
}
