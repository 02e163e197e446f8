<?php
// Carrying out the undo that the pusher computed. It is a tree, like the config, of four sorts of node:
//   a value    'was' and 'now'; and a 'label' if it is an entry
//   a text     the 'blocks' in it that changed (see blocks.php), and whether it 'was_absent'
//   a section  'fields'; if the transaction made it, also 'was', and what it holds once 'emptied' of all rows
//   a list     'rows', with a step for each row to put back; the fields that are a row's 'identity', that hold 'nested'
//              entries, that are 'flags' and that are 'ignored'; a 'label', unless it is one of pfgitops's own, such as
//              the ledger; and 'tabs' if its order is declared (see tabs.php)
// A step has the row's 'id', and the 'count' of rows that had that id before. As need be, it also has a hash of the row
// as pushed ('now'), the row that it 'was', the undo of the entries 'inside' it, and the 'place' to return it to.
//
// What is as it was already is left so, which makes it safe to undo twice. What someone has edited since is kept, and
// named in $kept.

function pfgitops_undone($node, $undo, &$kept) {
	if (isset($undo['rows'])) {
		[$staying, $returning] = pfgitops_undone_rows(is_array($node) ? $node : [], $undo, $kept);
		return pfgitops_with_rows_in_place(array_values($staying), $returning, $undo) ?: null;
	}
	if (isset($undo['blocks'])) {
		return pfgitops_undone_blocks($node, $undo, $kept);
	}
	if (!isset($undo['fields'])) {
		if (isset($undo['label']) && !in_array($node, [$undo['now'], $undo['was']], true)) {
			$kept[] = $undo['label'];
		}
		return $node === $undo['now'] ? $undo['was'] : $node;
	}
	$section = is_array($node) ? $node : [];
	foreach ($undo['fields'] as $name => $inner) {
		if (isset($inner['tabs'])) {
			$section = pfgitops_undone_tabs($section, $name, $inner, $kept);
			continue;
		}
		$section[$name] = pfgitops_undone($section[$name] ?? null, $inner, $kept);
		if ($section[$name] === null) {
			unset($section[$name]);
		}
	}
	if (isset($undo['emptied']) && $section == $undo['emptied']) {
		return $undo['was'];
	}
	return $section ?: ($node === null ? null : '');
}

// The rows that stay where they are, by their positions, and those that must return to a place.
function pfgitops_undone_rows($rows, $list, &$kept) {
	$positions = $returning = $done = [];
	foreach ($rows as $position => $row) {
		$positions[pfgitops_identity($row, $list)][] = $position;
	}
	$counts = array_map('count', $positions);
	foreach ($list['rows'] as $step) {
		$namesakes = [];
		foreach ([$step['id'], isset($step['was']) ? pfgitops_identity($step['was'], $list) : $step['id']] as $id) {
			foreach ($positions[$id] ?? [] as $position) {
				$namesakes += isset($done[$position]) ? [] : [$position => $rows[$position]];
			}
		}
		if (!isset($step['now']) && ($counts[$step['id']] ?? 0) < $step['count']) { // it was removed
			$counts[$step['id']] = ($counts[$step['id']] ?? 0) + 1;
			$returning[] = [$step['place'], $step['was']];
			continue;
		}
		$position = pfgitops_find_row($namesakes, $step, $list, $is_edited);
		if ($is_edited) {
			pfgitops_keep($list, $step, $kept);
		}
		if ($position === null) {
			continue;
		}
		$done[$position] = true;
		$row = pfgitops_undone_row($rows[$position], $step, $list, $is_edited, $kept);
		if ($row !== null && !isset($step['place'])) {
			$rows[$position] = $row;
			continue;
		}
		unset($rows[$position]);
		if ($row !== null) {
			$returning[] = [$step['place'], $row];
		}
	}
	return [$rows, $returning];
}

function pfgitops_is_addition($step) {
	return !isset($step['was']) && !isset($step['inside']) && !isset($step['place']);
}

// The position of a step's row among those with its id, or null if there is nothing to do to any of them.
function pfgitops_find_row($namesakes, $step, $list, &$is_edited) {
	$is_edited = false;
	$is_whole = pfgitops_is_addition($step) || !isset($step['now']);
	$hash = function ($row) use ($list, $is_whole) {
		$row = $is_whole || !is_array($row) ? $row : array_diff_key($row, array_flip($list['nested']));
		return pfgitops_row_hash($row, $list);
	};
	$hashes = array_map($hash, $namesakes);
	foreach ([$step['now'] ?? null, isset($step['was']) ? $hash($step['was']) : null] as $wanted) {
		$position = array_search($wanted, $hashes, true);
		if ($position !== false) {
			return $position;
		}
	}
	if (pfgitops_is_addition($step)) {
		$is_edited = count($namesakes) > $step['count'];
		return null;
	}
	$is_edited = isset($step['was']) || (!$namesakes && isset($step['inside']));
	return isset($step['now']) && $namesakes ? array_keys($namesakes)[0] : null;
}

// A row as it was, or null for one that the transaction added. Its nested entries are undone one by one.
function pfgitops_undone_row($row, $step, $list, $is_edited, &$kept) {
	if (pfgitops_is_addition($step)) {
		return null;
	}
	if (isset($step['was']) && !$is_edited) {
		$row = array_replace($step['was'], array_intersect_key($row, array_flip($list['nested'])));
	}
	return isset($step['inside']) ? pfgitops_undone($row, $step['inside'], $kept) : $row;
}

// If the ledger's rows have changed, a later apply has built on these entries, and none may be taken from under it.
function pfgitops_keep($list, $step, &$kept) {
	if ($list['label'] === null) {
		throw new RuntimeException("this owner's part of the ledger has been saved again since, so nothing was put back");
	}
	$kept[] = "{$list['label']}: {$step['id']}";
}

// Puts each returning row below the nearest of its former neighbours that is still there, or else at its old position.
function pfgitops_with_rows_in_place($rows, $returning, $list) {
	$seen = $ends = $arrivals = $result = [];
	foreach ($rows as $position => $row) {
		$id = pfgitops_identity($row, $list);
		$seen[$id] = ($seen[$id] ?? 0) + 1;
		$ends["{$id}#{$seen[$id]}"] = $position + 1;
	}
	foreach ($returning as [$place, $row]) {
		$neighbour = current(array_filter($place['below'], function ($id) use ($ends) {
			return isset($ends[$id]);
		}));
		$arrivals[$neighbour === false ? min($place['at'], count($rows)) : $ends[$neighbour]][] = $row;
	}
	for ($position = 0; $position <= count($rows); $position++) {
		foreach ($arrivals[$position] ?? [] as $row) {
			$result[] = $row;
		}
		if ($position < count($rows)) {
			$result[] = $rows[$position];
		}
	}
	return $result;
}

function pfgitops_identity($row, $list) {
	return implode('/', array_map(function ($name) use ($row) {
		return is_string($row[$name] ?? null) ? $row[$name] : '';
	}, $list['identity']));
}

function pfgitops_row_hash($row, $list) {
	return substr(hash('sha256', pfgitops_content($row, $list)), 0, 16);
}

// A row as one text, without empty fields or those that pfSense fills in by itself. A flag counts by being there.
function pfgitops_content($node, $list) {
	if (!is_array($node)) {
		return (string) $node;
	}
	ksort($node);
	$content = '';
	foreach ($node as $key => $child) {
		$text = in_array($key, $list['flags'], true) ? 'on' : pfgitops_content($child, $list);
		if ($text !== '' && !in_array($key, $list['ignored'], true)) {
			$content .= (is_int($key) ? '' : $key) . ':' . strlen($text) . ":{$text}";
		}
	}
	return $content;
}
