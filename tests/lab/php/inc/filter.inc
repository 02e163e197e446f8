<?php
/* The packet filter. */

function filter_configure()
{
	lab_call('queue_filter', (bool) lab_point('before-restart', 'filter'));
}

function filter_configure_sync($delete_states_if_needed = true)
{
	filter_generate_altq_queues(); /* It is in shaper.inc, which this file does not load. */
	if (!LAB_MASTER) {
		config_init_path('cron/item'); /* The next write saves this side effect. */
	}
	$config = $GLOBALS['config'];
	if (LAB_MASTER) { /* It keeps the rules of a request's first reload. */
		config_set_path('filter/rule', $GLOBALS['filter_rules_map'] = ($GLOBALS['filter_rules_map'] ?? []) ?: config_get_path('filter/rule', []));
	}
	try {
		lab_restart('filter');
	} finally {
		$GLOBALS['config'] = $config;
	}
	if (!lab_call('has_rules')) {
		return null;
	}
	array_map('clear_subsystem_dirty', ['aliases', 'filter', 'natconf', 'shaper']);
	return 0;
}
