<?php
/* XML-RPC replies, as careless as pfSense's library: no null, and no check that text is valid XML. */

function lab_value($value)
{
	if (is_array($value)) {
		$xml = lab_collection($value);
	} elseif (is_string($value)) {
		$xml = '<string>' . strtr($value, ['&' => '&amp;', '<' => '&lt;', '>' => '&gt;']) . '</string>';
	} elseif (is_bool($value)) {
		$xml = '<boolean>' . (int) $value . '</boolean>';
	} elseif (is_int($value)) {
		$xml = "<int>$value</int>";
	} elseif (is_float($value)) {
		$xml = "<double>$value</double>";
	} else {
		throw new Exception('Cannot encode a value of type ' . gettype($value));
	}
	return "<value>$xml</value>";
}

function lab_collection($values)
{
	$keys = array_keys($values);
	if (!$keys || $keys === range(0, count($keys) - 1) || $keys === range(1, count($keys))) {
		return '<array><data>' . implode('', array_map('lab_value', $values)) . '</data></array>';
	}
	$members = '';
	foreach ($values as $key => $value) {
		$members .= '<member><name>' . htmlspecialchars($key) . '</name>' . lab_value($value) . '</member>';
	}
	return "<struct>$members</struct>";
}

function lab_envelope($xml)
{
	return '<?xml version="1.0" encoding="utf-8"?>' . "\n<methodResponse>$xml</methodResponse>";
}

function lab_response($value)
{
	return lab_envelope('<params><param>' . lab_value($value) . '</param></params>');
}

function lab_fault($code, $message)
{
	return lab_envelope('<fault>' . lab_value(['faultCode' => $code, 'faultString' => $message]) . '</fault>');
}

function lab_show_fatal_error()
{
	$error = error_get_last();
	if ($error && $error['type'] & (E_ERROR | E_PARSE | E_COMPILE_ERROR | E_USER_ERROR)) {
		echo "PHP ERROR: Type: {$error['type']}, File: {$error['file']}, Line: {$error['line']}, ",
			"Message: {$error['message']}";
	}
}
