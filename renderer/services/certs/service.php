<?php
// The certificate manager. It has no daemon, so there is only a check.

function pfgitops_service_certs() {
	return [
		'running' => function () {
			return true;
		},
		'check' => 'pfgitops_certs_check',
	];
}

// Refuses to delete a certificate whose refid stands anywhere else. A plan does not see users or other packages.
function pfgitops_certs_check() {
	global $config, $g;
	$saved = parse_xml_config("{$g['conf_path']}/config.xml", $g['xml_rootobj']);
	$remaining = array_column(pfgitops_rows($config, 'cert'), 'refid');
	$others = array_diff_key($config, ['cert' => true, 'crl' => true]); // a revocation list holds copies
	foreach (pfgitops_rows($saved, 'cert') as $row) {
		if (!empty($row['refid']) && !in_array($row['refid'], $remaining, true)) {
			foreach (pfgitops_certs_places($others, $row['refid'], '') as $place) {
				throw new RuntimeException("the certificate {$row['descr']} is in use at {$place}. Change that first, or use --skip.");
			}
		}
	}
}

function pfgitops_certs_places($node, $refid, $path) {
	if ($node === $refid) {
		yield ltrim($path, '/');
	}
	foreach (is_array($node) ? $node : [] as $key => $child) {
		yield from pfgitops_certs_places($child, $refid, "{$path}/{$key}");
	}
}
