<?php
// The end of the script that an armed transaction stores. pfSense's files are loaded only when they are needed, and
// at the top level, since they set global variables.

$pfgitops_request = json_decode(base64_decode($pfgitops_request), true);
while (pfgitops_await_deadline(__DIR__ . '/pfgitops-undo.json', $pfgitops_request['id'], isset($argv[1]))) {
	foreach (['config', 'functions', 'filter', 'shaper', 'ipsec', 'vpn'] as $pfgitops_file) {
		require_once("{$pfgitops_file}.inc");
	}
	set_time_limit(0);
	if (pfgitops_expire($pfgitops_request)) {
		break;
	}
}
