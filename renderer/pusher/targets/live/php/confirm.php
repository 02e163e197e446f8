<?php
// Commit-confirm: an undo that the firewall carries out by itself, unless the pusher confirms in time.
//
// While it is armed there are a script, which holds the request; a record of the deadline and of how far the
// transaction got; a timer that runs the script; and a cron job that does so after a reboot, or if the timer is lost.
// Whoever holds the script's lock decides: removing the record confirms, and counting an attempt in it begins the undo.

function pfgitops_cron_path() {
	global $g;
	return "{$g['etc_path']}/cron.d/pfgitops";
}

// Held until the request ends. It is not pfSense's lock, whose file is deleted when PHP-FPM restarts.
function pfgitops_lock_armed() {
	$GLOBALS['pfgitops_armed_lock'] = pfgitops_open_locked(pfgitops_armed_path('php'), 'r');
}

function pfgitops_arm($request, $run) {
	$script = pfgitops_armed_path('php');
	$stored = base64_encode(pfgitops_json(array_diff_key($request, ['edits' => true, 'timer' => true, 'keys' => true])));
	pfgitops_write_private($script, "<?php\n\$pfgitops_request = '{$stored}';\n{$request['timer']}");
	pfgitops_lock_armed();
	$command = '/usr/local/bin/php -f ' . escapeshellarg($script);
	is_dir(dirname(pfgitops_cron_path())) || mkdir(dirname(pfgitops_cron_path()));
	$path = '/sbin:/bin:/usr/sbin:/usr/bin:/usr/local/sbin:/usr/local/bin'; // packages run their daemons by name
	pfgitops_write_private(pfgitops_cron_path(), "PATH={$path}\n* * * * * root {$command} >/dev/null 2>&1\n");
	pfgitops_start_countdown($request, $run);
	mwexec_bg("{$command} wait");
}

// Called again when the transaction ends, so that slow restarts use up none of the pusher's time.
function pfgitops_start_countdown($request, $run) {
	$now = microtime(true);
	pfgitops_write_private(pfgitops_armed_path('json'), pfgitops_json([
		'id' => $request['id'],
		'description' => $request['description'],
		'since' => $now,
		'deadline' => $now + $request['confirm_within'],
		'attempts' => 0,
		'run' => $run,
		'keys' => $request['keys'],
	]));
}

function pfgitops_disarm() {
	foreach ([pfgitops_armed_path('json'), pfgitops_cron_path(), pfgitops_armed_path('php')] as $path) {
		pfgitops_remove($path);
	}
}

// A clock that has gone back, as it may at a reboot, must not put the undo off.
function pfgitops_is_due($record) {
	$now = microtime(true);
	return $record['attempts'] || $now >= $record['deadline'] || $now < $record['since'] - 60;
}

// Locks the armed undo and gives its record, if it is this request's. Files with no record are cleared away.
function pfgitops_claim($request) {
	pfgitops_lock_armed();
	$record = pfgitops_read_json(pfgitops_armed_path('json'));
	if (!$record) {
		pfgitops_disarm();
	}
	return ($record['id'] ?? null) === $request['id'] ? $record : [];
}

// The pusher's confirmation. Like the next call, it can be repeated, and gives the outcome if there is one already.
function pfgitops_confirm($request) {
	$record = pfgitops_claim($request);
	if (!$record) {
		return pfgitops_read_note("run.{$request['id']}") ?: ['outcome' => 'unknown'];
	}
	if (pfgitops_is_due($record)) {
		return ['outcome' => 'overdue'];
	}
	pfgitops_write_note("run.{$request['id']}", $record['run']); // a reboot may have taken it
	pfgitops_disarm();
	return $record['run'];
}

// The pusher's call to undo a transaction now, armed or not.
function pfgitops_undo($request) {
	return pfgitops_undo_claimed($request, pfgitops_claim($request));
}

function pfgitops_undo_claimed($request, $record) {
	$run = pfgitops_read_note("run.{$request['id']}") + ($record['run'] ?? []) + ['outcome' => 'unknown', 'owed_before' => []];
	if (in_array($run['outcome'], ['applied', 'unknown'], true)) {
		$run = ['outcome' => 'unknown', 'stage' => 'confirm', 'services' => array_fill_keys(array_keys($request['restarts']), '')] + $run;
		if ($record) {
			$record['attempts']++;
			pfgitops_write_private(pfgitops_armed_path('json'), pfgitops_json($record));
		}
		if (($record['attempts'] ?? 0) > 3) {
			$run = ['outcome' => 'broken', 'rollback' => 'PHP died in each of 3 attempts'] + $run;
		} else {
			$request['keys'] = $record['keys'] ?? pfgitops_read_note("run.{$request['id']}.keys");
			pfgitops_roll_back($request, $run);
			$run['outcome'] = $run['outcome'] === 'broken' ? 'broken' : 'rolled-back'; // perhaps by an earlier attempt
		}
		pfgitops_write_note("run.{$request['id']}", $run);
	}
	if ($record) {
		pfgitops_disarm();
	}
	return $run;
}

// Whether the stored script has work to do. The timer waits for that; cron looks once, and comes again in a minute.
function pfgitops_await_deadline($path, $id, $is_timer) {
	while (true) {
		$record = pfgitops_read_json($path);
		if (($record['id'] ?? null) !== $id) {
			return !$is_timer;
		}
		if (pfgitops_is_due($record) || !$is_timer) {
			return pfgitops_is_due($record);
		}
		usleep(200000);
	}
}

// The stored script's undo. False if a transaction that was still running has moved the deadline.
function pfgitops_expire($request) {
	global $g;
	// The boot works from the config that it loaded, and would start the services with the new entries again.
	$packages_began = @filemtime("{$g['tmp_path']}/.rc.start_packages.running");
	if (is_file("{$g['varrun_path']}/booting") || $packages_began > time() - 90) {
		return true;
	}
	// Other calls are kept out if they can be. A daemon that inherited their lock may hold it for ever.
	$turn = pfgitops_open_locked("{$g['tmp_path']}/xmlrpc.lock", 'c', min(30, $request['confirm_within']));
	$record = pfgitops_claim($request);
	if ($record && !pfgitops_is_due($record)) {
		$GLOBALS['pfgitops_armed_lock'] = null;
		return false;
	}
	if ($record) {
		$is_undone = pfgitops_undo_claimed($request, $record)['outcome'] !== 'broken';
		$result = $is_undone ? 'the previous entries were put back' : 'undoing it failed. Run pfgitops status and plan';
		file_notice('pfgitops', "{$request['description']} was not confirmed; {$result}.", 'pfgitops');
	}
	unlock($turn);
	return true;
}
