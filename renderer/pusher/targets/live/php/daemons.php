<?php
// The DNS and BGP services and the packet filter, in the form that services.php describes. `patience` is how many seconds a start may take.

function pfgitops_daemons() {
	$has_bgpd = function () {
		return is_process_running('bgpd');
	};
	return [
		'unbound' => [
			'include' => 'unbound.inc',
			'dirty' => ['unbound'],
			'running' => function () {
				return pfgitops_has_pid('unbound');
			},
			'check' => function () {
				global $config;
				$output = [];
				if (test_unbound_config($config['unbound'], $output)) {
					throw new RuntimeException(implode("\n", (array) $output));
				}
			},
			'restart' => function () {
				pfgitops_expect_zero(services_unbound_configure(false)); // false leaves DHCP alone
			},
		],
		'dnsmasq' => [
			'dirty' => ['hosts'],
			'running' => function () {
				return pfgitops_has_pid('dnsmasq');
			},
			'restart' => function () {
				pfgitops_expect_zero(services_dnsmasq_configure(false));
			},
		],
		'frr' => [
			'include' => 'frr.inc',
			'carp' => 'pfgitops_frr_carp',
			'running' => $has_bgpd,
			'patience' => 15,
			'restart' => function () {
				frr_generate_config(); // reloads, so peerings stay up; restarting bgpd would drop them all
			},
		],
		'openbgpd' => [
			'include' => 'openbgpd.inc',
			'running' => $has_bgpd,
			'restart' => function () {
				openbgpd_install_conf();
			},
		],
		'filter' => [
			'dirty' => ['aliases', 'filter', 'natconf', 'shaper'],
			'running' => function () {
				return true;
			},
			'check' => 'pfgitops_check_alias_names',
			'restart' => 'pfgitops_reload_filter',
		],
	];
}

// Only the firewall knows the names of all its protocols and services, which an alias must not have.
function pfgitops_check_alias_names() {
	global $config;
	foreach (function_exists('is_validaliasname') ? pfgitops_rows($config, 'aliases', 'alias') : [] as $alias) {
		if (strpos($alias['descr'] ?? '', '(managed by pfgitops') !== false && !is_validaliasname($alias['name'])) {
			throw new RuntimeException("pfSense reserves the name {$alias['name']}. Give the alias another.");
		}
	}
}

// filter_configure() only queues a reload, and its errors would never come back. False keeps the open connections.
function pfgitops_reload_filter() {
	global $g;
	if (filter_configure_sync(false) !== 0) {
		$log = array_filter(@file("{$g['varrun_path']}/filter_reload_status") ?: [], 'trim');
		throw new RuntimeException(trim((string) end($log)) ?: 'the rules did not load; see Status > Filter Reload');
	}
}

function pfgitops_expect_zero($status) {
	if ($status) {
		throw new RuntimeException('pfSense could not write its files; see the system log');
	}
}

function pfgitops_frr_carp() {
	global $config;
	$vip = pfgitops_rows($config, 'installedpackages', 'frr', 'config')[0]['carpstatusvid'] ?? '';
	return in_array($vip, ['', 'none'], true) ? null : $vip;
}
