<?php
/* Loads the includes that most scripts need. */

require_once 'interfaces.inc';
require_once 'services.inc';
