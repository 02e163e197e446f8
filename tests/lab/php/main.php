<?php
/* One request: what xmlrpc.php does, or what a GUI page does when the test itself runs code. */

require __DIR__ . '/channel.php';
require __DIR__ . '/outside.php';
require __DIR__ . '/reply.php';

$lab_request = lab_call('request');
define('LAB_MASTER', $lab_request['flavour'] === 'master');
$g = $lab_request['g'];
$_SERVER['REMOTE_ADDR'] = '127.0.0.1';
register_shutdown_function('lab_show_fatal_error');

foreach (['config', 'services', 'filter', 'interfaces'] as $lab_include) {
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
$lab_lock = lock('xmlrpc', LOCK_EX);
if ($lab_request['fault']) {
	echo lab_fault(...$lab_request['fault']);
	exit;
}
try {
	echo lab_response((new LabServer())->dispatch($lab_request['method'], $lab_request['params']));
} catch (Exception $lab_exception) {
	echo lab_fault(1, 'Unhandled exception' . (LAB_MASTER ? '' : ": $lab_exception"));
}
