<?php
// Marked blocks in a base64 text that others share. The rest of the text never leaves the firewall.
// A change has the block's 'label' and 'pattern', what it 'was' and what it is 'now'; no block is ''.

function pfgitops_edited_blocks($encoded, $changes) {
	$text = base64_decode((string) $encoded, true);
	if ($text === false) {
		throw new RuntimeException("{$changes[0]['label']}: the text that should hold it is not base64");
	}
	foreach ($changes as $change) {
		$text = pfgitops_with_block($text, $change['pattern'], $change['now']);
	}
	return base64_encode($text);
}

// Puts back each block that is still as it was pushed. One that someone has edited since is kept.
function pfgitops_undone_blocks($encoded, $undo, &$kept) {
	foreach ($undo['blocks'] as $change) {
		preg_match_all("/{$change['pattern']}/", base64_decode((string) $encoded), $found);
		$block = implode("\n", $found[0]);
		if ($block === $change['now']) {
			$encoded = pfgitops_edited_blocks($encoded, [['now' => $change['was']] + $change]);
		} elseif ($block !== $change['was']) {
			$kept[] = $change['label'];
		}
	}
	return $encoded === '' && $undo['was_absent'] ? null : $encoded;
}

// The text with a block replaced, added last, or removed if empty. storage.py has the same rule.
function pfgitops_with_block($text, $pattern, $block) {
	$parts = preg_split("/\\n{$pattern}/", $text === '' ? '' : "\n{$text}");
	if ($parts === false) {
		throw new RuntimeException('a marked block is too long to be searched');
	}
	$parts[0] .= $block === '' ? '' : "\n{$block}";
	return (string) substr(implode('', $parts), 1);
}
