<?php
/* Reading and writing config.xml. */

require_once __DIR__ . '/../paths.php';

function lab_config_file()
{
	return g_get('conf_path') . '/config.xml';
}

function lab_cache_file()
{
	return g_get('tmp_path') . '/config.cache';
}

function lab_parse_and_cache()
{
	$parsed = parse_xml_config(lab_config_file(), g_get('xml_rootobj'));
	if (is_array($parsed)) {
		safe_write_file(lab_cache_file(), serialize($parsed));
	}
	return $parsed;
}

function lab_load_config($use_cache)
{
	$lock = LAB_MASTER ? null : lock('config');
	clearstatcache();
	$cached = $use_cache && is_file(lab_cache_file())
		&& !(LAB_MASTER && filemtime(lab_cache_file()) < filemtime(lab_config_file()));
	$loaded = $cached ? unserialize(file_get_contents(lab_cache_file())) : lab_parse_and_cache();
	unlock($lock);
	return is_array($loaded) ? $loaded : lab_recover_config();
}

/* Sets a broken config.xml aside and puts the newest good history file in its place. */
function lab_recover_config()
{
	rename(lab_config_file(), lab_config_file() . '.bad');
	foreach (lab_history() as $file) {
		safe_write_file(lab_config_file(), file_get_contents($file));
		$parsed = lab_parse_and_cache();
		if (is_array($parsed)) {
			return $parsed;
		}
	}
	throw new Error('config.xml does not parse, and there is no backup to restore');
}

/* Services take aliases from this table, which is filled when a request starts. No save or reload refreshes it. */
function alias_make_table()
{
	$GLOBALS['aliastable'] = $GLOBALS['config']['aliases'] ?? '';
}

/* History files, newest first. */
function lab_history()
{
	$files = glob(g_get('cf_conf_path') . '/backup/config-*.xml');
	rsort($files, SORT_NATURAL);
	return $files;
}

if (LAB_MASTER) {
	function config_read_file($use_backup = false, $use_cache = true)
	{
		if (lab_point('reload')) {
			return false;
		}
		$GLOBALS['config'] = lab_load_config($use_cache);
		return true;
	}
} else {
	function parse_config($parse = false)
	{
		if (lab_point('reload')) {
			throw new Exception('XML error: config.xml could not be read');
		}
		return lab_load_config(!$parse);
	}
}

function backup_config()
{
	$name = '/backup/config-' . config_get_path('revision/time', 0) . '.xml';
	return safe_write_file(g_get('cf_conf_path') . $name, file_get_contents(lab_config_file()));
}

function write_config($desc = 'Unknown', $backup = true, $write_config_only = false)
{
	global $config;
	$fault = lab_point('before-write');
	if ($fault === 'refuse') {
		return false;
	}
	if ($backup) {
		backup_config();
	}
	$user = "(system)@{$_SERVER['REMOTE_ADDR']}";
	$config['revision'] = ['time' => time(), 'description' => "$user: $desc", 'username' => $user];
	$lock = lock('config', LOCK_EX);
	if ($fault || !safe_write_file(lab_config_file(), lab_dump($config, g_get('xml_rootobj')))) {
		return -1;
	}
	lab_call('wrote');
	array_map('unlink', array_slice(lab_history(), (int) config_get_path('system/backupcount', 30)));
	$config = lab_parse_and_cache();
	unlock($lock);
	if (lab_point('after-write')) {
		safe_write_file(lab_config_file(), '<pfsense>');
		$config = -1;
	}
	if (!is_array($config)) {
		$config = lab_recover_config();
		if (!LAB_MASTER) {
			throw new TypeError('array_path_enabled(): Argument #1 ($arr) must be of type array, int given');
		}
	}
	return $config;
}
