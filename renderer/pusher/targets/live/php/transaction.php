<?php
// The second call: compare, edit, rehearse, check, save once, restart; and on any failure, put things back.
//
// Its outcome is 'applied', 'unchanged' (it stopped before the write), 'rolled-back' or 'broken'. From the write on,
// a journal says how far it got, so that a lost reply can be made up for.

function pfgitops_transact($request) {
	$journal = "run.{$request['id']}";
	$run = ['outcome' => 'unchanged', 'stage' => 'reload', 'services' => []];
	if (pfgitops_read_note($journal)) {
		return ['message' => 'it was cancelled'] + $run;
	}
	try {
		pfgitops_prepare($request, $run);
		pfgitops_commit($request, $run);
		$run['outcome'] = 'applied';
	} catch (Throwable $error) {
		$run['message'] = $error->getMessage();
		if ($run['outcome'] !== 'unchanged') {
			pfgitops_roll_back($request, $run);
		}
	}
	pfgitops_write_note($journal, $run);
	pfgitops_drop_old_journals();
	return $run;
}

// Everything that can be done without touching the firewall.
function pfgitops_prepare($request, &$run) {
	global $config;
	$run['file'] = pfgitops_file_hash();
	pfgitops_reload();
	$run['stage'] = 'compare';
	if (pfgitops_digest($config, $request) !== $request['digest']) {
		throw new RuntimeException('the managed entries changed');
	}
	$services = pfgitops_services($request);
	$run['stage'] = 'pending';
	foreach (array_keys($request['restarts']) as $name) {
		if (!$request['allow_pending'] && pfgitops_is_pending($services[$name])) {
			throw new RuntimeException($name);
		}
		$run['was_running'][$name] = (bool) $services[$name]['running']();
	}
	$run['stage'] = 'rehearse';
	$run['digest'] = pfgitops_edit($request['edits'], $request);
	$run['stage'] = 'check';
	$candidate = $config;
	foreach ($request['checks'] as $name) {
		$run['service'] = $name;
		pfgitops_call($services[$name], 'check');
		$config = $candidate; // some checks alter it
	}
	unset($run['service']);
}

function pfgitops_commit($request, &$run) {
	$run['owed_before'] = pfgitops_read_note('owed');
	$run['stage'] = 'write';
	$run['outcome'] = 'unknown';
	pfgitops_write_note("run.{$request['id']}", $run);
	pfgitops_write_note('owed', $request['restarts'] + $run['owed_before']);
	if ($request['edits']) {
		pfgitops_save($request['description'], $run['file'], $run['digest'], $request, $run);
	}
	$run['stage'] = 'restart';
	pfgitops_write_note("run.{$request['id']}", $run);
	$services = pfgitops_services($request);
	foreach ($request['restarts'] as $name => $details) {
		$run['service'] = $name;
		$run['services'][$name] = 'failed';
		$run['services'][$name] = pfgitops_restart($services[$name], $details, pfgitops_facts($request, $name));
		pfgitops_write_note('owed', array_diff_key(pfgitops_read_note('owed'), [$name => true]));
	}
}

function pfgitops_roll_back($request, &$run) {
	global $config;
	try {
		$file = pfgitops_file_hash();
		pfgitops_reload();
		$digest = pfgitops_digest($config, $request);
		$written = $digest === $run['digest'];
		if (!$request['edits']) {
			throw new RuntimeException('there are no earlier entries to go back to');
		} elseif ($written) {
			pfgitops_write_note("run.{$request['id']}", ['stage' => 'rollback'] + $run);
			pfgitops_undo($request, $file);
		} elseif (isset($run['overwrote']) || ($digest !== $request['digest'] && $run['stage'] !== 'compare')) {
			throw new RuntimeException('config.xml holds neither the old entries nor the new');
		}
		pfgitops_restart_again($request, $run);
		$run['outcome'] = $written ? 'rolled-back' : 'unchanged';
	} catch (Throwable $error) {
		$run['outcome'] = 'broken';
		$run['rollback'] = $error->getMessage();
	}
}

// Saves the previous entries. A service that has restarted with the new ones needs another restart, unless they stay.
function pfgitops_undo($request, $file) {
	$previous = pfgitops_edit($request['undo'], $request);
	$pending_restarts = pfgitops_read_note('owed');
	$scratch = [];
	pfgitops_write_note('owed', $request['restarts'] + $pending_restarts);
	try {
		pfgitops_save("{$request['description']} (rolled back)", $file, $previous, $request, $scratch);
	} finally {
		if (pfgitops_file_hash() === $file) {
			pfgitops_write_note('owed', $pending_restarts);
		}
	}
}

// Each service gets its previous entries, even if another fails. One that was down before, and still is, is as it was.
function pfgitops_restart_again($request, $run) {
	$services = pfgitops_services($request);
	$failures = [];
	pfgitops_write_note('owed', array_intersect_key($request['restarts'], $run['services']) + $run['owed_before']);
	foreach (array_keys($run['services']) as $name) {
		try {
			pfgitops_restart($services[$name], $request['restarts'][$name], pfgitops_previous_facts($request, $name));
		} catch (Throwable $error) {
			if ($run['was_running'][$name]) {
				$failures[$name] = "{$name}: {$error->getMessage()}";
			}
		}
	}
	pfgitops_write_note('owed', array_intersect_key($request['restarts'], $failures) + $run['owed_before']);
	if ($failures) {
		throw new RuntimeException(implode("\n", $failures));
	}
}

// Applies edits to $config, proves that the result survives a save, and gives its digest.
function pfgitops_edit($edits, $request) {
	global $config, $g;
	foreach ($edits as $edit) {
		$config = pfgitops_edited($config, $edit['path'], $edit);
	}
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

// An edit sets a value, removes it (null), or splices a list. An empty section is '', so it is made an array first.
function pfgitops_edited($node, $path, $edit) {
	if (!$path && !isset($edit['at'])) {
		return $edit['value'];
	}
	$node = is_array($node) ? $node : [];
	if (!$path) {
		array_splice($node, $edit['at'], $edit['drop'], $edit['items']);
		return $node;
	}
	$key = array_shift($path);
	$node[$key] = pfgitops_edited($node[$key] ?? null, $path, $edit);
	if ($node[$key] === null) {
		unset($node[$key]);
	}
	return $node;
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
			pfgitops_confirm_saved(pfgitops_digest($theirs, $request), $request);
			unset($run['overwrote']);
			$run['stage'] = 'compare';
		}
		throw new RuntimeException('config.xml was saved');
	}
	pfgitops_confirm_saved($digest, $request);
}

function pfgitops_confirm_saved($digest, $request) {
	global $g;
	if (pfgitops_digest(parse_xml_config("{$g['conf_path']}/config.xml", $g['xml_rootobj']), $request) !== $digest) {
		throw new RuntimeException('pfSense did not store the new config.xml');
	}
}

function pfgitops_file_hash() {
	global $g;
	return hash_file('sha256', "{$g['conf_path']}/config.xml");
}

function pfgitops_drop_old_journals() {
	foreach (glob(pfgitops_note_path('run.*')) as $path) {
		if (filemtime($path) < time() - 3600) {
			unlink($path);
		}
	}
}
