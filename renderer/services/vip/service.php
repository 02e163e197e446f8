<?php
// Virtual IPs. Saving one does nothing to its interface, and pfSense's functions report no failure.
// The details are "written ADDRESS" and "removed ADDRESS". $config decides the direction, so they serve an undo too.

function pfgitops_service_vip() {
	return [
		'dirty' => array_merge(['vip'], pfgitops_service_filter()['dirty']),
		'running' => function () {
			return true;
		},
		'check' => 'pfgitops_check_vips',
		'restart' => 'pfgitops_raise_vips',
		'finish' => 'pfgitops_drop_vips',
		'observe' => 'pfgitops_observe_vips',
		'mend' => 'pfgitops_mend_vips',
	];
}

// The IP aliases and CARP addresses of a config, by address. An alias may stand on a CARP address, so those come first.
function pfgitops_vips($tree) {
	$vips = [];
	foreach (['carp', 'ipalias'] as $mode) {
		foreach (pfgitops_rows($tree, 'virtualip', 'vip') as $vip) {
			$vips += ($vip['mode'] ?? '') === $mode ? [pfgitops_spelt($vip['subnet'] ?? '') => $vip] : [];
		}
	}
	return $vips;
}

// The interfaces' own addresses. Only the firewall knows those that come from DHCP or PPP.
// pfSense takes any address that $config does not list as a virtual IP for a candidate.
function pfgitops_own_addresses() {
	global $config;
	$own = [];
	foreach (array_keys(pfgitops_rows($config, 'interfaces')) as $name) {
		foreach (array_filter([get_interface_ip($name), get_interface_ipv6($name)]) as $address) {
			$own[pfgitops_spelt($address)] = $name;
		}
	}
	return $own;
}

// Those that config.xml gives them.
function pfgitops_fixed_addresses() {
	global $config;
	$interfaces = pfgitops_rows($config, 'interfaces');
	return array_map('pfgitops_spelt', array_merge(array_column($interfaces, 'ipaddr'), array_column($interfaces, 'ipaddrv6')));
}

// Every address that is up, with its prefix length on each interface that has it.
function pfgitops_live_addresses() {
	global $config;
	$live = [];
	foreach (array_merge(array_keys(pfgitops_rows($config, 'interfaces')), ['lo0']) as $name) {
		$device = get_real_interface($name);
		$found = $device ? pfSense_get_ifaddrs($device) : null;
		foreach (array_merge($found['addrs'] ?? [], $found['addrs6'] ?? []) as $row) {
			$live[pfgitops_spelt(explode('%', $row['addr'])[0])][$name] = $row['subnetbits'];
		}
	}
	return $live;
}

// A hand-made password never reaches the pusher, so no undo could put it back. Hence it must stay as it is.
function pfgitops_check_vips() {
	global $config, $g;
	$new = pfgitops_vips($config);
	$config = parse_xml_config("{$g['conf_path']}/config.xml", $g['xml_rootobj']); // the transaction puts its own back
	$saved = pfgitops_vips($config);
	foreach ($saved as $address => $vip) {
		if (!pfgitops_is_marked($vip) && !empty($vip['password']) && $vip['password'] !== ($new[$address]['password'] ?? '')) {
			throw new RuntimeException("{$address} has another CARP password, set by hand. Adopt it with that one first.");
		}
	}
	foreach (array_intersect_key(pfgitops_own_addresses(), array_diff_key($new, $saved)) as $address => $name) {
		throw new RuntimeException("{$address} is the address of the interface {$name}. Choose another.");
	}
}

// Brings up what is written or has come back. The aliases on a CARP address carry its vhid, so they follow it.
function pfgitops_raise_vips($details) {
	global $config;
	$live = pfgitops_live_addresses();
	$due = $parents = [];
	foreach (pfgitops_vips($config) as $address => $vip) {
		$is_back = in_array("removed {$address}", $details, true) && !isset($live[$address]);
		if ($is_back || in_array("written {$address}", $details, true) || isset($parents[$vip['interface'] ?? ''])) {
			$due[$address] = $vip;
			$parents['_vip' . ($vip['uniqid'] ?? '')] = true;
		}
	}
	pfgitops_cycle_vips($due);
	if (in_array('carp', array_column($due, 'mode'), true)) {
		enable_carp();
	}
}

function pfgitops_cycle_vips($vips) {
	pfgitops_take_down(array_reverse(array_keys($vips)));
	foreach ($vips as $vip) {
		$vip['mode'] === 'carp' ? interface_carp_configure($vip) : interface_ipalias_configure($vip);
	}
}

// Takes addresses off whichever interface has them, since their old entries are no longer in $config.
function pfgitops_take_down($addresses) {
	$live = pfgitops_live_addresses();
	foreach ($addresses as $address) {
		foreach (array_keys($live[$address] ?? []) as $name) {
			interface_vip_bring_down(['mode' => 'ipalias', 'interface' => $name, 'subnet' => $address]);
		}
	}
}

// Takes down what is no longer saved, now that no daemon binds it, and reloads the filter, whose rules name addresses.
function pfgitops_drop_vips($details, $expected) {
	global $config, $g;
	$saved = array_merge(array_keys(pfgitops_vips($config)), pfgitops_fixed_addresses());
	$named = array_unique(preg_replace('/^\w+ /', '', $details));
	pfgitops_take_down(array_diff($named, $saved));
	// Any others are left from before a revert of config.xml, and an interface may have leased one since.
	$leftovers = preg_replace('/^address /', '', array_keys($expected, null, true));
	pfgitops_take_down(array_diff($leftovers, $named, $saved, array_keys(pfgitops_own_addresses())));
	foreach (['ip', 'sn', 'ipv6', 'snv6'] as $cache) {
		$GLOBALS["interface_{$cache}_arr_cache"] = []; // it may hold an address that has just gone
	}
	if (is_file("{$g['tmp_path']}/.firewall_virtual_ip.apply")) {
		mark_subsystem_dirty('vip'); // only the GUI can apply its own saved edits
	}
	if (!isset($config['system']['disablefilter'])) {
		pfgitops_reload_filter();
	}
}

function pfgitops_observe_vips($expected, &$remarks) {
	global $config;
	$vips = pfgitops_vips($config);
	$facts = [];
	foreach (array_diff_key(pfgitops_live_addresses(), array_flip(pfgitops_fixed_addresses())) as $address => $places) {
		$facts["address {$address}"] = implode(' and ', array_map(function ($name, $bits) {
			return "on {$name} as /{$bits}";
		}, array_keys($places), $places));
	}
	// Disabling CARP under Status > CARP takes its addresses down on purpose.
	foreach ($vips as $address => $vip) {
		$is_shared = $vip['mode'] === 'carp' || strpos($vip['interface'] ?? '', '_vip') === 0;
		if ($is_shared && !isset($facts["address {$address}"]) && !get_carp_status()) {
			$facts["address {$address}"] = '*';
			$remarks["address {$address}"] = 'is down while CARP is disabled';
		}
	}
	return $facts;
}

function pfgitops_mend_vips($differing) {
	global $config;
	$addresses = preg_replace('/^address /', '', array_keys(array_filter($differing)));
	pfgitops_cycle_vips(array_intersect_key(pfgitops_vips($config), array_flip($addresses)));
}
