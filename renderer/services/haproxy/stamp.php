<?php
// Which version of each entry haproxy.cfg was made from. The admin socket shows no rules, so a restart leaves a stamp
// beside the file. Once something else has written the file, the stamp says nothing.

function pfgitops_haproxy_stamp() {
	global $g;
	$stamp = ['file' => pfgitops_haproxy_file(), 'entries' => pfgitops_haproxy_entries()];
	@file_put_contents("{$g['varetc_path']}/haproxy/pfgitops.json", pfgitops_json($stamp));
}

// Adds the frontends to the facts, and marks what haproxy.cfg has in another version.
function pfgitops_haproxy_versions($facts) {
	global $g;
	$stamp = json_decode((string) @file_get_contents("{$g['varetc_path']}/haproxy/pfgitops.json"), true);
	$now = pfgitops_haproxy_entries();
	$then = ($stamp['file'] ?? null) === pfgitops_haproxy_file() ? $stamp['entries'] : $now;
	$ledger = pfgitops_haproxy_ledger();
	$deleted = [];
	foreach ($then + $now as $subject => $_) {
		list($old, $new) = [$then[$subject] ?? null, $now[$subject] ?? null];
		$is_frontend = strpos($subject, 'frontend ') === 0;
		// Both must differ: a GUI save changes the row alone, and accepting such an edit changes the ledger alone.
		if ($old && $new && $old['ledger'] && $old['ledger'] !== $new['ledger'] && $old['row'] !== $new['row']) {
			$facts[$subject] = 'another version';
		} elseif ($is_frontend && $old && $new) {
			$facts[$subject] = 'as saved';
		} elseif ($is_frontend && !$new && $old['ledger'] && !isset($ledger[$subject])) {
			$deleted[] = substr($subject, strlen('frontend '));
		}
	}
	return $facts + ($deleted ? ['a deleted frontend' => 'still served (' . implode(', ', $deleted) . ')'] : []);
}

function pfgitops_haproxy_file() {
	global $g;
	$path = "{$g['varetc_path']}/haproxy/haproxy.cfg";
	clearstatcache();
	return is_file($path) ? filemtime($path) . ':' . hash_file('sha256', $path) : '';
}

// For each frontend and backend, its digest in the ledger, and a hash of its row less any statistics password.
function pfgitops_haproxy_entries() {
	global $config;
	$ledger = pfgitops_haproxy_ledger();
	$entries = [];
	foreach (['frontend' => 'ha_backends', 'backend' => 'ha_pools'] as $noun => $list) {
		foreach (pfgitops_rows($config, 'installedpackages', 'haproxy', $list, 'item') as $row) {
			$subject = "{$noun} " . ($row['name'] ?? '');
			unset($row['descr'], $row['stats_password']);
			$hash = hash('sha256', pfgitops_json(pfgitops_as_reloaded($row, ['item'])));
			$entries += [$subject => ['ledger' => $ledger[$subject] ?? '', 'row' => substr($hash, 0, 16)]];
		}
	}
	return $entries;
}

function pfgitops_haproxy_ledger() {
	global $config;
	$nouns = ['haproxy/frontends' => 'frontend', 'haproxy/backends' => 'backend'];
	$digests = [];
	foreach (pfgitops_rows($config, 'installedpackages', 'pfgitops', 'item') as $owner) {
		foreach (pfgitops_rows($owner, 'row') as $row) {
			if (isset($nouns[$row['kind'] ?? ''])) {
				$digests["{$nouns[$row['kind']]} {$row['name']}"] = $row['digest'] ?? '';
			}
		}
	}
	return $digests;
}
