<?php
/* The accessors that wrap the global $config. */

function lab_steps($path)
{
	return array_filter(explode('/', $path), 'strlen');
}

function config_get_path($path, $default = null)
{
	$node = $GLOBALS['config'];
	foreach (lab_steps($path) as $step) {
		if (!is_array($node) || !array_key_exists($step, $node)) {
			return $default;
		}
		$node = $node[$step];
	}
	return $node === '' && $default !== null ? $default : $node;
}

function config_set_path($path, $value, $default = null)
{
	$node = &$GLOBALS['config'];
	foreach (lab_steps($path) as $step) {
		if (!is_array($node) && !empty($node)) {
			return $default;
		}
		$node = $node ?: [];
		$node = &$node[$step];
	}
	if (LAB_MASTER && substr($path, -1) === '/') {
		$node = $node ?: [];
		return $node[] = $value;
	}
	return $node = $value;
}

function config_del_path($path, $default = null)
{
	$steps = lab_steps($path);
	$last = array_pop($steps);
	$parent = config_get_path(implode('/', $steps));
	if (!is_array($parent) || !array_key_exists($last, $parent)) {
		return $default;
	}
	config_set_path(implode('/', $steps), array_diff_key($parent, [$last => true]));
	return $parent[$last];
}

function config_init_path($path)
{
	if (!is_array(config_get_path($path))) {
		config_set_path($path, []);
	}
}

function config_path_enabled($path, $key = 'enable')
{
	return config_get_path("$path/$key") !== null;
}
