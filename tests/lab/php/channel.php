<?php
/* The line to the Python side, which owns the daemons, the counters and the injected faults. */

function lab_call($operation, ...$arguments)
{
	static $channel = null;
	$channel = $channel ?? fopen('php://fd/' . getenv('LAB_CHANNEL'), 'r+');
	fwrite($channel, json_encode([$operation, $arguments], JSON_INVALID_UTF8_SUBSTITUTE | JSON_THROW_ON_ERROR) . "\n");
	$line = fgets($channel);
	if ($line === false) {
		exit(70);
	}
	return json_decode($line, true);
}

/* Passes a point where a fault can be injected. Returns "fail" or "refuse" if the caller must act that out. */
function lab_point($point, $service = null)
{
	$action = lab_call('point', $point, $service);
	if ($action === 'error') {
		throw new Error("injected error at $point");
	}
	if ($action === 'fatal') {
		eval('function lab_point() {}'); /* Redeclaring is fatal, and no handler can catch it. */
	}
	return $action;
}

function lab_config_for_services()
{
	return ['aliases' => $GLOBALS['aliastable']] + $GLOBALS['config'];
}

function lab_check($service, ...$arguments)
{
	return lab_call('check', $service, lab_config_for_services(), (bool) lab_point('check', $service), ...$arguments);
}

function lab_restart($service, $config = null, ...$arguments)
{
	$fail = (bool) lab_point('before-restart', $service);
	$result = lab_call('restart', $service, $config ?? lab_config_for_services(), $fail, ...$arguments);
	if (lab_point('after-restart', $service)) {
		lab_call('crash', $service);
	}
	return $result;
}
