<?php
// The second call: compare, edit, rehearse, check, arm, save once, restart; and on any failure, put things back.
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
		if ($request['confirm_within']) {
			pfgitops_start_countdown($request, ['outcome' => 'applied'] + $run);
		}
		$run['outcome'] = 'applied';
	} catch (Throwable $error) {
		$run['message'] = $error->getMessage();
		if ($run['outcome'] !== 'unchanged') {
			pfgitops_roll_back($request, $run);
		}
	}
	pfgitops_write_note($journal, $run);
	if ($run['outcome'] !== 'applied' && $run['stage'] !== 'unconfirmed') {
		pfgitops_disarm();
	}
	pfgitops_drop_old_journals();
	return $run;
}

// Everything that can be done without touching the firewall. The request gains the keys behind its tokens.
function pfgitops_prepare(&$request, &$run) {
	global $config;
	if ($unconfirmed = pfgitops_unconfirmed()) {
		$run = ['stage' => 'unconfirmed', 'unconfirmed' => $unconfirmed] + $run;
		throw new RuntimeException('another apply awaits its confirmation');
	}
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
	$request['keys'] = pfgitops_withheld_keys($request);
	foreach ($request['edits'] as $edit) {
		$config = pfgitops_edited($config, $edit['path'], pfgitops_with_keys($edit, $edit['path'][0], $request));
	}
	$run['digest'] = pfgitops_rehearse($request);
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
	$run['stage'] = 'arm';
	if ($request['confirm_within']) {
		pfgitops_arm($request, ['outcome' => 'unknown'] + $run);
	}
	pfgitops_write_note("run.{$request['id']}.keys", $request['keys']); // the pusher may ask for an undo, armed or not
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
	foreach (array_keys($request['restarts']) as $name) {
		$run['service'] = $name;
		$run['services'][$name] = 'failed';
		$run['services'][$name] = pfgitops_activate($request, $name, $services[$name], pfgitops_facts($request, $name), $run);
		if (!isset($services[$name]['finish'])) {
			pfgitops_note_restarted($request, $name);
		}
	}
	foreach (pfgitops_finishing($services, array_keys($request['restarts'])) as $name) {
		$run['service'] = $name;
		pfgitops_finish($services[$name], $request['restarts'][$name], pfgitops_facts($request, $name));
		pfgitops_note_restarted($request, $name);
	}
}

function pfgitops_note_restarted($request, $name) {
	pfgitops_note_verified($name, pfgitops_facts($request, $name));
	pfgitops_write_note('owed', array_diff_key(pfgitops_read_note('owed'), [$name => true]));
}

// An edit sets a value, removes it (null), splices a list, or changes blocks in a text.
// An empty section is '', so it is made an array first.
function pfgitops_edited($node, $path, $edit) {
	if (!$path && !isset($edit['at'])) {
		return isset($edit['blocks']) ? pfgitops_edited_blocks($node, $edit['blocks']) : $edit['value'];
	}
	$node = is_array($node) ? $node : [];
	if (!$path) {
		array_splice($node, $edit['at'], $edit['drop'], $edit['items']);
		return $node;
	}
	$key = array_shift($path);
	$node[$key] = pfgitops_edited($node[$key] ?? null, $path, $edit);
	if ($node[$key] === null || ($key === 0 && $node[$key] === [])) { // a row of settings goes with its last field
		unset($node[$key]);
	}
	return $node;
}

function pfgitops_drop_old_journals() {
	foreach (glob(pfgitops_note_path('run.*')) as $path) {
		if (filemtime($path) < time() - 3600) {
			unlink($path);
		}
	}
}
