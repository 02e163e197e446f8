<?php
// Unbound and dnsmasq.

function pfgitops_service_unbound() {
	return [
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
		'update' => 'pfgitops_update_unbound',
		'observe' => function ($expected) {
			return pfgitops_observe_records('unbound', $expected, 'pfgitops_unbound_records', 'pfgitops_unbound_is_told')
				+ pfgitops_observe_forwards('unbound', $expected, 'pfgitops_unbound_forwards');
		},
	];
}

function pfgitops_service_dnsmasq() {
	return [
		'dirty' => ['hosts'],
		'running' => function () {
			return pfgitops_has_pid('dnsmasq');
		},
		'restart' => function () {
			pfgitops_expect_zero(services_dnsmasq_configure(false));
		},
		'update' => 'pfgitops_update_dnsmasq',
		'observe' => function ($expected) {
			return pfgitops_dnsmasq_address() === null ? null
				: pfgitops_observe_records('dnsmasq', $expected, 'pfgitops_dnsmasq_records', 'pfgitops_dnsmasq_is_told')
					+ pfgitops_observe_forwards('dnsmasq', $expected, 'pfgitops_dnsmasq_forwards');
		},
	];
}

function pfgitops_expect_zero($status) {
	if ($status) {
		throw new RuntimeException('pfSense could not write its files; see the system log');
	}
}
