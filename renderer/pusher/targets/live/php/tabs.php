<?php
// The undo of a list whose order matters: its rows return to their places on their tabs, and each separator stays with
// the rows around it. Nothing here trusts a position in the whole list, since the GUI regroups that by tab.
//
// The list's 'tabs' has the 'field' and the 'flags' that name a row's tab, and the separators as they 'were' and 'are',
// and a hash of the rows as pushed ('now'). A row's place has what stood 'beside' it on its tab, the nearest first: a
// name, and 1 if that was above it. In the whole list it had the 'index', and was 'at' a position among those that stay.

// The section that holds the list and its separators, undone.
function pfgitops_undone_tabs($section, $name, $list, &$kept) {
	$rows = is_array($section[$name] ?? null) ? $section[$name] : [];
	$separators = $section['separator'] ?? null;
	[$staying, $returning] = pfgitops_undone_rows($rows, $list, $kept);
	$lines = pfgitops_tab_lines($rows, $staying, $separators, $list);
	$homecoming = [];
	foreach ($returning as [$place, $row]) {
		$homecoming[pfgitops_tab($row, $list)][] = [$place, $row];
	}
	$arrivals = [];
	foreach (array_keys($lines + $homecoming) as $tab) {
		$line = pfgitops_line_with($lines[$tab] ?? [], $homecoming[$tab] ?? []);
		$separators = pfgitops_recounted($separators, $tab, $line, $list);
		$arrivals = array_merge($arrivals, pfgitops_arrivals($line, count($staying)));
	}
	foreach (array_values($staying) as $position => $row) {
		$arrivals[] = [[$position, 1, 0], $row];
	}
	usort($arrivals, function ($first, $second) {
		return $first[0] <=> $second[0];
	});
	$section[$name] = array_column($arrivals, 1);
	// Counting cannot tell apart separators that came to share a place, so an untouched list gets the very ones it had.
	$is_untouched = ($section['separator'] ?? null) == $list['tabs']['are'] && pfgitops_row_hash($rows, $list) === $list['tabs']['now'];
	$section['separator'] = $is_untouched ? $list['tabs']['were'] : $separators;
	if ($section['separator'] === null) {
		unset($section['separator']);
	}
	return $section[$name] ? $section : array_diff_key($section, [$name => true]);
}

function pfgitops_tab($row, $list) {
	foreach ($list['tabs']['flags'] as $flag => $tab) {
		if (isset($row[$flag])) {
			return $tab;
		}
	}
	return is_string($row[$list['tabs']['field']] ?? null) ? strtolower($row[$list['tabs']['field']]) : '';
}

// Each tab from the top, with its separators, and without the rows that leave. A row has its 'position' among the rest.
function pfgitops_tab_lines($rows, $staying, $separators, $list) {
	$lines = $counts = $headings = [];
	foreach (array_filter($list['tabs']['field'] ? (array) $separators : ['' => $separators], 'is_array') as $tab => $group) {
		foreach (array_filter($group, 'is_array') as $key => $separator) {
			$headings[$tab][$separator['row'][0] ?? ''][] = ['key' => $key, 'names' => ['=' . ($separator['text'] ?? '')]];
		}
	}
	$positions = array_flip(array_keys($staying));
	foreach ($rows as $index => $row) {
		$tab = pfgitops_tab($row, $list);
		$counts[$tab] = ($counts[$tab] ?? 0) + 1;
		$lines[$tab] = $lines[$tab] ?? [];
		foreach ($headings[$tab]['fr' . ($counts[$tab] - 1)] ?? [] as $heading) {
			$lines[$tab][] = $heading;
		}
		if (isset($staying[$index])) {
			$names = [pfgitops_row_hash($staying[$index], $list), '-' . pfgitops_identity($staying[$index], $list)];
			$lines[$tab][] = ['position' => $positions[$index], 'names' => $names];
		}
	}
	foreach ($headings as $tab => $by_count) {
		$lines[$tab] = array_merge($lines[$tab] ?? [], $by_count['fr' . ($counts[$tab] ?? 0)] ?? []);
	}
	return $lines;
}

// A line with each returning row beside the nearest of its neighbours that is still there, or else last.
function pfgitops_line_with($line, $returning) {
	$seen = $gaps = $result = [];
	$indexes = ['end' => count($line)];
	foreach ($line as $index => $item) {
		foreach ($item['names'] as $name) {
			$seen[$name] = ($seen[$name] ?? 0) + 1;
			$indexes["{$name}#{$seen[$name]}"] = $index;
		}
	}
	$gap = 0;
	foreach ($returning as [$place, $row]) {
		[$name, $offset] = current(array_filter($place['beside'], function ($neighbour) use ($indexes) {
			return isset($indexes[$neighbour[0]]);
		})) ?: ['end', 0];
		// They come in their old order, and keep it whatever became of their neighbours.
		$gap = max($gap, $indexes[$name] + $offset);
		$gaps[$gap][] = ['row' => $row, 'place' => $place];
	}
	for ($index = 0; $index <= count($line); $index++) {
		foreach (array_merge($gaps[$index] ?? [], array_slice($line, $index, 1)) as $item) {
			$result[] = $item;
		}
	}
	return $result;
}

function pfgitops_recounted($separators, $tab, $line, $list) {
	$count = 0;
	foreach ($line as $item) {
		if (!isset($item['key'])) {
			$count++;
		} elseif ($list['tabs']['field']) {
			$separators[$tab][$item['key']]['row'] = ["fr{$count}"];
		} else {
			$separators[$item['key']]['row'] = ["fr{$count}"];
		}
	}
	return $separators;
}

// A line's returning rows, each with a key that sorts it into the whole list: as near its old position as its tab allows.
function pfgitops_arrivals($line, $total) {
	$arrivals = $waiting = [];
	$lowest = 0;
	foreach (array_merge($line, [['position' => $total]]) as $item) {
		if (isset($item['row'])) {
			$waiting[] = $item;
		} elseif (isset($item['position'])) {
			foreach ($waiting as ['row' => $row, 'place' => $place]) {
				$arrivals[] = [[min(max($place['at'], $lowest), $item['position']), 0, $place['index']], $row];
			}
			[$waiting, $lowest] = [[], $item['position'] + 1];
		}
	}
	return $arrivals;
}
