<?php
/* Interfaces, virtual IPs and CARP. */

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

function get_interface_ipv6($interface)
{
	return config_get_path("interfaces/$interface/ipaddrv6");
}

/* A virtual IP's id stands for its interface, but only while the loaded config has it. */
function get_real_interface($name)
{
	foreach (config_get_path('virtualip/vip', []) as $vip) {
		if ($name === '_vip' . ($vip['uniqid'] ?? '')) {
			return get_real_interface($vip['interface'] ?? '');
		}
	}
	return $name === 'lo0' || config_get_path("interfaces/$name") !== null ? $name : null;
}

function pfSense_get_ifaddrs($device)
{
	return lab_call('addresses', $device);
}

function interface_ipalias_configure(&$vip)
{
	if ($device = get_real_interface("_vip{$vip['uniqid']}")) {
		lab_call('ifconfig', $device, $vip['subnet'], $vip['subnet_bits']);
	}
}

function interface_carp_configure(&$vip)
{
	lab_call('ifconfig', get_real_interface($vip['interface']), $vip['subnet'], $vip['subnet_bits']);
}

function interface_vip_bring_down($vip)
{
	lab_call('ifconfig', get_real_interface($vip['interface']), $vip['subnet'], null);
}

function get_carp_status()
{
	return lab_call('carp') !== 'DISABLED';
}

function enable_carp()
{
	lab_call('enable_carp');
}
