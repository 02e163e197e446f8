<?php
/* One process: what xmlrpc.php does, what a GUI page does when the test itself runs code, or a script from a file. */

require __DIR__ . '/channel.php';
require __DIR__ . '/outside.php';
require __DIR__ . '/reply.php';

$lab_request = lab_call('request');
define('LAB_MASTER', $lab_request['flavour'] === 'master');
$g = $lab_request['g'];
$_SERVER['REMOTE_ADDR'] = '127.0.0.1';
register_shutdown_function('lab_show_fatal_error');

if (isset($lab_request['argv'])) {
	$argv = $lab_request['argv'];
	is_file($argv[0]) && require $argv[0];
	exit;
}

foreach (['config', 'functions', 'filter', 'shaper'] as $lab_include) {
	require_once "$lab_include.inc";
}

class LabServer
{
	public function evaluate($code)
	{
		eval($code);
		return $toreturn ?? null;
	}

	public function dispatch($method, $params)
	{
		global $config, $g;
		switch ($method) {
			case 'pfsense.exec_php':
				return $this->evaluate($params[0]) ?: true;
			case 'pfsense.backup_config_section':
				return array_intersect_key($config, array_flip($params[0]));
			default:
				return [
					'firmware' => ['version' => $g['product_version']],
					'platform' => 'pfSense',
					'config_version' => $config['version'] ?? '',
				];
		}
	}
}

if (isset($lab_request['code'])) {
	lab_call('result', (new LabServer())->evaluate($lab_request['code']));
	exit;
}

/* The configuration is already loaded, so it goes stale while this waits. */
lab_call('queued');
/* The Python side opened this descriptor, and keeps it open for as long as a child of this request would. */
$xmlrpclockkey = fopen('php://fd/' . getenv('LAB_LOCK'), 'w');
flock($xmlrpclockkey, LOCK_EX);
try {
	echo $lab_request['fault']
		? lab_fault(...$lab_request['fault'])
		: lab_response((new LabServer())->dispatch($lab_request['method'], $lab_request['params']));
} catch (Exception $lab_exception) {
	echo lab_fault(1, 'Unhandled exception' . (LAB_MASTER ? '' : ": $lab_exception"));
}
unlock($xmlrpclockkey);
