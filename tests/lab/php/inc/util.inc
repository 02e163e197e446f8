<?php
/* Locks, dirty flags, processes and files. */

function g_get($key, $default = null)
{
	return $GLOBALS['g'][$key] ?? $default;
}

/* Each call opens a new descriptor, so taking a lock twice hangs, as on pfSense. */
function lock($name, $mode = LOCK_SH)
{
	$handle = fopen(g_get('tmp_path') . "/$name.lock", 'c');
	flock($handle, $mode);
	return $handle;
}

function unlock($handle = null)
{
	if (is_resource($handle)) {
		flock($handle, LOCK_UN);
		fclose($handle);
	}
}

function mwexec_bg($command)
{
	lab_point('detach') || lab_call('detach', $command);
}

function file_notice($id, $notice, $category = 'General')
{
	lab_call('log', "New alert found: $notice");
}

function is_subsystem_dirty($name = '')
{
	clearstatcache();
	return file_exists(g_get('varrun_path') . "/$name.dirty");
}

function mark_subsystem_dirty($name = '')
{
	touch(g_get('varrun_path') . "/$name.dirty");
}

function clear_subsystem_dirty($name = '')
{
	unlink_if_exists(g_get('varrun_path') . "/$name.dirty");
}

function isvalidpid($file)
{
	return lab_call('has_pid', (int) @file_get_contents($file));
}

function sigkillbypid($file, $signal)
{
	$daemon = basename($file, '.pid');
	lab_point('update', $daemon) || lab_call('signal', $daemon, $signal);
}

function is_process_running($name)
{
	return lab_call('has_process', $name);
}

function log_error($message)
{
	lab_call('log', $message);
}

function unlink_if_exists($file)
{
	return @unlink($file);
}

function safe_write_file($file, $content)
{
	$temporary = "$file." . getmypid();
	return @file_put_contents($temporary, $content) !== false && rename($temporary, $file);
}

function is_ipaddrv4($address)
{
	return is_string($address) && ip2long($address) !== false;
}
