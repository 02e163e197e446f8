<?php
// What all calls share. This code runs as root inside pfSense's exec_php, on PHP 7.2 and later.

// Runs one call. The reply is always one non-empty string, since XML-RPC cannot carry every PHP value.
function pfgitops_answer($call, $encoded_request) {
	$level = ob_get_level();
	ob_start(); // any output would corrupt the reply
	try {
		pfgitops_retake_turn();
		$reply = $call(json_decode(base64_decode($encoded_request), true));
	} catch (Throwable $error) {
		$reply = ['error' => $error->getMessage()];
	}
	while (ob_get_level() > $level) {
		ob_end_clean();
	}
	return base64_encode(pfgitops_json($reply));
}

// Calls take turns on pfSense's xmlrpc lock. A daemon that a call starts inherits it, and if the call then dies, keeps
// every later one waiting. So it is swapped for the same lock on a descriptor that no child gets.
function pfgitops_retake_turn() {
	global $g, $xmlrpclockkey;
	if (is_resource($xmlrpclockkey)) {
		unlock($xmlrpclockkey);
		$xmlrpclockkey = pfgitops_open_locked("{$g['tmp_path']}/xmlrpc.lock", 'c');
	}
}

// Opens a file that children do not inherit, and waits for its lock: for ever, or for some seconds at most.
function pfgitops_open_locked($path, $mode, $seconds = null) {
	$handle = @fopen($path, "{$mode}e");
	$end = microtime(true) + (float) $seconds;
	while ($handle && !flock($handle, $seconds === null ? LOCK_EX : LOCK_EX | LOCK_NB) && microtime(true) < $end) {
		usleep(100000);
	}
	return $handle;
}

function pfgitops_json($value) {
	return json_encode($value, JSON_INVALID_UTF8_SUBSTITUTE | JSON_UNESCAPED_SLASHES | JSON_UNESCAPED_UNICODE);
}

// pfSense loads $config before a call gets its turn, so it may be stale.
function pfgitops_reload() {
	global $config;
	if (function_exists('config_read_file')) {
		$loaded = config_read_file(false, false);
	} else {
		$loaded = $config = parse_config(true);
	}
	if (!$loaded || !is_array($config)) {
		throw new RuntimeException('config.xml could not be read');
	}
}

// The parts of a tree that $wanted names. True takes a whole subtree, and '*' stands for every key.
// False tells only whether there is text, for fields that may hold keys. A regular expression takes only its matches
// from a base64 text.
function pfgitops_pick($node, $wanted) {
	if ($wanted === 'keyless') {
		return pfgitops_keyless($node);
	}
	if (is_string($wanted)) {
		preg_match_all("/{$wanted}/", is_string($node) ? base64_decode($node) : '', $found);
		return base64_encode(implode("\n", $found[0]));
	}
	if ($wanted === false) {
		return $node ? 'set' : '';
	}
	if ($wanted === true || !is_array($node)) {
		return $node;
	}
	$picked = [];
	foreach ($node as $key => $child) {
		$inner = is_int($key) ? $wanted : ($wanted[$key] ?? $wanted['*'] ?? null);
		if ($inner !== null) {
			$picked[$key] = pfgitops_pick($child, $inner);
		}
	}
	return $picked || !$node ? $picked : '';
}

// A tree as it reads back after a save, with sorted keys: empty lists are gone, and empty sections are ''.
function pfgitops_as_reloaded($node, $list_tags) {
	$tree = [];
	foreach ($node as $key => $child) {
		$value = is_array($child) ? pfgitops_as_reloaded($child, $list_tags) : $child;
		if (is_int($key)) {
			if ($value !== '') {
				$tree[] = $value;
			}
		} elseif ($value !== '' || !in_array($key, $list_tags, true)) {
			$tree[$key] = $value;
		}
	}
	ksort($tree);
	return $tree ?: '';
}

function pfgitops_digest($tree, $request) {
	$picked = pfgitops_pick($tree, $request['projection']); // not an array if the file did not parse
	return hash('sha256', pfgitops_json(is_array($picked) ? pfgitops_as_reloaded($picked, $request['list_tags']) : $picked));
}

// Small notes under /var/run. They end with a reboot, which also restarts every service.
// The note 'owed' lists the pending restarts, 'run.<id>' is a transaction's journal, 'run.<id>.keys' holds the
// private keys that its undo needs, and 'verified.<service>' lists what that service was seen to serve.
function pfgitops_note_path($name) {
	global $g;
	return "{$g['varrun_path']}/pfgitops.{$name}";
}

function pfgitops_read_note($name) {
	return pfgitops_read_json(pfgitops_note_path($name));
}

function pfgitops_write_note($name, $content) {
	if ($content) {
		pfgitops_write_private(pfgitops_note_path($name), pfgitops_json($content));
	} else {
		pfgitops_remove(pfgitops_note_path($name));
	}
}

// An armed undo's script ('php') and record ('json'). They lie beside config.xml, and so outlive a reboot.
function pfgitops_armed_path($extension) {
	global $g;
	return "{$g['cf_conf_path']}/pfgitops-undo.{$extension}";
}

// The transaction that awaits its confirmation, if there is one.
function pfgitops_unconfirmed() {
	$record = pfgitops_read_json(pfgitops_armed_path('json'));
	return $record ? ['id' => $record['id'], 'description' => $record['description'], 'deadline' => (int) ceil($record['deadline'])] : null;
}

function pfgitops_read_json($path) {
	return json_decode((string) @file_get_contents($path), true) ?: [];
}

// Replaces a file whole, with one that only root can read. The temporary name is one that cron passes over.
function pfgitops_write_private($path, $text) {
	$temporary = dirname($path) . '/.' . basename($path) . '.new';
	$mask = umask(0077);
	$file = @fopen($temporary, 'w');
	umask($mask);
	$is_written = $file && @fwrite($file, $text) === strlen($text) && (!function_exists('fsync') || fsync($file));
	if (!$is_written || !fclose($file) || !@rename($temporary, $path)) {
		@unlink($temporary);
		throw new RuntimeException("{$path} could not be written");
	}
}

function pfgitops_remove($path) {
	clearstatcache();
	if (!@unlink($path) && is_file($path)) {
		throw new RuntimeException("{$path} could not be removed");
	}
}
