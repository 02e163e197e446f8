<?php
/* Unbound's check. Settings come from the argument, but hosts from the global $config. */

function test_unbound_config($settings, &$output)
{
	if (!LAB_MASTER) {
		config_init_path('openvpn/openvpn-csc'); /* The next write saves this side effect. */
	}
	[$status, $lines] = lab_check('unbound', $settings);
	$output = array_merge((array) $output, $lines);
	return $status;
}
