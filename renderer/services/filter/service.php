<?php
// The packet filter.

function pfgitops_service_filter() {
	return [
		'dirty' => ['aliases', 'filter', 'natconf', 'shaper'],
		'running' => function () {
			return true;
		},
		'check' => 'pfgitops_check_alias_names',
		'restart' => 'pfgitops_reload_filter',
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
