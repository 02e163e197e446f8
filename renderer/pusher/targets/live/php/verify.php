<?php
// Comparing what a daemon serves with what is saved. Facts map a subject, such as "server web/s1", to a text.
// An expected fact whose text is null must be absent.

// What a read says of a running service. One that cannot be asked does not fail the read.
// It is also asked for what earlier applies have verified, which a revert may since have taken out of config.xml.
function pfgitops_observation($name, $service) {
	$remarks = [];
	$verified = pfgitops_read_note("verified.{$name}");
	try {
		$observed = isset($service['observe']) ? $service['observe']([], $remarks) : null;
		if ($observed !== null && ($unseen = array_diff_key(array_fill_keys($verified, null), $observed))) {
			$observed += array_intersect_key($service['observe']($unseen, $remarks) ?? [], $unseen);
		}
	} catch (Throwable $error) {
		return ['unobserved' => $error->getMessage()];
	}
	return $observed === null ? [] : ['observed' => (object) $observed, 'remarks' => (object) $remarks, 'verified' => $verified];
}

// Notes the subjects that a service was seen to serve, and forgets those that were seen to be gone.
function pfgitops_note_verified($name, $facts) {
	$subjects = $facts + array_fill_keys(pfgitops_read_note("verified.{$name}"), '');
	pfgitops_write_note("verified.{$name}", array_keys(array_filter($subjects, 'is_string')));
}

// The facts that a transaction expects of a service after its restart.
function pfgitops_facts($request, $name) {
	return $request['facts'][$name] ?? [];
}

// The facts that it expects after a rollback. They travel as changes to the others, in which false drops a fact.
function pfgitops_previous_facts($request, $name) {
	$facts = array_replace(pfgitops_facts($request, $name), $request['undo_facts'][$name] ?? []);
	return array_filter($facts, function ($text) {
		return $text !== false;
	});
}

// Waits until the daemon runs and shows the expected facts, mending what it can; throws when its time is up.
// Some daemons start, or load their files, in the background. Gives false if it has become a CARP backup meanwhile.
function pfgitops_verify($service, $expected) {
	$deadline = microtime(true) + ($service['start_timeout'] ?? 3);
	for ($round = 0; !pfgitops_is_standby($service); $round++) {
		try {
			pfgitops_expect_served($service, $expected);
			return true;
		} catch (RuntimeException $error) {
			if ($round && microtime(true) > $deadline) {
				throw $error;
			}
		}
		usleep(100000);
	}
	return false;
}

function pfgitops_verify_stopped($service) {
	for ($deadline = microtime(true) + ($service['start_timeout'] ?? 3); $service['running'](); usleep(100000)) {
		if (microtime(true) > $deadline) {
			throw new RuntimeException('it still runs, though it is switched off');
		}
	}
}

function pfgitops_expect_served($service, $expected) {
	if (!$service['running']()) {
		throw new RuntimeException('it is not running after its restart');
	}
	$differences = pfgitops_differences($service, $expected);
	if ($differences && isset($service['mend'])) {
		$service['mend'](array_intersect_key($expected, $differences));
		$differences = pfgitops_differences($service, $expected);
	}
	if ($differences) {
		$more = count($differences) > 10 ? ['and ' . (count($differences) - 10) . ' more'] : [];
		$lines = array_merge(['it runs, but does not serve what was saved:'], array_slice($differences, 0, 10), $more);
		throw new RuntimeException(implode("\n", $lines));
	}
}

// A sentence for each subject that is not as expected.
function pfgitops_differences($service, $expected) {
	$remarks = $differences = [];
	$observed = $expected && isset($service['observe']) ? $service['observe']($expected, $remarks) : null;
	if ($observed === null) {
		return [];
	}
	foreach ($expected as $subject => $text) {
		$found = $observed[$subject] ?? null;
		if (!pfgitops_agrees($text, $found)) {
			$differences[$subject] = "{$subject} is " . ($found ?? 'absent') . ', but should be ' . ($text ?? 'absent');
		}
	}
	return $differences;
}

// Whether two texts say the same. A last word * stands for any further words. facts.py has the same rule.
function pfgitops_agrees($expected, $observed) {
	if ($expected === $observed || $expected === null || $observed === null) {
		return $expected === $observed;
	}
	foreach ([[$expected, $observed], [$observed, $expected]] as list($pattern, $text)) {
		if (substr(" {$pattern}", -2) === ' *' && strncmp("{$text} ", $pattern, strlen($pattern) - 1) === 0) {
			return true;
		}
	}
	return false;
}
