<?php
/* The two DNS services. Their 0 does not say that the daemon started. */

function services_dhcpd_configure($family = 'all')
{
	lab_call('count', 'dhcpd');
	return 0;
}

function services_unbound_configure($restart_dhcp = true)
{
	require_once 'unbound.inc';
	lab_restart('unbound');
	return $restart_dhcp ? services_dhcpd_configure() : 0;
}

function services_dnsmasq_configure($restart_dhcp = true)
{
	lab_restart('dnsmasq');
	return $restart_dhcp ? services_dhcpd_configure() : 0;
}

function system_resolvconf_generate($dynupdate = false)
{
	return 0;
}

function system_dhcpleases_configure()
{
}

function system_hosts_entries($settings)
{
	return lab_call('host_entries', $GLOBALS['config'], $settings);
}
