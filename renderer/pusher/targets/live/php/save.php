<?php
// Saving $config: a rehearsal, then one write that loses nobody else's.

// Proves that $config survives a save, and gives its digest. The proven text is kept, for the read-back.
function pfgitops_rehearse($request) {
	global $config, $g, $pfgitops_rehearsed;
	$digest = pfgitops_digest($config, $request);
	$text = dump_xml_config($config, $g['xml_rootobj']);
	$file = tempnam($g['tmp_path'], 'pfgitops');
	try {
		file_put_contents($file, $text);
		if (pfgitops_digest(parse_xml_config($file, $g['xml_rootobj']), $request) !== $digest) {
			throw new RuntimeException('the new config.xml would not read back as it was written');
		}
	} finally {
		unlink($file);
	}
	$pfgitops_rehearsed = [$digest, pfgitops_without_revision($text)];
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

// Reads config.xml back. If it has the very bytes that the rehearsal parsed, it needs no parsing again.
function pfgitops_expect_saved($digest, $request) {
	global $g, $pfgitops_rehearsed;
	$path = "{$g['conf_path']}/config.xml";
	$is_as_rehearsed = $pfgitops_rehearsed === [$digest, pfgitops_without_revision((string) @file_get_contents($path))];
	if (!$is_as_rehearsed && pfgitops_digest(parse_xml_config($path, $g['xml_rootobj']), $request) !== $digest) {
		throw new RuntimeException('pfSense did not store the new config.xml');
	}
}

// The text of a config.xml without what every save rewrites. Only a revision that is sure to parse is taken out.
function pfgitops_without_revision($text) {
	$plain = '<!\[CDATA\[[ -Z^-~]*\]\]>';
	$fields = "\t\t<time>[0-9]+</time>\n\t\t<description>{$plain}</description>\n\t\t<username>{$plain}</username>\n";
	return preg_replace("#\n\t<revision>\n{$fields}\t</revision>#", '', $text, 1) ?? $text;
}

function pfgitops_file_hash() {
	global $g;
	return hash_file('sha256', "{$g['conf_path']}/config.xml");
}
