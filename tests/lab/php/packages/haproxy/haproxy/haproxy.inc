<?php
/* The HAProxy package. Everything is generated from the in-memory configuration. */

function lab_haproxy_html($lines)
{
	return implode('', array_map(function ($line) {
		return '<br/>' . htmlspecialchars($line);
	}, $lines));
}

function haproxy_check_and_run(&$messages, $reload, $force = false)
{
	global $haproxy_run_message;
	[$status, $lines] = lab_check('haproxy');
	$messages = '';
	if ($status > 1) {
		$messages = "<h2><strong>FATAL ERROR CODE: $status while starting haproxy</strong></h2>";
	} elseif ($status === 1) {
		$messages = 'Errors found while starting haproxy';
	}
	if (count($lines) > 1) {
		$messages .= lab_haproxy_html($lines);
	}
	$valid = strstr((string) end($lines), 'Configuration file is valid');
	if (!$valid || !$reload) {
		return $valid;
	}
	$started = haproxy_check_run(1) === 0;
	$messages = $haproxy_run_message;
	return $started;
}

function haproxy_check_run($reload)
{
	global $haproxy_run_message;
	$lock = lock('haproxy', LOCK_EX);
	[$status, $lines] = lab_restart('haproxy');
	unlock($lock);
	if ($lines) {
		$haproxy_run_message .= lab_haproxy_html($lines);
	}
	return $status;
}

function haproxy_configure()
{
	return haproxy_check_run(1);
}

function haproxy_is_running()
{
	return is_process_running('haproxy');
}
