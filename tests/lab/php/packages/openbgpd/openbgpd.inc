<?php
/* The OpenBGPD package. */

function openbgpd_install_conf()
{
	lab_restart('openbgpd');
}
