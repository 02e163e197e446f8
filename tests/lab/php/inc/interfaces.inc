<?php
/* CARP. */

function get_carp_interface_status($name)
{
	foreach (config_get_path('virtualip/vip', []) as $vip) {
		if ($name === '_vip' . ($vip['uniqid'] ?? '') && ($vip['mode'] ?? '') === 'carp') {
			return lab_call('carp');
		}
	}
	return '';
}

function get_interface_ip($interface)
{
	return config_get_path("interfaces/$interface/ipaddr");
}
