<?php
// Private keys never leave the firewall. In a section that the projection marks 'keyless', a read gives a token in
// place of each. The pusher's edits and undo carry those tokens back, and here they become keys again.

function pfgitops_token($text) {
	return 'withheld:' . hash('sha256', $text);
}

// A tree with tokens for its keys: each `prv`, and any other field into which one was pasted.
function pfgitops_keyless($node, $tag = '') {
	if (is_array($node)) {
		foreach ($node as $key => $child) {
			$node[$key] = pfgitops_keyless($child, is_int($key) ? $tag : $key);
		}
		return $node;
	}
	$is_key = $tag === 'prv' || strpos($node . base64_decode((string) $node), 'PRIVATE KEY-----') !== false;
	return $is_key && $node !== '' ? pfgitops_token($node) : $node;
}

// The keys in $config whose tokens the request holds, by token.
function pfgitops_withheld_keys($request) {
	global $config;
	$sections = array_intersect_key($config, array_flip(array_keys($request['projection'], 'keyless', true)));
	preg_match_all('/withheld:[0-9a-f]{64}/', pfgitops_json([$request['edits'], $request['undo']]), $tokens);
	$keys = [];
	array_walk_recursive($sections, function ($text) use (&$keys) {
		$keys[pfgitops_token((string) $text)] = $text;
	});
	return array_intersect_key($keys, array_flip($tokens[0]));
}

// An edit or an undo of one top-level section, with keys for its tokens. A token is never saved as if it were a key.
function pfgitops_with_keys($part, $section, $request) {
	if (($request['projection'][$section] ?? null) === 'keyless') {
		array_walk_recursive($part, function (&$text) use ($request) {
			if (is_string($text) && preg_match('/^withheld:[0-9a-f]{64}$/', $text)) {
				if (!isset($request['keys'][$text])) {
					throw new RuntimeException('the previous private key is no longer at hand');
				}
				$text = $request['keys'][$text];
			}
		});
	}
	return $part;
}

function pfgitops_undo_with_keys($request) {
	$undo = $request['undo'];
	foreach ($undo['fields'] as $section => $part) {
		$undo['fields'][$section] = pfgitops_with_keys($part, $section, $request);
	}
	return $undo;
}
