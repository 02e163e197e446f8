<?php
/* Stand-ins for the PHP functions that reach other programs, so that a script reaches only this firewall's. */

function popen($command, $mode)
{
	[$status, $output] = lab_call('command', $command);
	$pipe = fopen('php://memory', 'r+');
	fwrite($pipe, $output);
	rewind($pipe);
	$GLOBALS['lab_statuses'][(int) $pipe] = $status;
	return $pipe;
}

function pclose($pipe)
{
	return $GLOBALS['lab_statuses'][(int) $pipe];
}

function fsockopen($address, $port)
{
	$endpoint = lab_call('dial', $address, $port);
	return $endpoint ? stream_socket_client("udp://$endpoint[0]:$endpoint[1]") : false;
}
