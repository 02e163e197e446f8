<?php
// FRR and OpenBGPD.

function pfgitops_service_frr() {
	return [
		'include' => 'frr.inc',
		'carp' => 'pfgitops_frr_carp',
		'running' => 'pfgitops_has_bgpd',
		'start_timeout' => 15,
		'restart' => function () {
			frr_generate_config(); // reloads, so peerings stay up; restarting bgpd would drop them all
		},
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
