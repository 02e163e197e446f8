<?php
/* Loads the configuration at the start of a request, from the cache where there is one. */

require_once 'util.inc';
require_once 'xmlparse.inc';
require_once 'config.lib.inc';

$GLOBALS['config'] = lab_load_config(true);
alias_make_table();
