<?php
// Whether the running HAProxy has loaded each managed certificate as it is saved now. facts.py gives the other side.

function pfgitops_haproxy_certificates() {
	global $config;
	$managed = $facts = [];
	foreach (pfgitops_rows($config, 'installedpackages', 'pfgitops', 'item') as $owner) {
		foreach (pfgitops_rows($owner, 'row') as $row) {
			$managed += ($row['kind'] ?? '') === 'certs/certificates' ? [$row['name'] => true] : [];
		}
	}
	$loaded = $managed ? pfgitops_haproxy_fingerprints() : [];
	foreach (pfgitops_rows($config, 'cert') as $row) {
		$subject = 'certificate ' . ($row['descr'] ?? '');
		if (isset($managed[$row['descr'] ?? '']) && ($facts[$subject] ?? '') !== 'loaded') {
			$is_read = preg_match('/-BEGIN CERTIFICATE-+([^-]+)/', base64_decode($row['crt'] ?? ''), $first);
			$is_loaded = $is_read && in_array(strtoupper(sha1(base64_decode($first[1]))), $loaded ?? [], true);
			$facts[$subject] = $loaded === null ? '*' : ($is_loaded ? 'loaded' : 'not loaded');
		}
	}
	return $facts;
}

// The SHA-1 of each certificate in the daemon's memory; null if it is too old to tell.
function pfgitops_haproxy_fingerprints() {
	$list = pfgitops_haproxy_ask('show ssl cert');
	if (strpos($list, '# filename') === false) {
		return null;
	}
	$fingerprints = [];
	foreach (preg_grep('#^/#', explode("\n", $list)) as $file) {
		$details = pfgitops_haproxy_ask('show ssl cert ' . addcslashes($file, ' ;\\'));
		$fingerprints[] = preg_match('/^SHA1 FingerPrint: (\w+)/m', $details, $found) ? $found[1] : '';
	}
	return $fingerprints;
}
