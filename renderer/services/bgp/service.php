<?php
// FRR and OpenBGPD.

function pfgitops_service_frr() {
	return [
		'include' => 'frr.inc',
		'carp' => 'pfgitops_frr_carp',
		'enabled' => 'pfgitops_is_bgp_on',
		'running' => 'pfgitops_has_bgpd',
		'start_timeout' => pfgitops_has_bgpd() ? 2 : 15, // a reload has ended by the time that this begins
		'check' => 'pfgitops_check_frr',
		'restart' => 'pfgitops_reload_frr',
		'observe' => 'pfgitops_observe_frr',
		'settle' => 'pfgitops_refilter_routes',
	];
}

function pfgitops_service_openbgpd() {
	return [
		'include' => 'openbgpd.inc',
		'running' => 'pfgitops_has_bgpd',
		'restart' => function () {
			openbgpd_install_conf();
		},
	];
}

function pfgitops_has_bgpd() {
	return is_process_running('bgpd');
}

function pfgitops_frr_settings($section) {
	global $config;
	return pfgitops_rows($config, 'installedpackages', $section, 'config')[0] ?? [];
}

function pfgitops_is_bgp_on() {
	return !empty(pfgitops_frr_settings('frr')['enable']) && !empty(pfgitops_frr_settings('frrbgp')['enable']);
}

function pfgitops_vtysh($command, $may_fail = false) {
	return pfgitops_output(['/usr/local/bin/vtysh', '-d', 'bgpd', '-c', $command], $may_fail);
}

function pfgitops_frr_carp() {
	$vip = pfgitops_frr_settings('frr')['carpstatusvid'] ?? '';
	return in_array($vip, ['', 'none'], true) ? null : $vip;
}

// A reload keeps the peerings up; restarting bgpd would drop them all. It goes on in the background, as a start does,
// for a long time on a small firewall, and a rollback's reload must not overtake it.
function pfgitops_reload_frr() {
	global $config;
	if (!pfgitops_is_bgp_on() && pfgitops_has_bgpd()) {
		// Now, while the package's start-up files still name bgpd.
		iterator_to_array(pfgitops_output(['/usr/local/etc/rc.d/frr.sh', 'stop'], true));
	}
	$saved = $config;
	try {
		// With no settings at all, the package would leave those files as they are, and so start FRR at the next boot.
		if (!pfgitops_frr_settings('frr')) {
			$config['installedpackages'] = ['frr' => ['config' => [['enable' => '']]]] + (($config['installedpackages'] ?? []) ?: []);
		}
		frr_generate_config();
	} finally {
		$config = $saved;
	}
	$deadline = time() + 60;
	while (time() < $deadline && preg_grep('/^\d+$/', iterator_to_array(pfgitops_output(['/bin/pgrep', '-f', '[f]rr-reload|rc.d/[f]rr[.]sh'], true)))) {
		usleep(100000);
	}
}

// Our peer groups that have an inbound prefix list, by name.
function pfgitops_filtered_groups() {
	return array_filter(pfgitops_saved_neighbors(), function ($row) {
		return @inet_pton($row['peer'] ?? '') === false && pfgitops_is_marked($row) && ($row['prefixfilter_in'] ?? 'none') !== 'none';
	});
}

// After a reload, the routes that an old prefix list let in stay in force. A soft clear keeps the sessions up.
function pfgitops_refilter_routes() {
	$groups = array_keys(pfgitops_filtered_groups());
	if (!$groups || !pfgitops_is_bgp_on() || !pfgitops_has_bgpd() || pfgitops_is_standby(pfgitops_service_frr())) {
		return;
	}
	$running = pfgitops_running_neighbors(pfgitops_main_router(pfgitops_vtysh('show running-config')), []);
	foreach (array_intersect($groups, array_column($running, 'peer-group')) as $name) {
		iterator_to_array(pfgitops_vtysh("clear bgp peer-group {$name} soft"));
	}
}

// A reload loads nothing from a file with a line that FRR cannot parse. The new file does not exist yet, but the
// lines that are not ours will be the same.
function pfgitops_check_frr() {
	$neighbors = pfgitops_saved_neighbors();
	foreach (pfgitops_has_bgpd() ? pfgitops_refused_lines() : [] as $peer => $line) {
		if (@inet_pton($peer) === false || (isset($neighbors[$peer]) && !pfgitops_is_marked($neighbors[$peer]))) {
			throw new RuntimeException("FRR refuses the line `{$line}`, and so would load no change. Correct it under Services > FRR");
		}
	}
}
