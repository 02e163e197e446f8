<?php
/* Not loaded until a script asks for it. */

function is_service_running($name)
{
	return is_process_running($name);
}
