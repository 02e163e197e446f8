<?php
/* The packet filter. */

class PFConfig
{
	public $tabs = [];

	/* Replaces the rules of each interface that has some. Any other keeps those of the last reload. */
	public function with_leftovers($rules)
	{
		$tabs = [];
		foreach ($rules as $rule) {
			$tabs[$rule['interface'] ?? ''][] = $rule;
		}
		$leftovers = array_values(array_diff_key($this->tabs, $tabs));
		$this->tabs = $tabs + $this->tabs;
		return array_merge($rules, ...$leftovers);
	}
}

$GLOBALS['PFConfig'] = LAB_MASTER ? new PFConfig() : null;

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
	/* Master keeps the rules and forwards of a request's first reload. */
	foreach (LAB_MASTER ? ['filter' => 'filter_rules_map', 'nat' => 'rdr_rules_map'] : [] as $section => $map) {
		$GLOBALS[$map] = ($GLOBALS[$map] ?? []) ?: config_get_path("$section/rule", []);
		$config[$section] = ['rule' => $GLOBALS[$map]];
	}
	if (LAB_MASTER) {
		$config['filter']['rule'] = $GLOBALS['PFConfig']->with_leftovers($config['filter']['rule']);
	}
	/* Tables are written from the configuration, but a rule can name only an alias that has been indexed. */
	lab_restart('filter', $config, array_column($GLOBALS['aliastable']['alias'] ?? [], 'name'));
	if (!lab_call('has_rules')) {
		return null;
	}
	array_map('clear_subsystem_dirty', ['aliases', 'filter', 'natconf', 'shaper']);
	return 0;
}
