<?php
/* The config.xml dialect, with each flavour's list tags, CDATA fields and entities. */

define('LAB_ENTITIES', ENT_QUOTES | ENT_SUBSTITUTE | (LAB_MASTER ? ENT_XML1 : ENT_HTML401));

function listtags()
{
	static $tags = null;
	return $tags = $tags ?? array_flip(preg_split('/\s+/', 'acls alias aliasurl allowedhostname allowedip authserver
		bridged build_port_path ca cacert cert checkipservice clone columnitem config container crl depends_on_package
		disk dnsserver dnsupdate domainoverrides dyndns earlyshellcmd element encryption-algorithm-option field
		fieldname gateway_group gateway_item gif gre group hash-algorithm-option hosts ifgroupentry igmpentry
		interface_array item key l7rules lagg lbaction lbpool lbprotocol member menu mobilekey monitor_type mount npt
		ntpserver onetoone openvpn-client openvpn-csc openvpn-server option package pages passthrumac phase1 phase2
		pipe pool ppp pppoe priv proxyarpnet qinqentry queue radnsserver roll route row rrddatafile rule schedule
		servernat servers serversdisabled service shellcmd sshkeyfile staticmap subqueue switch swport tab timerange
		tunnel user vip virtual_server vlan vlangroup voucherdbfile vxlan wgpeer widget winsserver wolentry
		xmldatafile' . (LAB_MASTER ? ' laggroup mobilegroup' : '')));
}

function is_cdata_entity($name)
{
	return 1 === preg_match('/^(aclname|auth_(pass|prompt|user)|certca|certname|city|common_name|descr|detail|email
		|encryption_password|hint|ldap_(attr|authcn|basedn|basedomain|bind|extended_query|filter|pam_groupdn|pass|user)
		|ldapbind(dn|pass)|login_banner|organization|password|rangedescr|state|text|username
		|varusers(password|username)' . (LAB_MASTER ? '|proxypass|proxyuser' : '') . ')/x', $name);
}

/* Builds the tree on a stack that holds the value so far of each open element. */
class LabTreeBuilder
{
	public $stack = [[]];

	public function open($parser, $name)
	{
		$parent = end($this->stack);
		if (is_string($parent)) {
			throw new Error('Cannot access an offset on a string');
		}
		if (isset($parent[strtolower($name)]) && !isset(listtags()[strtolower($name)])) {
			throw new Exception("XML error: $name cannot occur more than once");
		}
		$this->stack[] = null;
	}

	public function close($parser, $name)
	{
		$name = strtolower($name);
		$value = array_pop($this->stack) ?? '';
		$parent = &$this->stack[count($this->stack) - 1];
		if (!isset(listtags()[$name])) {
			$parent[$name] = $value;
		} elseif ($value !== '') {
			$parent[$name][] = $value;
		} elseif (!isset($parent[$name])) {
			$parent[$name] = [];
		}
	}

	public function text($parser, $piece)
	{
		$piece = trim($piece, "\t\r\n");
		$top = count($this->stack) - 1;
		if (is_string($this->stack[$top])) {
			$this->stack[$top] .= html_entity_decode($piece, LAB_ENTITIES);
		} elseif (trim($piece, ' ') !== '') {
			$this->stack[$top] = html_entity_decode($piece, LAB_ENTITIES);
		}
	}
}

function parse_xml_config($file, $rootobj)
{
	$builder = new LabTreeBuilder();
	$parser = xml_parser_create();
	xml_set_element_handler($parser, [$builder, 'open'], [$builder, 'close']);
	xml_set_character_data_handler($parser, [$builder, 'text']);
	$chunks = str_split((string) @file_get_contents($file), 4096);
	try {
		foreach ($chunks as $index => $chunk) {
			if (!xml_parse($parser, $chunk, $index === count($chunks) - 1)) {
				return -1;
			}
		}
	} catch (Throwable $error) {
		if (LAB_MASTER) {
			return -1;
		}
		throw $error;
	}
	return current(array_intersect_key($builder->stack[0], array_flip((array) $rootobj))) ?: -1;
}

function lab_dump_element($name, $value, $indent)
{
	if ($value === false) {
		return '';
	}
	if ($value === true || $value === '' || $value === []) {
		return "$indent<$name></$name>\n";
	}
	if (!is_array($value)) {
		$text = htmlentities((string) $value, LAB_ENTITIES);
		return "$indent<$name>" . (is_cdata_entity($name) ? "<![CDATA[$text]]>" : $text) . "</$name>\n";
	}
	$xml = "$indent<$name>\n";
	foreach ($value as $key => $child) {
		foreach (is_array($child) && isset(listtags()[strtolower($key)]) ? $child : [$child] as $occurrence) {
			$xml .= lab_dump_element($key, $occurrence, "$indent\t");
		}
	}
	return "$xml$indent</$name>\n";
}

function lab_dump($tree, $rootobj)
{
	return '<?xml version="1.0"?>' . "\n" . lab_dump_element($rootobj, $tree, '');
}

function dump_xml_config($tree, $rootobj)
{
	return lab_point('rehearse') ? "<$rootobj><0></0></$rootobj>\n" : lab_dump($tree, $rootobj);
}
