<?php
/* Unbound's check and its host entries. Settings come from the argument, but hosts from the global $config. */

function test_unbound_config($settings, &$output)
{
	if (!LAB_MASTER) {
		config_init_path('openvpn/openvpn-csc'); /* The next write saves this side effect. */
	}
	[$status, $lines] = lab_check('unbound', $settings);
	$output = array_merge((array) $output, $lines);
	return $status;
}

function unbound_add_host_entries()
{
	if (!lab_point('update', 'unbound')) {
		lab_call('write_host_entries', $GLOBALS['config']);
	}
}
