<?php
// Saving $config: a rehearsal, then one write that loses nobody else's.

// Proves that $config survives a save, and gives its digest.
function pfgitops_rehearse($request) {
	global $config, $g;
	$digest = pfgitops_digest($config, $request);
	$file = tempnam($g['tmp_path'], 'pfgitops');
	try {
		file_put_contents($file, dump_xml_config($config, $g['xml_rootobj']));
		if (pfgitops_digest(parse_xml_config($file, $g['xml_rootobj']), $request) !== $digest) {
			throw new RuntimeException('the new config.xml would not read back as it was written');
		}
	} finally {
		unlink($file);
	}
	return $digest;
}

// Saves $config over a file whose hash is still $file. The GUI takes no lock that could be held across this.
function pfgitops_save($description, $file, $digest, $request, &$run) {
	global $config, $g;
	$history = "{$g['cf_conf_path']}/backup/config-" . ($config['revision']['time'] ?? 0) . '.xml';
	if (pfgitops_file_hash() !== $file) {
		$run['stage'] = 'compare';
		throw new RuntimeException('config.xml was saved');
	}
	$earlier = is_file($history) ? hash_file('sha256', $history) : $file;
	// The result is no guide: -1 is a failure, and an array is also returned after restoring a backup.
	write_config($description);
	// write_config copies the file that it replaces into the history. If that is news, it was someone else's save.
	// Saves in one second share a history file, so it can also be a copy of our own, made by a later save.
	$is_news = is_file($history) && !in_array(hash_file('sha256', $history), [$file, $earlier], true);
	$theirs = $is_news ? parse_xml_config($history, $g['xml_rootobj']) : null;
	if ($is_news && pfgitops_digest($theirs, $request) !== $digest) {
		$run['overwrote'] = $history;
		if (is_array($theirs)) {
			$config = $theirs;
			write_config('pfgitops: restored a save that was made during an apply');
			pfgitops_expect_saved(pfgitops_digest($theirs, $request), $request);
			unset($run['overwrote']);
			$run['stage'] = 'compare';
		}
		throw new RuntimeException('config.xml was saved');
	}
	pfgitops_expect_saved($digest, $request);
}

function pfgitops_expect_saved($digest, $request) {
	global $g;
	if (pfgitops_digest(parse_xml_config("{$g['conf_path']}/config.xml", $g['xml_rootobj']), $request) !== $digest) {
		throw new RuntimeException('pfSense did not store the new config.xml');
	}
}

function pfgitops_file_hash() {
	global $g;
	return hash_file('sha256', "{$g['conf_path']}/config.xml");
}
