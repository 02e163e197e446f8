<?php
// Putting the previous entries back and restarting: after a failure in the transaction, a failed probe or a deadline.

function pfgitops_roll_back($request, &$run) {
	try {
		if (!$request['undo']) {
			throw new RuntimeException('there are no earlier entries to go back to');
		} elseif (isset($run['overwrote'])) {
			throw new RuntimeException('config.xml holds neither the old entries nor the new');
		}
		$kept = [];
		$is_undone = $run['stage'] !== 'compare' && pfgitops_save_undone($request, $run, $kept);
		$run += $kept ? ['kept' => $kept] : [];
		pfgitops_restart_again($request, $run, $kept);
		$run['outcome'] = $kept ? 'broken' : ($is_undone ? 'rolled-back' : 'unchanged');
	} catch (Throwable $error) {
		$run['outcome'] = 'broken';
		$run['rollback'] = $error->getMessage();
	}
}

// Saves the previous entries, and tells whether any had to be. If someone saves at the same moment, it starts over.
function pfgitops_save_undone($request, &$run, &$kept) {
	global $config;
	for ($attempt = 1; ; $attempt++) {
		$file = pfgitops_file_hash();
		pfgitops_reload();
		$kept = $saving = [];
		$digest = pfgitops_digest($config, $request);
		$config = pfgitops_undone($config, pfgitops_undo_with_keys($request), $kept);
		if (pfgitops_digest($config, $request) === $digest) {
			return $attempt > 1;
		}
		pfgitops_write_note("run.{$request['id']}", ['stage' => 'rollback'] + $run);
		// A service that has restarted with the new entries needs another restart, unless they stay.
		$owed = pfgitops_read_note('owed');
		pfgitops_write_note('owed', $request['restarts'] + $owed);
		try {
			pfgitops_save("{$request['description']} (rolled back)", $file, pfgitops_rehearse($request), $request, $saving);
			return true;
		} catch (Throwable $error) {
			$run += array_intersect_key($saving, ['overwrote' => true]);
			if (pfgitops_file_hash() === $file) {
				pfgitops_write_note('owed', $owed);
				throw $error;
			} elseif ($attempt === 3 || isset($run['overwrote'])) {
				throw $error;
			}
		}
	}
}

// Each service gets its previous entries, even if another fails. One that was down before, and still is, is as it was.
function pfgitops_restart_again($request, $run, $kept) {
	$services = pfgitops_services($request);
	$failures = [];
	pfgitops_write_note('owed', array_intersect_key($request['restarts'], $run['services']) + $run['owed_before']);
	$restarted = array_keys($run['services']);
	foreach (['activate' => $restarted, 'finish' => pfgitops_finishing($services, $restarted)] as $step => $names) {
		foreach ($names as $name) {
			try {
				$facts = $kept ? [] : pfgitops_previous_facts($request, $name); // someone's edit is not to be mended away
				if ($step === 'activate') {
					pfgitops_activate($request, $name, $services[$name], $facts, $run);
				} else {
					pfgitops_finish($services[$name], $request['restarts'][$name], $facts);
				}
			} catch (Throwable $error) {
				if ($run['was_running'][$name] ?? true) {
					$failures += [$name => "{$name}: {$error->getMessage()}"];
				}
			}
		}
	}
	pfgitops_write_note('owed', array_intersect_key($request['restarts'], $failures) + $run['owed_before']);
	if ($failures) {
		throw new RuntimeException(implode("\n", $failures));
	}
}
