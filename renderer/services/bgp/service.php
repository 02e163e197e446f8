<?php
// FRR and OpenBGPD.

function pfgitops_service_frr() {
	return [
		'include' => 'frr.inc',
		'carp' => 'pfgitops_frr_carp',
		'running' => 'pfgitops_has_bgpd',
		'start_timeout' => 15,
		'check' => 'pfgitops_check_frr',
		'restart' => 'pfgitops_reload_frr',
		'observe' => 'pfgitops_observe_neighbors',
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

function pfgitops_frr_carp() {
	global $config;
	$vip = pfgitops_rows($config, 'installedpackages', 'frr', 'config')[0]['carpstatusvid'] ?? '';
	return in_array($vip, ['', 'none'], true) ? null : $vip;
}

// A reload keeps the peerings up; restarting bgpd would drop them all. It goes on in the background, for a long time
// on a small firewall, and a rollback's reload must not overtake it.
function pfgitops_reload_frr() {
	frr_generate_config();
	$deadline = time() + 60;
	while (time() < $deadline && preg_grep('/^\d+$/', iterator_to_array(pfgitops_output(['/bin/pgrep', '-f', '[f]rr-reload'], true)))) {
		usleep(100000);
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
