<?php
// Checking and restarting a service. Each service's own script defines pfgitops_service_<name>(), which returns:
//   running        a function that tells whether the daemon runs
//   restart        a function that restarts it, and throws if that fails; it gets the plan's details.
//                  On a CARP backup it must write the daemon's files and start nothing
//   update         optionally, a function that brings the running daemon and its files into line with $config, and
//                  throws if it cannot. It stands in for the restart where the plan says so
//   enabled        optionally, a function that tells whether $config has it switched on; if not, a restart must stop it
//   check          optionally, a function that throws if the daemon would refuse $config
//   observe        optionally, a function ($expected, &$remarks) that gives the running daemon's facts (see verify.php),
//                  or null if it cannot tell. It changes nothing, cannot count on `include`, and throws a
//                  RuntimeException if the daemon does not answer. $expected is empty in a read. A remark, by subject,
//                  is what is worth knowing but is no difference, such as "fails its health check"
//   mend           optionally, a function that gets the expected facts that differ, and corrects the running daemon
//   settle         optionally, a function that runs after every restart, whether or not its facts then agreed
//   finish         optionally, a function ($details, $expected) that runs once all services have restarted, to remove
//                  what they may have used until then. Facts that must be absent are verified only after it
//   include        optionally, the file of pfSense or of a package that those need
//   dirty          optionally, the flags that mean saved, unapplied edits
//   carp           optionally, a function that gives the CARP address that the service follows, or null
//   start_timeout  optionally, the seconds that it may take to start and to show its facts

function pfgitops_services($request) {
	$services = [];
	foreach ($request['services'] as $name) {
		$services[$name] = call_user_func("pfgitops_service_{$name}");
	}
	return $services;
}

function pfgitops_call($service, $step, $details = []) {
	global $config;
	// Services take an alias's members from a table that pfSense fills on a load, and not on a save.
	if (function_exists('alias_make_table')) {
		alias_make_table($config); // only old versions read the argument
	}
	if (isset($service['include'])) {
		pfgitops_include($service['include']);
	}
	if (isset($service[$step])) {
		$service[$step]($details);
	}
}

// In a function of its own, since these files assign to variables of any name.
function pfgitops_include($pfgitops_file) {
	global $config, $g;
	require_once($pfgitops_file);
}

// Makes a service serve $config: in place if the plan says so and that works, and otherwise by a restart.
// A note marks an update that has not ended, since only a restart is sure to clear up after one.
function pfgitops_activate($request, $name, $service, $expected, &$run) {
	$note = "updating.{$name}";
	if (in_array($name, $request['updates'], true)) {
		try {
			if (pfgitops_read_note($note) || pfgitops_is_pending($service) || !$service['running']()) {
				throw new RuntimeException('it has stopped, or has other changes waiting');
			}
			pfgitops_write_note($note, [$request['id']]);
			pfgitops_call($service, 'update');
			pfgitops_verify($service, $expected);
			$result = 'updated';
		} catch (Throwable $error) {
			$run['fallbacks'][$name] = $error->getMessage();
		}
	}
	$result = $result ?? pfgitops_restart($service, $request['restarts'][$name], $expected);
	pfgitops_write_note($note, []);
	return $result;
}

// Restarts a service from $config, and throws unless it then shows the expected facts.
function pfgitops_restart($service, $details, $expected = []) {
	pfgitops_call($service, 'restart', $details);
	$is_off = isset($service['enabled']) && !$service['enabled']();
	$expected = isset($service['finish']) ? array_filter($expected, 'is_string') : $expected;
	try {
		$is_serving = $is_off ? pfgitops_verify_stopped($service) : pfgitops_verify($service, $expected);
	} finally {
		pfgitops_call($service, 'settle');
	}
	foreach ($service['dirty'] ?? [] as $flag) {
		clear_subsystem_dirty($flag);
	}
	return $is_off ? 'stopped' : ($is_serving ? 'restarted' : 'standby');
}

// The second half of a restart, for a service that has one.
function pfgitops_finish($service, $details, $expected) {
	$service['finish']($details, $expected);
	pfgitops_verify($service, $expected);
}

// Those of the named services whose restart has a second half.
function pfgitops_finishing($services, $names) {
	return array_filter($names, function ($name) use ($services) {
		return isset($services[$name]['finish']);
	});
}

function pfgitops_is_pending($service) {
	return (bool) array_filter($service['dirty'] ?? [], 'is_subsystem_dirty');
}

// Whether the service follows a CARP address that this firewall does not hold now.
function pfgitops_is_standby($service) {
	$vip = isset($service['carp']) ? $service['carp']() : null;
	return $vip !== null && get_carp_interface_status($vip) !== 'MASTER';
}

function pfgitops_has_pid($daemon) {
	global $g;
	return isvalidpid("{$g['varrun_path']}/{$daemon}.pid");
}

// The list at a path of $config, whether it is absent, '' or filled.
function pfgitops_rows($node, ...$path) {
	foreach ($path as $key) {
		$node = is_array($node) ? ($node[$key] ?? null) : null;
	}
	return is_array($node) ? array_filter($node, 'is_array') : [];
}

// The lines that a program prints, one at a time. Throws at the end if it failed, unless $may_fail.
function pfgitops_output($words, $may_fail = false, $input_file = null) {
	$input = $input_file ? ' < ' . escapeshellarg($input_file) : '';
	$pipe = popen(implode(' ', array_map('escapeshellarg', $words)) . "{$input} 2>&1", 'r');
	for ($last = ''; $pipe && ($line = fgets($pipe)) !== false; $last = trim($line)) {
		yield trim($line);
	}
	if ((!$pipe || pclose($pipe)) && !$may_fail) {
		throw new RuntimeException(basename($words[0]) . ' failed: ' . pfgitops_without_password($last));
	}
}

function pfgitops_without_password($line) {
	return preg_replace('/\b(password|key|key-string|secret|authentication-key|md5)\s.*/', '$1 (secret)', $line);
}

// An IP address in its usual spelling. Any other text stays as it is.
function pfgitops_spelt($address) {
	$packed = @inet_pton($address);
	return $packed === false ? $address : inet_ntop($packed);
}

// Whether an entry's description says that pfgitops manages it, for this owner or another.
function pfgitops_is_marked($entry) {
	return strpos($entry['descr'] ?? '', '(managed by pfgitops') !== false;
}
