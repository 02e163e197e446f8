<?php
// The first call: the managed lists, the names that references need, and the state of the services.

function pfgitops_read($request) {
	global $config, $g;
	pfgitops_reload();
	$services = [];
	foreach (pfgitops_services($request) as $name => $service) {
		$services[$name] = [
			'installed' => !isset($service['include']) || stream_resolve_include_path($service['include']) !== false,
			'running' => (bool) $service['running'](),
			'standby' => pfgitops_is_standby($service),
			'pending' => pfgitops_is_pending($service),
		];
		if ($services[$name]['installed'] && $services[$name]['running'] && !$services[$name]['standby']) {
			$services[$name] += pfgitops_observation($name, $service);
		}
	}
	return [
		'version' => (string) ($g['product_version'] ?? ''),
		'config' => array_reduce($request['withheld'], 'pfgitops_withhold', pfgitops_pick($config, $request['projection'])),
		'digest' => pfgitops_digest($config, $request),
		'services' => $services,
		'owed' => pfgitops_read_note('owed'),
		'unconfirmed' => pfgitops_unconfirmed(),
		'journal' => isset($request['lost']) ? pfgitops_settle_lost($request['lost']) : [],
	];
}

// A tree with a fixed text in place of one field of a list's hand-made entries.
function pfgitops_withhold($node, $secret) {
	if (!is_array($node)) {
		return $node;
	}
	if ($key = array_shift($secret['path'])) {
		return isset($node[$key]) ? array_replace($node, [$key => pfgitops_withhold($node[$key], $secret)]) : $node;
	}
	return array_map(function ($row) use ($secret) {
		$is_withheld = !empty($row[$secret['field']]) && !pfgitops_is_marked($row);
		return $is_withheld ? array_replace($row, [$secret['field'] => $secret['text']]) : $row;
	}, $node);
}

// How far a transaction got whose reply was lost. Calls take turns, so it has either ended or not yet begun; in case
// it has not, the note that is left here stops it from ever beginning.
function pfgitops_settle_lost($id) {
	$journal = pfgitops_read_note("run.{$id}");
	if (!$journal) {
		pfgitops_write_note("run.{$id}", ['outcome' => 'unknown', 'stage' => 'write']);
	}
	return $journal;
}
