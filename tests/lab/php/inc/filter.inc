<?php
/* The packet filter. */

function filter_configure()
{
	lab_call('queue_filter', (bool) lab_point('before-restart', 'filter'));
}

function filter_configure_sync($delete_states_if_needed = true)
{
	if (!LAB_MASTER) {
		config_init_path('cron/item'); /* The next write saves this side effect. */
	}
	lab_restart('filter');
	if (!lab_call('has_rules')) {
		return null;
	}
	array_map('clear_subsystem_dirty', ['aliases', 'filter', 'natconf', 'shaper']);
	return 0;
}
