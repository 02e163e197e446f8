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
		'observe' => 'pfgitops_observe_filter',
		'mend' => 'pfgitops_mend_tables',
	];
}

// Only the firewall knows the names of all its protocols and services, which an alias must not have.
function pfgitops_check_alias_names() {
	global $config;
	foreach (function_exists('is_validaliasname') ? pfgitops_rows($config, 'aliases', 'alias') : [] as $alias) {
		if (pfgitops_is_marked($alias) && !is_validaliasname($alias['name'])) {
			throw new RuntimeException("pfSense reserves the name {$alias['name']}. Give the alias another.");
		}
	}
}

// filter_configure() only queues a reload, and its errors would never come back. False keeps the open connections.
function pfgitops_reload_filter() {
	global $g;
	pfgitops_reset_generator();
	if (filter_configure_sync(false) !== 0) {
		$log = array_filter(@file("{$g['varrun_path']}/filter_reload_status") ?: [], 'trim');
		throw new RuntimeException(trim((string) end($log)) ?: 'the rules did not load; see Status > Filter Reload');
	}
	// The result is also 0 if pfctl's error names no line. Only a ruleset that has loaded is copied.
	$lock = lock('filter');
	$has_loaded = @file_get_contents("{$g['tmp_path']}/rules.debug") === pfgitops_loaded_ruleset();
	unlock($lock);
	if (!$has_loaded) {
		throw new RuntimeException('pf refused the rules, and pfSense kept no reason. They may exceed its memory or limits');
	}
}

// An earlier reload in this request leaves its rules cached, and its lists of the tables to flush and to look up.
// Newer versions also keep its lines in $PFConfig, where those of an interface with no rule left are never replaced.
function pfgitops_reset_generator() {
	global $PFConfig;
	static $unused;
	foreach (['filter', 'rdr', 'binat', 'nat', 'npt'] as $kind) {
		$GLOBALS["{$kind}_rules_map"] = [];
	}
	$GLOBALS['after_filter_configure_run'] = $GLOBALS['filterdns'] = [];
	if (is_object($PFConfig)) {
		$unused = $unused ?? $PFConfig;
		$PFConfig = clone $unused;
	}
}

// The last ruleset that pf accepted, or null.
function pfgitops_loaded_ruleset() {
	global $g;
	return @file_get_contents("{$g['cf_conf_path']}/rules.debug.old") ?: null;
}

function pfgitops_observe_filter($expected) {
	$tables = pfgitops_observe_tables($expected);
	return $tables === null ? null : $tables + pfgitops_observe_rules($expected) + pfgitops_observe_redirects($expected);
}

// pf drops a table that no rule uses. Such a table counts as what the loaded ruleset says of it.
function pfgitops_observe_tables($expected) {
	global $config;
	$aliases = pfgitops_rows($config, 'aliases', 'alias');
	$ruleset = pfgitops_loaded_ruleset();
	if ($ruleset === null) {
		return null;
	}
	preg_match_all('/^table <(\w+)>[^{\n]*\{?([^}\n]*)/m', $ruleset, $found);
	$marked = array_column(array_filter($aliases, 'pfgitops_is_marked'), 'name');
	$in_pf = $aliases ? pfgitops_pf_tables() : [];
	$facts = [];
	foreach ($found[1] as $index => $name) {
		if (!($expected ? isset($expected["table {$name}"]) : in_array($name, $marked, true))) {
			$facts["table {$name}"] = '*';
		} elseif (in_array($name, $in_pf, true)) {
			$facts["table {$name}"] = pfgitops_summary(pfgitops_output(['/sbin/pfctl', '-t', $name, '-T', 'show']));
		} else {
			$facts["table {$name}"] = pfgitops_summary(preg_split('/\s+/', $found[2][$index]));
		}
	}
	return $facts;
}

function pfgitops_pf_tables() {
	return iterator_to_array(pfgitops_output(['/sbin/pfctl', '-s', 'Tables']));
}

// A table's members as facts.py words them.
function pfgitops_summary($members) {
	$spelt = [];
	foreach ($members as $member) {
		if (!preg_match('/^\S*[.:]\S*$/', $member)) {
			continue; // a message of pfctl's
		}
		list($address, $bits) = explode('/', "{$member}/");
		$is_host = in_array($bits, ['', strpos($address, ':') === false ? '32' : '128'], true);
		$spelt[] = pfgitops_spelt($address) . ($is_host ? '' : "/{$bits}");
	}
	$spelt = array_unique($spelt);
	sort($spelt, SORT_STRING);
	if (count($spelt) > 8) {
		return count($spelt) . ' members with the digest ' . substr(hash('sha256', implode(' ', $spelt)), 0, 12);
	}
	return implode(' ', $spelt) ?: 'empty';
}

// Newer versions skip a reload whose rules are the same, and so keep a table that was changed by hand.
function pfgitops_mend_tables($differing) {
	global $config;
	$in_pf = pfgitops_pf_tables();
	foreach (pfgitops_rows($config, 'aliases', 'alias') as $alias) {
		if (($differing["table {$alias['name']}"] ?? '*') !== '*' && in_array($alias['name'], $in_pf, true)) {
			pfgitops_replace_table($alias['name'], $alias['address'] ?? '');
		}
	}
}

function pfgitops_replace_table($name, $members) {
	global $g;
	$file = tempnam($g['tmp_path'], 'pfgitops');
	try {
		if (file_put_contents($file, "{$members}\n")) {
			iterator_to_array(pfgitops_output(['/sbin/pfctl', '-t', $name, '-T', 'replace', '-f', $file]));
		}
	} finally {
		unlink($file);
	}
}
